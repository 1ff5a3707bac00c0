import numpy as np
import pytest

from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.predictors.neighbours import Neighbours


@pytest.mark.parametrize("weighting", ["Weight", "Gaus"])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("width", [3, 28])
def test_batches_and_single_events_agree_to_the_bit(width, tied, weighting):
    rng = np.random.default_rng(0)
    values = np.float32(rng.normal(size=(6150, 4)) @ rng.normal(size=(4, width)))
    points, events = np.split(values.round() if tied else values, [6000])
    weights, targets = rng.random(6000, "f"), rng.random((6000, 1), "f")
    knn = Neighbours(width, points, weights, targets, 20, 0.0, weighting, 1.0, False)
    model = Model("KNN", "KNN", tuple(Variable.parse(f"x{j}") for j in range(width)), knn)
    packed = model.for_numba()
    np.testing.assert_array_equal(model.predict(events), [packed.evaluate(x) for x in events])
