import math

import mpmath
import numpy as np
import pytest

from chaining.binary_kl import binary_kl, kl_upper_inverse
from chaining.errors import InputError


def exact_kl(q, p):
    q, p = mpmath.mpf(q), mpmath.mpf(p)
    return sum(a * mpmath.log(a / b) for a, b in [(q, p), (1 - q, 1 - p)] if a)


def test_known_values():
    assert binary_kl(0, 0.1) == pytest.approx(-math.log(0.9), rel=1e-14)
    assert binary_kl(0.3, 1) == math.inf
    assert kl_upper_inverse(0, 0.05) == pytest.approx(-math.expm1(-0.05), rel=1e-13)
    assert kl_upper_inverse(0.1, 50) == kl_upper_inverse(0.1, math.inf) == 1
    assert kl_upper_inverse(0.3, 0) == 0.3


def test_the_inverse_is_tight_and_rounded_upward():
    rng = np.random.default_rng(0)
    with mpmath.workdps(60):
        for q, budget in 10 ** rng.uniform([-12, -20], [-0.1, 0], size=(300, 2)):
            p = kl_upper_inverse(q, budget)
            assert exact_kl(q, p * (1 - 1e-13)) < budget <= exact_kl(q, p)


@pytest.mark.parametrize(
    ("q", "budget", "name"), [(1.1, 1, "q"), (0.1, -1, "budget"), (0.1, math.nan, "budget")]
)
def test_bad_arguments_are_named(q, budget, name):
    with pytest.raises(InputError, match=f"^{name} "):
        kl_upper_inverse(q, budget)
