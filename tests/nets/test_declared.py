"""One contract for every declared net, then what is particular to each."""

from itertools import pairwise

import numpy as np
import pytest

from chaining.errors import InputError
from chaining.nets import ArcsNet, BallNet, BoxNet, GridNet, RoundingNet, SphereNet


def in_box(rng, d):
    return np.vstack([rng.uniform(-2, 3, (300, d)), rng.choice([-2, 0.5, 3], (60, d))])


def on_sphere(rng, d):
    points = np.vstack([rng.normal(size=(300, d)), np.eye(d), -np.eye(d)])
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def in_ball(rng, d):
    points = 1.5 * on_sphere(rng, d)
    return points * rng.choice([0, 0.3, 0.9, 1], (len(points), 1))


def on_grid(rng, d):
    return rng.choice(np.linspace(-2, 3, 11), (300, d))


CASES = [
    *((BoxNet(-2, 3, d), in_box) for d in (1, 3, 100)),
    *((BallNet(1.5, d), in_ball) for d in (1, 2, 5, 100)),
    *((SphereNet(d), on_sphere) for d in (2, 3, 4, 100)),
    *((GridNet(-2, 3, 11, d), on_grid) for d in (1, 3, 100)),
    *((RoundingNet(-2, 3, d), in_box) for d in (1, 3, 100)),
    (ArcsNet(), on_sphere),
]


@pytest.fixture(params=CASES, ids=lambda case: repr(case[0]))
def case(request):
    net, draw = request.param
    points = draw(np.random.default_rng(0), net.dimension)
    return net, points, list(net.levels(points))


def test_levels_cover_with_occupied_cells_only(case):
    net, points, levels = case
    assert len(levels) == net.depth + 1
    assert len(levels[0].points) == 1
    assert levels[-1].radius <= 1e-9 * levels[0].radius
    for k, level in enumerate(levels):
        assert np.array_equal(np.unique(level.cells), np.arange(len(level.points)))
        distances = np.linalg.norm(points - level.points[level.cells], axis=1)
        assert distances.max() <= level.radius + 1e-13
        assert np.log(len(level.points)) <= net.log_size(k) + 1e-12


def test_nesting_and_branching_are_as_stated(case):
    net, _, levels = case
    nested = True
    for coarse, fine in pairwise(levels):
        pairs = np.unique(np.column_stack([coarse.cells, fine.cells]), axis=0)
        nested &= len(pairs) == len(fine.points)
        assert np.log(np.bincount(pairs[:, 0]).max()) <= net.log_branching + 1e-12
    assert nested or not net.nested
    for k in range(net.depth, net.depth + 5):
        assert net.radius(k + 1) <= net.shrink * net.radius(k) * (1 + 1e-12)


def test_a_net_alone_agrees_with_its_levels(case):
    net, points, levels = case
    assert np.array_equal(net.cells(points, 3), [level.cells for level in levels[1:4]])
    for k in (0, 2, net.depth):
        assert np.array_equal(net.project(points, k), levels[k].points[levels[k].cells])


def test_representatives_lie_in_the_domain(case):
    net, _, levels = case
    for level in levels:
        assert net.project(level.points, 0).shape == level.points.shape


def test_bad_points_are_refused_by_row(case):
    net, points, _ = case
    for value, complaint in [(7.0, "row 5.*the net's"), (np.nan, "row 5.*not finite")]:
        damaged = points.copy()
        damaged[5, -1] = value
        with pytest.raises(InputError, match=complaint):
            next(net.levels(damaged))
    with pytest.raises(InputError, match="shape"):
        net.cells(np.zeros((4, net.dimension + 1)))


def test_float32_points_are_accepted(case):
    net, points, _ = case
    assert net.cells(points.astype(np.float32), 2).shape == (2, len(points))


@pytest.mark.parametrize("dimension", [1, 2, 70])
def test_box_cells_are_those_of_rounding_down(dimension):
    rng = np.random.default_rng(1)
    points = rng.uniform(-1, 1, (5, dimension)).repeat(40, axis=0) * rng.uniform(0.99, 1, (200, 1))
    for k, cells in enumerate(BoxNet(-1, 1, dimension).cells(points, 12), start=1):
        corners = np.floor((points + 1) * 2 ** (k - 1))
        same = (corners[:, None] == corners).all(axis=2)
        assert np.array_equal(cells[:, None] == cells, same)


@pytest.mark.parametrize("level", [0, 1, 2, 3])
def test_radii_are_attained(level):
    angles = np.linspace(-np.pi, np.pi, 54 * 100 + 1)
    for net, points in [
        (SphereNet(2), np.column_stack([np.cos(angles), np.sin(angles)])),
        (BoxNet(-1, 1, 4), np.ones((1, 4))),
        (GridNet(0, 1, 13), np.linspace(0, 1, 13)[:, None]),
    ]:
        furthest = np.linalg.norm(points - net.project(points, level), axis=1).max()
        assert furthest == pytest.approx(net.radius(level))


def test_the_papers_nets_round_to_the_nearest_point_and_are_not_nested():
    line = RoundingNet(-1, 1)
    assert [line.project([0.3], k).item() for k in range(4)] == [0, 0, 0.5, 0.25]
    assert [line.radius(k) for k in range(3)] == [1, 0.5, 0.25]
    coarse, fine = line.cells([0.45, 0.55], 2)
    assert fine[0] == fine[1] and coarse[0] != coarse[1]
    point = [[np.cos(-1.0), np.sin(-1.0)]]
    assert np.allclose(ArcsNet().project(point, 1), [1, 0])
    assert np.allclose(ArcsNet().project(point, 2), [0, -1])


def test_a_point_between_grid_values_is_refused():
    with pytest.raises(InputError, match=r"row 1.*not on the net's grid"):
        GridNet(0, 1, 3).cells([0.5, 0.3])
