"""Regression by the methods other than trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

import pytmva
from benchmarks import other_tasks
from pytmva import weights as native
from pytmva.errors import OptionError
from pytmva.methods.registry import METHODS
from pytmva.tmva.option_strings import parse_options
from tests.other_tasks import NOISE, curved, true_targets
from tests.training import trained_for

pytestmark = pytest.mark.filterwarnings("ignore:The BNN has not converged")

X, TARGETS = curved(600)
POINTS = curved(300, 1)[0]
QUICK = {
    "LD": "",
    "MLP": "HiddenLayers=16:NCycles=300",
    "DL": "Layout=TANH|24,LINEAR:ValidationSize=0:TrainingStrategy=LearningRate=0.02,MaxEpochs=300",
    "BNN": "HiddenLayers=10:NChains=1:ChainLength=60:NNetworks=10",
    "KNN": "nkNN=8",
    "PDERS": "DeltaFrac=1.5",
    "SVM": "Gamma=0.5:C=3:Epsilon=0.1",
}
every_method = pytest.mark.parametrize("kind", QUICK)


def regress(kind, options=None, x=X, targets=TARGETS, weights=None):
    options = QUICK[kind] if options is None else options
    return trained_for("Regression", kind, options, x, targets, weights)


def errors(outputs):
    """The RMS distance of each output from the truth, as a share of the truth's width."""
    truth = true_targets(POINTS)
    return np.sqrt(np.mean(np.square(outputs - truth), axis=0)) / truth.std(axis=0)


@pytest.mark.parametrize(
    ("kind", "options", "most"),
    [
        ("MLP", "", 0.1),
        ("MLP", "HiddenLayers=10:TrainingMethod=BFGS:NCycles=200", 0.1),
        ("MLP", "HiddenLayers=10:TrainingMethod=BFGS:NCycles=200:UseRegulator", 0.1),
        ("MLP", "HiddenLayers=10:TrainingMethod=BP:NCycles=200", 0.15),
        ("DL", None, 0.15),
        ("BNN", None, 0.1),
        ("BNN", f"{QUICK['BNN']}:BatchSize=64", 0.1),
        ("KNN", "", 0.3),
        ("PDERS", "", 0.3),
        ("SVM", "", 0.15),
        ("SVM", f"{QUICK['SVM']}:MaxExactEvents=100:NLandmarks=150", 0.15),
    ],
)
def test_two_targets_are_learnt_and_the_idle_variable_ranks_last(kind, options, most):
    done = regress(kind, options)
    assert errors(done.model.predict(POINTS)).max() < most
    assert done.fit.ranking.scores.argmin() == 2


@every_method
def test_units_and_offsets_of_the_targets_do_not_matter(kind):
    scale, shift = np.array([2.0**-40, 2.0**20]), np.array([0, -1000 * 2.0**20])
    plain = regress(kind).model.predict(POINTS)
    moved = regress(kind, targets=np.float32(TARGETS) * scale + shift).model.predict(POINTS)
    assert (abs((moved - shift) / scale - plain).mean(axis=0) < 0.01 * TARGETS.std(axis=0)).all()


@every_method
def test_a_saved_model_scores_single_events_as_it_does_batches(kind):
    model = regress(kind).model
    native.save(model, "model.npz")
    packed = pytmva.load("model.npz").for_numba()
    single = [packed.evaluate_all(x) for x in POINTS[:20]]
    np.testing.assert_allclose(single, model.predict(POINTS[:20]), 1e-6, 1e-6)


@pytest.mark.filterwarnings("ignore:These targets are constant")
@every_method
def test_a_constant_target_is_given_back(kind):
    targets = np.column_stack([TARGETS[:200, 0], np.full(200, 7.5)])
    outputs = regress(kind, x=X[:200], targets=targets).model.predict(POINTS)
    np.testing.assert_allclose(outputs[:, 1], 7.5, 1e-6)


@pytest.mark.filterwarnings("ignore:.*have negative weights")
@every_method
def test_negative_weights_cancel_what_they_are_meant_to(kind):
    """Every third event has a twin with a wrong target, and one that takes it back."""
    x, wrong = np.concatenate([X, X[::3], X[::3]]), TARGETS[::3, 1] + 100
    weights = np.repeat([1, 1, -1], [600, 200, 200])
    model = regress(kind, None, x, np.r_[TARGETS[:, 1], wrong, wrong], weights).model
    assert abs(np.mean(model.predict(POINTS) - true_targets(POINTS)[:, 1])) < 12  # or else 25 or 40


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_ld_is_weighted_least_squares(seed, count):
    rng = np.random.default_rng(seed)
    x, weights = np.float32(rng.normal(size=(60, 3))), np.float32(rng.uniform(0.1, 2, 60))
    targets = np.float32(x @ rng.normal(size=(3, count)) + rng.normal(5, 1, (60, count)))
    linear = regress("LD", "", x, targets, weights).model.predictor
    expected = LinearRegression().fit(x.astype(float), targets.astype(float), weights)
    np.testing.assert_allclose(linear.coefficients, expected.coef_, atol=1e-6)
    np.testing.assert_allclose(linear.offsets, expected.intercept_, atol=1e-6)


def test_knn_is_that_of_scikit_learn():
    expected = KNeighborsRegressor(8).fit(X, TARGETS).predict(POINTS)
    ours = regress("KNN", "nkNN=8:ScaleFrac=0").model.predict(POINTS)
    np.testing.assert_allclose(ours, expected, 1e-6, 1e-6)


def test_svm_is_that_of_libsvm_on_a_standardised_target():
    target, weights = TARGETS[:, 0], np.linspace(0.5, 1.5, 600)
    mean = np.average(target, weights=weights)
    width = np.average(np.square(target - mean), weights=weights) ** 0.5
    peer = SVR(gamma=0.5, C=3, epsilon=0.1, tol=1e-5).fit(X, (target - mean) / width, weights)
    ours = regress("SVM", f"{QUICK['SVM']}:Tol=1e-4", X, target, weights).model.predict(POINTS)
    np.testing.assert_allclose(ours, mean + width * peer.predict(POINTS), atol=2e-3)


def test_an_empty_box_grows_to_the_nearest_events():
    model = regress("PDERS", "DeltaFrac=0.01", targets=1 + X[:, 0]).model
    assert abs(model.predict(POINTS) - 1 - POINTS[:, 0]).max() < 0.5


def test_the_bnn_finds_the_noise_of_each_target():
    history = regress("BNN").fit.history
    assert [history[f"noise of t{j}"][-1] for j in (0, 1)] == pytest.approx(NOISE, rel=0.12)


def test_a_linear_bnn_has_the_spread_of_least_squares():
    target, design = TARGETS[:, 1], np.column_stack([X, np.ones(600)]).astype(float)
    model = regress("BNN", "HiddenLayers=:NChains=2:ChainLength=600:NNetworks=400", X, target).model
    variance = np.linalg.lstsq(design, target)[1][0] / (600 - 4)
    at = np.column_stack([POINTS, np.ones(len(POINTS))])
    expected = np.sqrt(variance * np.sum(at @ np.linalg.inv(design.T @ design) * at, axis=1))
    np.testing.assert_allclose(model.predict_spread(POINTS), expected, rtol=0.15)
    np.testing.assert_allclose(model.predict_members(POINTS).mean(axis=1), model.predict(POINTS))


@pytest.mark.parametrize("chain", ["Auto", "N(_T_)"])
def test_each_target_has_members_and_a_spread(chain):
    model = regress("BNN", f"{QUICK['BNN']}:VarTransform={chain}").model
    members = model.predict_members(POINTS)
    assert members.shape == (len(POINTS), 10, 2)
    np.testing.assert_allclose(members.mean(axis=1), model.predict(POINTS), 1e-6, 1e-6)
    np.testing.assert_allclose(members.std(axis=1), model.predict_spread(POINTS))


def test_a_line_fits_a_target_once_that_is_made_gaussian():
    x = np.random.default_rng(0).normal(size=(3000, 1))
    model = regress("LD", "VarTransform=G(_T_)", x, np.exp(x)).model
    np.testing.assert_allclose(model.predict([[-1], [0], [1]]), np.exp([-1, 0, 1]), rtol=0.06)


def test_a_bounded_last_layer_takes_the_targets_as_they_are():
    options = "Layout=TANH|8,SIGMOID:TrainingStrategy=LearningRate=0.02,MaxEpochs=200"
    model = regress("DL", options, targets=0.5 + X[:, 0] / 5).model
    np.testing.assert_allclose(model.predict(POINTS), 0.5 + POINTS[:, 0] / 5, atol=0.03)
    with pytest.raises(OptionError, match="ends with 1 nodes, but the model has 2"):
        regress("DL", "Layout=TANH|8,LINEAR|1")


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        ("MLP", "EstimatorType=CE"),
        ("MLP", "BalanceClasses"),
        ("DL", "ErrorStrategy=CROSSENTROPY"),
        ("KNN", "Trim"),
    ],
)
def test_options_for_classes_are_reported(kind, option, capsys):
    method, data = METHODS[kind], regress("LD").dataset.data
    method.fit(data, parse_options(method.options, f"{QUICK[kind]}:{option}"))
    assert f"no effect: {option}." in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:Accepted, but with no effect")
@pytest.mark.parametrize(
    ("task", "kind"),
    [*(("Regression", kind) for kind in ("LD", "KNN", "PDERS")), ("Multiclass", "DL")],
)
def test_quick_tutorial_bookings_are_as_good_as_in_tmva(task, kind, reference, run_root):
    booking = task, kind, other_tasks.BOOKINGS[task][kind]
    ours, tmva = other_tasks.with_pytmva(*booking), other_tasks.with_tmva(*booking)
    assert ours.error <= tmva.error * (1 + other_tasks.ROUNDING)
