from itertools import permutations

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.errors import DataError, PytmvaError
from pytmva.evaluation.tasks import evaluation_of

NAMES = ("a", "b", "c")


def events(count=900, seed=0, shift=1.0):
    """Return outputs, classes and weights."""
    rng, classes = np.random.default_rng(seed), np.arange(count) % 3
    outputs = softmax(rng.normal(size=(count, 3)) + shift * np.eye(3)[classes] * [1, 2, 0.5], 1)
    return outputs, classes, np.float32(rng.exponential(size=count) * (1 + classes))


def evaluated(test, training=None):
    both = [(Sample.of(*each), each[0]) for each in (test, training or test)]
    data = TrainingData((), NAMES, both[1][0], both[1][0][:0], task="Multiclass")
    return evaluation_of(Dataset("", data, both[0][0]), both[0][1], both[1][1])


def test_the_figures_are_those_of_scikit_learn():
    outputs, classes, weights = events()
    test, chosen = evaluated((outputs, classes, weights)).test, outputs.argmax(axis=1)
    assert test.merit.value == pytest.approx(
        metrics.log_loss(classes, outputs, sample_weight=weights)
    )
    accuracy = metrics.accuracy_score(classes, chosen, sample_weight=weights)
    assert test.accuracy.value == pytest.approx(accuracy)
    confusion = metrics.confusion_matrix(classes, chosen, sample_weight=weights, normalize="true")
    np.testing.assert_allclose(test.confusion.values, confusion, rtol=1e-5)
    for one, other in permutations(range(3), 2):
        own, rows = (classes == one, outputs[:, one]), np.isin(classes, (one, other))
        area = metrics.roc_auc_score(*own, sample_weight=weights)
        assert test[one].roc_area == test[NAMES[one]].roc_area == pytest.approx(area)
        pair = [each[rows] for each in own]
        area = metrics.roc_auc_score(*pair, sample_weight=weights[rows])
        assert test.pair(one, other).roc_area == pytest.approx(area)
        assert test.pair_areas[NAMES[one], NAMES[other]].value == pytest.approx(area)
        background, signal, _ = metrics.roc_curve(*pair, sample_weight=weights[rows])
        kept = test.pair_efficiencies(0.1).values[one, other]
        assert kept == pytest.approx(np.interp(0.1, background, signal))


def test_normalising_the_classes_in_training_does_not_look_like_overtraining():
    outputs, classes, weights = events()
    equal = weights / np.bincount(classes, weights)[classes]
    result = evaluated((outputs, classes, weights * 100.0**classes), (outputs, classes, equal))
    loss = metrics.log_loss(classes, outputs, sample_weight=equal)
    area = metrics.roc_auc_score(
        classes == 0, outputs[:, 0], sample_weight=weights * 100.0**classes
    )
    for each in result.test, result.training:
        assert (each.log_loss.value, each["a"].roc_area) == pytest.approx((loss, area))


def test_the_errors_are_the_spread_among_samples():
    trials = [evaluated(events(seed=seed), events()).test for seed in range(300)]
    for figure in lambda t: t.log_loss, lambda t: t.accuracy, lambda t: t.confusion["b", "c"]:
        values, errors = np.transpose([figure(each) for each in trials])
        assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_overtraining_is_seen_in_the_class_that_has_it():
    outputs, classes, weights = events(6000, seed=1)
    sharper = np.where((classes == 1)[:, None], events(6000, 1, shift=1.4)[0], outputs)
    checks = evaluated(events(6000), (sharper, classes, weights)).agreements
    assert [name for name, check in checks.items() if check.differs] == ["b"]


def test_equal_outputs_favour_no_class_and_a_zero_has_a_finite_loss():
    _, classes, weights = events()
    result = evaluated((np.tile([0.5, 0.5, 0], (900, 1)), classes, weights))
    np.testing.assert_allclose(result.test.confusion.values, [[0.5, 0.5, 0]] * 3)
    assert result.test.losses[:3] == pytest.approx(-np.log([0.5, 0.5, 1e-7]))
    assert list(result.doubts()) == ["gives every test event the same outputs."]


def test_a_perfect_class_is_doubted():
    _, classes, weights = events()
    outputs = np.where((classes == 2)[:, None], [0, 0, 1], [0.5, 0.5, 0])
    (doubt,) = evaluated((outputs, classes, weights)).doubts()
    assert "class c perfectly" in doubt


def test_bad_requests_name_their_cause():
    outputs, classes, weights = events()
    test = evaluated((outputs, classes, weights)).test
    for bad in 3, -1, "d":
        with pytest.raises(PytmvaError, match=r"no class .*a \(0\), b \(1\), c \(2\)"):
            test[bad]
    with pytest.raises(PytmvaError, match="a twice"):
        test.pair("a", 0)
    with pytest.raises(PytmvaError, match="background efficiency"):
        test.pair_efficiencies(10)
    with pytest.raises(DataError, match="class b add up to 0"):
        evaluated((outputs, classes, weights * (classes != 1)))
