import numpy as np
import pytest

from chaining import nets
from chaining.errors import InputError

SPECS = {
    "box:-1,1": (nets.BoxNet, 2**0.5),
    "box:-1e-3, 1e-3, depth=12": (nets.BoxNet, 1e-3 * 2**0.5),
    "ball:2.5": (nets.BallNet, 2.5),
    "sphere": (nets.SphereNet, 2),
    "sphere:depth=4": (nets.SphereNet, 2),
    "grid:0,4,5": (nets.GridNet, 8**0.5),
    "rounding:-1,1": (nets.RoundingNet, 2**0.5),
    "arcs": (nets.ArcsNet, 4),
}


@pytest.mark.parametrize("spec", SPECS)
def test_each_form_gives_its_net(spec):
    net = nets.parse_net(spec, 2)
    assert (type(net), net.radius(0)) == (SPECS[spec][0], pytest.approx(SPECS[spec][1]))


def test_fitted_is_left_to_the_engine_and_depth_is_read():
    assert nets.parse_net("fitted", 3) is None
    assert nets.parse_net("ball:1,depth=7", 3).depth == 7


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        *((bad, "write one of") for bad in ["", "cube", "box", "box:1", "box:a,b", "sphere:1"]),
        ("grid:0,1,2.5", "write one of"),
        ("box:1,1", "LO < HI"),
        ("box:nan,1", "LO < HI"),
        ("box:-1e308,1e308", "LO < HI"),
        ("ball:-1", "radius"),
        ("box:0,1,depth=1000000", "depth must be a whole number from 1 to 50"),
        ("grid:0,1,1e12", "from 2 to 1,000,000,000"),
        ("sphere", "dimension"),
        ("arcs", "2-D"),
    ],
)
def test_bad_specs_name_the_cause(spec, complaint):
    with pytest.raises(InputError, match=complaint):
        nets.parse_net(spec, 1)


def test_damaged_specs_give_a_net_or_an_input_error():
    rng = np.random.default_rng(0)
    pieces = [*":,=-.e09 \n", "", "inf", "nan", "1e400", "depth=", "9" * 5000]
    refused = 0
    for spec in list(SPECS) * 100:
        at = rng.integers(len(spec))
        damaged = spec[:at] + pieces[rng.integers(len(pieces))] + spec[at + rng.integers(2) :]
        try:
            assert 0 < nets.parse_net(damaged, 2).radius(0) < np.inf
        except InputError:
            refused += 1
    assert 400 < refused < 800
