"""The plots hold the figures that they are given."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from chaining import InputError, plots
from chaining.nets import BoxNet
from chaining.output.images import image
from chaining.results import Gap


@pytest.fixture
def ax():
    return Figure().subplots()


def marks(ax, label):
    lines = [line for line in ax.lines if line.get_label() == label]
    return [tuple(line.get_xydata()[0]) for line in lines]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_bounds_stand_on_their_rows_against_the_gap(report, ax):
    assert report.plot(ax) is ax
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[2] == "mi/individual/weights/chained"
    assert labels[3].endswith("(per unit of ξ)")
    assert marks(ax, "estimate") == [(0.512345678, 0), (0.3, 1), (0.21, 2), (2.5, 7)]
    assert marks(ax, "violated") == [(0.04, 4)]
    assert marks(ax, "certified limit") == [(0.444, 1)]
    assert marks(ax, "measured gap")[0][0] == 0.08
    assert list(report.bounds[2].interval) in [list(line.get_xdata()) for line in ax.lines]
    assert [text.get_text() for text in ax.texts] == ["infinite", "unresolved"]


def test_a_log_scale_never_hides_a_value(report):
    assert report.plot(Figure().subplots()).get_xscale() == "log"
    negative = replace(report, gap=Gap(-0.01, (-0.02, 0.0)))
    assert negative.plot(Figure().subplots()).get_xscale() == "linear"


def test_the_bars_of_a_chain_sum_to_its_value(report, ax):
    bound = report["mi/individual/weights/chained"]
    plots.chain(bound, ax)
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(bound.value)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "3", "6", "tail"]


def test_a_report_with_checkpoints_is_plotted_against_step(stepped, ax):
    stepped.plot(ax)
    assert legend(ax) == ["measured gap", "mi/pair/losses"]
    assert ax.lines[1].get_xydata().tolist() == [[1, 0.1], [10, 0.2], [12345, 0.4]]


@pytest.mark.parametrize("parameter", ["m", "runs"])
def test_reports_are_plotted_in_the_order_of_the_parameter(stepped, parameter, ax):
    reports = [replace(r, **{parameter: n}) for r, n in zip(stepped.steps, [9, 3, 6], strict=True)]
    plots.against(reports, parameter, ax)
    assert ax.lines[1].get_xydata().tolist() == [[3, 0.2], [6, 0.4], [9, 0.1]]


def test_a_sweep_leaves_a_hole_where_it_has_no_value(sweep):
    ax = sweep.plot()
    pyplot.close(ax.figure)
    assert legend(ax) == ["true gap", "our estimate"]
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), [0.1, np.nan, 0.007])


def test_cells_are_coloured_by_quadrant(ax):
    points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    plots.cells(BoxNet(-1, 1, 2), points, 1, ax)
    hypotheses, representatives = ax.collections
    quadrants = (points > 0) @ [1, 2]
    assert len(set(hypotheses.get_array())) == 4
    assert len(set(zip(quadrants, hypotheses.get_array(), strict=True))) == 4
    np.testing.assert_allclose(np.abs(representatives.get_offsets()), 0.5)


def test_what_cannot_be_plotted_is_refused(report):
    with pytest.raises(InputError, match="no levels"):
        plots.chain(report["mi/full/weights"])
    with pytest.raises(InputError, match="each have a step"):
        plots.against(report)
    with pytest.raises(InputError, match="step, m or runs"):
        plots.against(report, "epoch")
    with pytest.raises(InputError, match=r"\(n, 2\)"):
        plots.cells(BoxNet(-1, 1, 3), np.zeros((5, 3)), 1)
    with pytest.raises(InputError, match="level"):
        plots.cells(BoxNet(-1, 1, 2), np.zeros((5, 2)), -1)


def test_a_name_is_not_read_as_a_formula(named):
    assert rb"$\nonsense$" in image([named(r"$\nonsense$")], "svg")
