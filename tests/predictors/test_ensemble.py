from array import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva import PytmvaError, PytmvaWarning, Reader, weights
from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.predictors.ensemble import Ensemble
from tests.networks import plain_scores, random_network

VARIABLES = tuple(map(Variable.parse, ["a", "b", "2*c"]))
NETWORKS = tuple(random_network([3, 20, 5, 1], "silu", seed=seed) for seed in range(11))
MODEL = Model("BNN", "Mean", VARIABLES, Ensemble(3, NETWORKS))
SINGLE = Model("MLP", "Single", VARIABLES, NETWORKS[0])
EVENTS = np.random.default_rng(0).normal(size=(9000, 3)).astype(np.float32)
TRUTH = np.hstack([plain_scores(network, EVENTS) for network in NETWORKS])


@given(st.integers(0, 40) | st.just(len(EVENTS)))
def test_members_mean_and_spread_match_plain_numpy(count):
    events, truth = EVENTS[:count], TRUTH[:count]
    np.testing.assert_allclose(MODEL.predict_members(events), truth, atol=1e-6)
    np.testing.assert_allclose(MODEL.predict(events), truth.mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(MODEL.predict_spread(events), truth.std(axis=1), atol=1e-6)


def test_single_events_and_a_saved_model_score_exactly_as_a_batch():
    weights.save(MODEL, "model.npz")
    batch, packed = MODEL.predict(EVENTS[:50]).tolist(), weights.read("model.npz").for_numba()
    assert [packed.evaluate(event) for event in EVENTS[:50]] == batch
    assert [MODEL.predict(event[None])[0] for event in EVENTS[:50]] == batch


def test_a_tree_is_read_and_a_missing_value_gives_nan():
    tree = {"a": EVENTS[:2, 0] * [1, np.nan], "b": EVENTS[:2, 1], "c": EVENTS[:2, 2] / 2}
    expected = TRUTH[:2] * [[1], [np.nan]]
    np.testing.assert_allclose(MODEL.predict_members(tree), expected, atol=1e-6)
    np.testing.assert_allclose(MODEL.predict_spread(tree), expected.std(axis=1), atol=1e-6)


@pytest.mark.parametrize("call", [SINGLE.predict_members, SINGLE.predict_spread])
def test_a_single_model_has_no_members(call):
    with pytest.raises(PytmvaError, match="Single is a single MLP model, so it has no members"):
        call(EVENTS)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (NETWORKS[:1], "two networks or more"),
        ((NETWORKS[0], random_network([3, 21, 5, 1], "silu")), "differ"),
        ((NETWORKS[0], random_network([3, 20, 5, 1], "tanh")), "differ"),
        ((NETWORKS[0], random_network([3, 20, 5, 1], "silu", "identity")), "differ"),
        ((random_network([4, 2, 1], "tanh"),) * 2, "take 3 values"),
    ],
)
def test_networks_that_do_not_fit_together_are_refused(members, message):
    with pytest.raises(ValueError, match=message):
        Ensemble(3, members)


def test_the_readers_error_belongs_to_its_last_evaluation():
    reader, buffers = Reader(), [array("f", [value]) for value in EVENTS[0]]
    for variable, buffer in zip(VARIABLES, buffers, strict=True):
        reader.AddVariable(variable.expression, buffer)
    for model in MODEL, SINGLE:
        weights.save(model, "model.npz")
        reader.BookMVA(model.title, "model.npz")
    assert reader.GetMVAError() == -1

    reader.EvaluateMVA("Mean")
    buffers[0][0] = 5
    assert reader.GetMVAError() == pytest.approx(TRUTH[0].std(), abs=1e-6)
    reader.EvaluateMVA("Single")
    assert reader.GetMVAError() == -1
    reader.EvaluateMVA(EVENTS[1], "Mean")
    assert reader.GetMVAError() == pytest.approx(TRUTH[1].std(), abs=1e-6)
    with pytest.warns(PytmvaWarning, match="nan"):
        reader.EvaluateMVA([0, np.nan, 0], "Mean")
    assert reader.GetMVAError() == -1
