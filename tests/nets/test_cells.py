import numpy as np
import pytest

from chaining.errors import InputError
from chaining.nets import Cells

W = np.array([[0.0], [1.0], [4.0], [7.0]])


def test_centroids_and_measured_radii_by_default():
    net = Cells([[9, 9, -3, -3], [0, 1, 2, 2]])
    levels = list(net.levels(W))
    assert net.nested and net.convex and net.depth == 2
    assert [level.points[level.cells].ravel().tolist() for level in levels] == [
        [3, 3, 3, 3],
        [0.5, 0.5, 5.5, 5.5],
        [0, 1, 5.5, 5.5],
    ]
    assert [level.radius for level in levels] == [4, 1.5, 1.5]


def test_crossing_cells_are_not_nested():
    assert not Cells([[0, 0, 1, 1], [0, 1, 1, 2]]).nested


@pytest.mark.parametrize(("radii", "first"), [([3], 6), ([8, 3], 8)])
def test_given_points_and_radii_are_kept(radii, first):
    net = Cells([[0, 0, 2, 2]], points=[[1, 99, 6]], radii=radii)
    root, level = net.levels(W)
    assert not net.convex
    assert (root.points.item(), root.radius) == (1, first)
    assert (level.points.ravel().tolist(), level.radius) == ([1, 6], 3)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"cells": [[0.5, 1, 1, 1]]}, "integers"),
        ({"cells": [[0, 1], [0]]}, "every run"),
        ({"cells": [[0, 1, 1]]}, "3 runs, but there are 4"),
        ({"cells": np.zeros((10**6, 4), dtype=np.int8)}, "levels"),
        ({"cells": [[0, 0, 1, 1]], "radii": [1]}, "level 1 is given as 1"),
        ({"cells": [[0, 0, 1, 1]], "radii": [np.nan]}, "finite"),
        ({"cells": [[0, 0, 1, 2]], "points": [[0, 5]]}, "but 2 points"),
        ({"cells": [[0, 0, 1, 1]], "points": []}, "points for 0"),
    ],
)
def test_bad_cells_are_refused(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        list(Cells(**arguments).levels(W))
