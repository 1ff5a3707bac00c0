import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pytmva.methods.trees.negative_weights import cancel_negative_weights
from tests.training import SHIFT, fit, gaussians, true_probability

TEST, IS_SIGNAL = gaussians(20_000, seed=1)
BEST_AREA = roc_auc_score(IS_SIGNAL, TEST @ SHIFT)


def contaminated(count, sign):
    """Gaussians, plus a peak that is added and taken away again. 30% of the weights are -1.

    The peak lies on the class's own side (+1) or on the other's (-1).
    """
    x, y = gaussians(int(0.4 * count))
    extra_y = np.arange(int(0.6 * count)) % 2 == 0
    extra = np.random.default_rng(2).normal(size=(len(extra_y), 3)) * 0.7
    extra += sign * 1.5 * np.outer(extra_y - 0.5, SHIFT)
    weights = np.r_[np.ones(len(x) + len(extra) // 2), -np.ones(len(extra) // 2)]
    return np.float32(np.r_[x, extra]), np.r_[y, extra_y], weights


def distance_from_truth(model):
    return np.sqrt(np.mean(((model.predict(TEST) + 1) / 2 - true_probability(TEST)) ** 2))


def test_the_default_learns_the_signed_density():
    sample = contaminated(40_000, -1)
    assert distance_from_truth(fit("BDT", "", *sample)[0]) < 0.06
    x, y, weights = sample
    assert distance_from_truth(fit("BDT", "", x, y, np.maximum(weights, 0))[0]) > 0.15


@pytest.mark.parametrize("treatment", ["Pray", "PairNegWeightsGlobal"])
@pytest.mark.parametrize("boosting", ["AdaBoost", "RealAdaBoost", "Grad", "Bagging"])
def test_long_boosting_keeps_to_the_signed_density(treatment, boosting):
    options = f"BoostType={boosting}:NTrees=600:MaxDepth=3:MinNodeSize=2.5:{treatment}"
    model, _ = fit(
        "BDT", options + ":!UseYesNoLeaf" * (boosting == "Bagging"), *contaminated(20_000, -1)
    )
    assert roc_auc_score(IS_SIGNAL, model.predict(TEST)) > BEST_AREA - 0.035


@pytest.mark.parametrize("treatment", ["Pray", "InverseBoostNegWeights", "PairNegWeightsGlobal"])
@pytest.mark.parametrize("boosting", ["AdaBoost", "RealAdaBoost", "AdaCost", "Grad"])
def test_every_treatment_is_stable_when_signs_are_random(treatment, boosting):
    x, y = gaussians(10_000)
    weights = np.where(np.random.default_rng(0).random(len(x)) < 0.3, -1, 1)
    model, _ = fit("BDT", f"BoostType={boosting}:NTrees=500:MaxDepth=3:{treatment}", x, y, weights)
    assert np.abs(model.predict(TEST)).max() <= 1
    assert roc_auc_score(IS_SIGNAL, model.predict(TEST)) > BEST_AREA - 0.06


def test_inverse_boosting_divides_a_wrong_negative_weight():
    """The second tree is a lone leaf's view of the weights that the first one left."""
    x = np.float32([[0]] * 6 + [[1]] * 6)
    y = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 0], bool)
    weights = np.float32([2, 2, 2, 1, 1, -0.5, 2, 2, 2, 2, 1, 1])
    options = "NTrees=2:MaxDepth=1:MinNodeSize=1:SkipNormalization:AdaBoostBeta=0.5"
    forest = fit("BDT", f"{options}:InverseBoostNegWeights", x, y, weights)[0].predictor
    factor = np.sqrt(14 / 3.5)
    wrong = 4 * factor - 0.5 / factor
    assert forest.weights == pytest.approx([np.log(factor), 0.5 * np.log(14 / wrong)], rel=1e-5)


@given(seed=st.integers(0, 10**6), share=st.floats(0, 0.35), distinct=st.sampled_from([2, 1000]))
def test_cancelling_keeps_each_class_total_and_leaves_nothing_negative(seed, share, distinct):
    rng = np.random.default_rng(seed)
    x, y = np.float32(rng.integers(distinct, size=(600, 2))), np.arange(600) % 2 == 0
    weights = np.float32(rng.uniform(0.5, 1, 600) * np.where(rng.random(600) < share, -1, 1))
    cancelled = cancel_negative_weights(x, y, weights)
    assert cancelled.min() > 0
    assert np.bincount(y, cancelled) == pytest.approx(np.bincount(y, weights), rel=1e-5)
