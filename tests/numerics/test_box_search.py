import numba
import numpy as np
import pytest

from pytmva.numerics.box_search import BoxSearch, box_content
from pytmva.numerics.leaves import LEAF
from pytmva.numerics.search_tree import build_tree
from pytmva.numerics.sieve import Gaps, fill_gaps
from pytmva.predictors.stored_events import slot_weights


@numba.njit
def contents(search, x, scale):
    """Return the tree's, and the sieve's if that can be used."""
    slots, excesses = np.empty((1, len(search.sieve.blocks), LEAF), np.int16), np.empty(1)
    fill_gaps(search.sieve, x[None], slots, excesses)
    sifts, every = slots.size > 0 and excesses[0] < np.inf, slots.shape[1]
    return [
        box_content(search, x, Gaps(slots[0, : every * way], excesses[0]), scale, 0)
        for way in range(1 + sifts)
    ]


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("count", [1, 65, 130, 32 * LEAF, 33 * LEAF, 5000])
def test_a_box_holds_the_points_above_one_corner_and_up_to_the_other(count, width):
    rng = np.random.default_rng(count)
    points = np.float32(rng.integers(-9, 9, (count, width)) + rng.choice([0, 1e-5], (count, width)))
    weights, sides = rng.integers(-3, 9, count), np.float32([2, 4, np.inf, 3, 2][:width])
    tree, order = build_tree(points)
    slots = np.float32(slot_weights(weights, order)).reshape(-1, 1, LEAF)
    search, ways = BoxSearch.of(tree, slots, sides, adapts=True), set()
    far = *rng.integers(-40, 40, (8, width)), [-14] * width, [99] * width, [1e12] * width
    for x in np.float32([*rng.integers(-9, 9, (8, width)), *far]):
        for scale in -1, 0, 1, 2.5, 4 - 1e-9, 4, 7, 23, 30, 99, 1e9, np.inf, np.nan:
            with np.errstate(invalid="ignore"):
                halves = np.where(sides < np.inf, 0.5 * scale * np.float64(sides), np.inf)
            inside = ((points > x - halves) & (points <= x + halves)).all(axis=1)
            found = contents(search, x, float(scale))
            assert set(found) == {weights[inside].sum()}
            ways.add(len(found))
    assert ways == ({1, 2} if 1 < count <= LEAF * 4**width else {1})
