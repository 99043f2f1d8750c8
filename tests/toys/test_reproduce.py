"""Each study's estimates agree with its exact columns, on the last value of its sweep."""

import pytest

from chaining.errors import InputError
from chaining.studies import reproduce as studies

# For each table of a toy: the estimated series, and the exact one that it estimates.
AGREEING = {
    "uniform-mean": [{"estimate": "printed"}, *[{"paper's form": "corrected"}] * 2],
    "direction": [{}, {"estimate": "corrected, from"}, {}, {"paper's form": "corrected"}],
    "circle": [{"paper's form": "exact, on thirds"}],
    "gaussian-mean": [{"centred": "exact, centred"}],
    "gibbs": [
        {"estimate": "corrected"},
        {"unchained": "exact, unchained", "paper's form": "exact, paper's form"},
    ],
    "two-modes": [{"unchained": "exact, unchained"}],
}


@pytest.fixture(autouse=True)
def short_studies(monkeypatch):
    whole = studies._Study

    def short(make, parameter, values, rng, runs=studies.RUNS):
        return whole(make, parameter, values[-1:], rng, min(runs, max(runs // 4, 4000)))

    monkeypatch.setattr(studies, "_Study", short)


@pytest.mark.parametrize("name", AGREEING)
def test_estimates_match_exact_values_and_the_tight_form_is_tighter(name):
    for sweep, pairs in zip(studies.reproduce(name), AGREEING[name], strict=True):
        value = {each.name.removesuffix(" (ceiling)"): each.values[0] for each in sweep.series}
        for estimated, exact in pairs.items():
            assert value[estimated] == pytest.approx(value[exact], rel=0.1), sweep.title
        if "tight form" in value:
            assert 0.9 * value["true gap"] < value["tight form"] < value["paper's form"]


def test_chaining_loses_on_two_modes():
    (sweep,) = studies.reproduce("two-modes")
    assert sweep["tight form"].values > sweep["floor of any chain"].values
    assert sweep["floor of any chain"].values > sweep["unchained"].values


def test_an_unknown_toy_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'cube'.*uniform-mean.*dsm, gan"):
        studies.reproduce("cube")
