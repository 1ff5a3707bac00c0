import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import pytmva
from tests.training import trained_for

CENTRES, FRACTIONS = np.array([[1.2, 0, 0], [-1.2, 0, 0], [0, 1, 0]]), np.array([0.6, 0.3, 0.1])
BOOKINGS = [
    ("BDT", "NTrees=60:MaxDepth=2:Shrinkage=0.15"),
    ("BDT", "NTrees=20:BoostType=Bagging:MaxDepth=6:MinNodeSize=2"),
    ("RandomForest", "NTrees=30:MinNodeSize=2"),
]


def events(count, seed):
    random = np.random.default_rng(seed)
    classes = random.choice(3, count, p=FRACTIONS)
    return np.float32(CENTRES[classes] + random.normal(size=(count, 3))), classes


X, CLASSES = events(6000, 0)
TEST, _ = events(3000, 1)


def train(kind, options, weights=None, x=X, classes=CLASSES):
    return trained_for("Multiclass", kind, options, x, classes, weights)


def error(model, priors):
    truth = softmax(TEST @ CENTRES.T - (CENTRES**2).sum(axis=1) / 2 + np.log(priors), axis=1)
    return np.sqrt(np.mean((model.predict(TEST) - truth) ** 2))


def test_softmax_boosting_is_scikit_learns():
    x, weights = X.round(1), np.random.default_rng(0).uniform(0.5, 1.5, len(X))
    weights /= weights.mean()
    options = "NTrees=10:MaxDepth=3:MinNodeSize=2:Shrinkage=0.3:L2Regularisation=30:nCuts=-1"
    model = train("BDT", f"{options}:SkipNormalization", weights, x).model
    theirs = HistGradientBoostingClassifier(
        learning_rate=0.3 * 2 / 3,
        max_iter=10,
        max_depth=3,
        min_samples_leaf=120,
        l2_regularization=30,
    ).fit(x, CLASSES, sample_weight=weights)
    np.testing.assert_allclose(model.predict(x), theirs.predict_proba(x), atol=1e-5)


@pytest.mark.parametrize(("kind", "options"), BOOKINGS)
class TestEachMethod:
    def test_the_classes_count_equally(self, kind, options):
        model = train(kind, options).model
        assert error(model, np.ones(3)) < 0.06
        np.testing.assert_allclose(model.predict(TEST).sum(axis=1), 1)

    def test_without_normalisation_the_outputs_keep_the_class_fractions(self, kind, options):
        model = train(kind, f"{options}:SkipNormalization").model
        assert error(model, FRACTIONS) < 0.05
        fractions = np.bincount(CLASSES) / len(X)
        np.testing.assert_allclose(model.predict(X).mean(axis=0), fractions, atol=0.005)

    @pytest.mark.filterwarnings("ignore:.*have negative weights")
    def test_negative_weights_cancel_their_events(self, kind, options):
        x, classes = np.concatenate([X, X[:500], X[:500]]), np.r_[CLASSES, np.full(1000, 2)]
        weights = np.repeat([1, 1, -1], [len(X), 500, 500])
        model = train(kind, f"{options}:SkipNormalization", weights, x, classes).model
        assert error(model, FRACTIONS) < 0.055

    def test_threads_change_nothing(self, kind, options):
        x, outputs = np.c_[X, X**3], []
        for threads in 1, 2:
            pytmva.set_threads(threads)
            outputs.append(train(kind, options, x=x).model.predict(x))
        np.testing.assert_array_equal(*outputs)


def test_with_no_options_it_stops_at_the_least_validation_loss():
    result = train("BDT", "SkipNormalization")
    assert error(result.model, FRACTIONS) < 0.045
    assert list(np.argsort(-result.fit.ranking.scores)) == [0, 1, 2]
    (rows, forest), history = result.fit.held_out, result.fit.history
    assert len(forest.trees) == 3 * history["trees"][history["loss"].argmin()]
    forest.score(X[rows], outputs := np.empty((rows.sum(), 3)))
    squares = np.square(outputs - np.eye(3)[CLASSES[rows]]).sum(axis=1)
    assert history["loss"].min() == pytest.approx(squares.mean(), 1e-5)


def test_the_monitor_records_the_mean_roc_area():
    result = train("BDT", "NTrees=20:DoBoostMonitor:SkipNormalization")
    expected = roc_auc_score(CLASSES, result.model.predict(X), multi_class="ovr")
    assert result.fit.history["ROC area"][-1] == pytest.approx(expected, 1e-5)


def test_classes_that_are_far_apart_stay_finite():
    x = X + 100 * np.float32(CLASSES[:, None])
    model = train("BDT", "NTrees=100:Shrinkage=1:L2Regularisation=0", x=x).model
    np.testing.assert_allclose(model.predict(x), np.eye(3)[CLASSES], atol=1e-5)


def test_adaboost_is_refused():
    with pytest.raises(pytmva.PytmvaError, match="does not do Multiclass"):
        train("BDT", "BoostType=AdaBoost")
