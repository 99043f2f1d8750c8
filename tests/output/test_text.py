"""What a report says in a terminal."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaining import InputError
from chaining.output.document import number
from chaining.output.layout import layout
from chaining.output.terminal import show
from chaining.results import Series, Sweep, Xi


def words(result):
    return " ".join(str(result).split())


def test_every_field_of_a_report_is_shown(report):
    text = words(report)
    for expected in [
        "1,000 runs in 500 independent blocks, m = 200, 90% intervals",
        "Measured gap: 0.0800 (0.0700 to 0.0900)",
        "mi/individual/weights 0.512 0.461 to 0.564",
        "mi/individual/weights/centred estimate 0.00900 0.444",
        "tv/pair/losses violated",
        "mi/full/weights infinite",
        "gradient.subgaussian = 1.25 (declared); loss.subgaussian = 0.5 (derived)",
        "chi2/full/weights: Log more runs.",
        "4,000 runs would halve it.",
        "mi/individual/weights 0.512 0.300 0.210 chained",
        "Chaining wins. The chain's cost: 48% at scale 0.2.",
        "mi/pair/losses/kl 0.330",
        "Baseline, for any learner: 2.50",
        "*/pair/predictions: Log pred.",
        "The result is conditional on the pool.",
    ]:
        assert expected in text


def test_bounds_are_listed_by_rank_with_a_row_each(report):
    lines = str(replace(report, bounds=report.bounds[:3])).splitlines()
    start = lines.index("Bounds on the gap, tightest first")
    assert [" ".join(line.split()) for line in lines[start + 2 : start + 5]] == [
        "mi/individual/weights/chained 0.210 0.189 to 0.231 estimate 0.00630",
        "mi/individual/weights 0.512 0.461 to 0.564 estimate 0.0154",
        "mi/individual/weights/centred 0.300 0.270 to 0.330 estimate 0.00900",
    ]


def test_a_figure_per_unit_of_xi_is_marked_and_explained(report):
    assert "0.700 ξ" in words(report)
    assert "per unit of ξ" in words(report)
    assert "per unit" not in words(replace(report, bounds=report.bounds[:3]))


def test_bounds_with_one_key_and_two_constants_are_told_apart(report):
    other = replace(report.bounds[0], name="other", xi=Xi(3.0, "estimated", "loss.subgaussian"))
    text = words(replace(report, bounds=[report.bounds[0], other]))
    assert "other: ξ is loss.subgaussian = 3 (estimated)" in text
    assert "mi/individual/weights: ξ is loss.subgaussian = 0.5 (derived)" in text


def test_checkpoints_are_listed_by_step(stepped):
    assert "10 0.0800 0.200 infinite" in words(stepped)
    assert "12,345 0.0800 0.400 infinite" in words(stepped)


def test_a_report_without_a_gap_or_bounds_says_so(report):
    assert "does not give the gap" in str(replace(report, gap=None, bounds=[]))


@pytest.mark.parametrize("width", [20, 50, 80, 200])
def test_names_and_figures_stay_whole_at_any_width(report, width, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(width))
    show(layout(report))
    printed = capsys.readouterr().out
    assert set(printed.split()) == set(str(report).split())
    assert width < 50 or max(map(len, printed.splitlines())) <= width


def test_a_sweep_puts_intervals_under_their_values(sweep):
    assert str(sweep).splitlines()[1:5] == [
        "θ      true gap  our estimate",
        "0.5    0.0833    0.100",
        "                 0.0900 to 0.110",
        "0.25   0.0208    -",
    ]


def test_a_wide_sweep_is_split_into_tables_that_fit():
    series = [Series(f"series {i}", [i + 0.25], [(i, i + 0.5)]) for i in range(1, 10)]
    text = str(Sweep("Wide", "a", [32], series))
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"{i}.25" in text and f"{i}.00 to {i}.50" in text for i in range(1, 10))


def test_a_sweep_refuses_series_of_another_length():
    with pytest.raises(InputError, match="'short' has 1 entries for 2 values of a"):
        Sweep("", "a", [1, 2], [Series("short", [1.0])])


def test_markup_and_control_codes_do_not_reach_the_terminal(named, capsys):
    show(layout(named("[bold]x[/bold]:smile:\x1b[2J")))
    printed = capsys.readouterr().out
    assert "[bold]x[/bold]:smile:" in printed
    assert "\x1b" not in printed


@settings(derandomize=True)
@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_numbers_keep_three_significant_digits(value):
    assert float(number(value)) == pytest.approx(value, rel=0.0051, abs=0)
