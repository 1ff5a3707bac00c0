"""The shortcuts of PDERS's search for a box change no score."""

import numpy as np
import pytest

from pytmva.predictors.range_search import RangeSearch
from pytmva.predictors.range_search_kernels import score_ranges


def stored(width, rng):
    points, weights = rng.normal(size=(1500, width)), rng.lognormal(0, 0.5, 1500)
    events = np.float32(points), np.float32(weights), points[:, 0] > rng.normal(size=1500)
    box = np.ones(width, np.float32), 4.0, "Adaptive", "Gauss"
    return RangeSearch(width, *events, *box, 15.0, 25.0, 150, 0.99, 0.3, 1.0)


def scores(packed, values):
    out = np.empty(len(values))
    score_ranges(packed, values.ravel(), out)
    return out


@pytest.mark.parametrize("width", [2, 40])
def test_remembered_contents_and_shared_leaves_give_the_scores_of_a_plain_search(width):
    rng = np.random.default_rng(0)
    packed = stored(width, rng).packed
    values = np.float32(rng.normal(size=(500, width)) * rng.choice([0.5, 1, 9], (500, 1)))
    sieve = packed.search.sieve._replace(blocks=packed.search.sieve.blocks[:0])
    plain = packed._replace(search=packed.search._replace(sieve=sieve), signed=True)
    np.testing.assert_allclose(scores(packed, values), scores(plain, values), rtol=1e-12)
    if width == 2:  # some searches are long enough to remember anything
        assert (scores(packed._replace(iterations=30), values) != scores(packed, values)).any()
