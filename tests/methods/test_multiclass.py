"""Multiclass by networks and densities."""

import msgspec
import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

import pytmva
from pytmva import weights as native
from tests.other_tasks import FRACTIONS, blobs, true_shares
from tests.training import trained_for

X, CLASSES = blobs(2000)
POINTS = blobs(1000, 1)[0]
BOOKINGS = [
    ("MLP", "HiddenLayers=6:NCycles=60"),
    ("MLP", "HiddenLayers=6:NCycles=60:EstimatorType=MSE"),
    ("MLP", "HiddenLayers=4:NCycles=40:TrainingMethod=BFGS:UseRegulator"),
    ("DL", "Layout=TANH|8,LINEAR:ErrorStrategy=MUTUALEXCLUSIVE:TrainingStrategy=MaxEpochs=100"),
    ("KDE", ""),
    ("Mixture", "NComponents=1"),
    ("KNN", ""),
    ("PDERS", ""),
]
every_booking = pytest.mark.parametrize(("kind", "options"), BOOKINGS)


def classify(kind, options, weights=None, classes=CLASSES):
    return trained_for("Multiclass", kind, options, X, classes, weights)


@every_booking
def test_outputs_are_probabilities_that_keep_the_class_fractions(kind, options):
    done = classify(kind, options)
    outputs = done.model.predict(POINTS)
    np.testing.assert_allclose(outputs.sum(axis=1), 1)
    np.testing.assert_allclose(outputs.mean(axis=0), FRACTIONS, atol=0.04)
    assert abs(outputs - true_shares(POINTS)).mean() < 0.055
    assert done.fit.ranking.scores.argmin() == 2

    native.save(done.model, "model.npz")
    packed = pytmva.load("model.npz").for_numba()
    np.testing.assert_allclose([packed.evaluate_all(x) for x in POINTS[:9]], outputs[:9], atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*have negative weights")
@every_booking
def test_signed_weights_set_the_fractions(kind, options):
    weights = np.where(np.arange(2000) % 10, 1, -1) / FRACTIONS[CLASSES]
    outputs = classify(kind, options, weights).model.predict(POINTS)
    np.testing.assert_allclose(outputs.sum(axis=1), 1)
    assert outputs.min() >= 0
    assert abs(outputs - true_shares(POINTS, np.ones(3))).mean() < 0.09


@pytest.mark.parametrize(
    ("kind", "options"), [("MLP", "HiddenLayers=6:NCycles=60:BalanceClasses"), ("KNN", "Trim")]
)
def test_classes_can_be_balanced(kind, options):
    outputs = classify(kind, options).model.predict(POINTS)
    assert abs(outputs - true_shares(POINTS, np.ones(3))).mean() < 0.07


def test_one_gaussian_for_each_class_is_the_quadratic_discriminant():
    expected = QuadraticDiscriminantAnalysis().fit(X, CLASSES).predict_proba(POINTS)
    ours = classify("Mixture", "NComponents=1:VarTransform=None").model.predict(POINTS)
    assert abs(ours - expected).mean() < 0.003


def test_knn_is_that_of_scikit_learn():
    expected = KNeighborsClassifier(15).fit(X, CLASSES).predict_proba(POINTS)
    ours = classify("KNN", "nkNN=15:ScaleFrac=0").model.predict(POINTS)
    np.testing.assert_allclose(ours, expected)


@pytest.mark.parametrize("priors", [(), (1.0, 1.0), (1.0, 0.0, 1.0), (1.0, np.nan, 1.0)])
def test_damaged_priors_are_refused(priors):
    predictor = classify("Mixture", "NComponents=1").model.predictor
    with pytest.raises(ValueError, match="prior"):
        type(predictor)(**msgspec.structs.asdict(predictor) | {"priors": priors})
