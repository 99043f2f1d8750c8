from itertools import pairwise

import numpy as np
from scipy.stats import special_ortho_group

from chaining.nets import FittedNet
from estimators.arrays.labels import refine


def test_levels_of_new_points_are_nested_and_covered():
    fitted, new = np.random.default_rng(0).normal(size=(2, 500, 40))
    levels = list(FittedNet(fitted).levels(new))
    assert len(levels) > 6
    for coarse, fine in pairwise(levels):
        assert refine(fine.cells, coarse.cells).max() == fine.cells.max()
        assert np.linalg.norm(new - fine.points[fine.cells], axis=1).max() <= fine.radius + 1e-12


def test_the_cells_move_with_the_points():
    points = np.random.default_rng(1).normal(size=(400, 3)) * [3, 1, 0.3]
    moved = 1e-6 * points @ special_ortho_group.rvs(3, random_state=0) + 5
    ladders = (FittedNet(each, depth=5).levels(each) for each in (points, moved))
    for plain, turned in zip(*ladders, strict=True):
        assert refine(plain.cells, turned.cells).max() == plain.cells.max() == turned.cells.max()
