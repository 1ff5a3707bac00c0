import numba
import numpy as np
import pytest

from pytmva.numerics.box_sums import Summary, box_sum
from pytmva.numerics.leaves import LEAF
from pytmva.numerics.search_tree import build_tree
from pytmva.predictors.stored_events import slot_weights


@numba.njit
def summed(tree, summary, slots, low, high):
    return box_sum(tree, summary, slots, 0, low, high)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("count", [1, 65, 130, 32 * LEAF, 33 * LEAF, 5000])
def test_a_sum_takes_the_points_above_one_corner_and_up_to_the_other(count, width):
    rng = np.random.default_rng(count)
    points, weights = np.float32(rng.integers(20, size=(count, width))), rng.integers(-3, 9, count)
    tree, order = build_tree(points)
    slots = np.float32(slot_weights(weights, order)).reshape(-1, 1, LEAF)
    summary = Summary.of(tree, slots)
    boxes = np.sort(rng.integers(-3, 23, (40, 2, width)), axis=1)
    unusual = np.repeat([[-np.inf, np.inf], [15, 5], [np.nan, np.nan]], width).reshape(3, 2, width)
    for low, high in np.float32([*boxes, *unusual]):
        inside = ((points > low) & (points <= high)).all(axis=1)
        assert summed(tree, summary, slots, low, high) == weights[inside].sum()
