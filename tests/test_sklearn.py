"""The estimators, as scikit-learn and its users expect them."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import pytmva
from pytmva import weights
from pytmva.errors import DataError, OptionError
from pytmva.sklearn import Classifier, Regressor
from pytmva.tmva.xml.writing import NotExactError, write_xml

GRAD = {"BoostType": "Grad", "NTrees": 60, "MaxDepth": 2, "Shrinkage": 0.2}
COUNTS_EVENTS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "An event of weight 2 is not two events: held-out samples, resamples, quantile bins, "
        "MinNodeSize and the precision of a calibration all go by the number of events."
    )
}


def blobs(count, shares, seed=0):
    """Return events, classes and the true probabilities. The last variable is noise."""
    rng, centres = np.random.default_rng(seed), 1.2 * np.eye(len(shares), 4)
    y = rng.choice(len(shares), count, p=shares)
    x = rng.normal(size=(count, 4)) + centres[y]
    return x, y, softmax(x @ centres.T + np.log(shares), axis=1)


def pickled(estimator):
    return pickle.loads(pickle.dumps(estimator))  # noqa: S301


X, Y, _ = blobs(600, [0.6, 0.4])


@pytest.mark.parametrize(
    "estimator",
    [
        Classifier(**GRAD, EarlyStopping=True),
        Classifier("BDT", NTrees=10),
        Classifier("RandomForest", NTrees=10),
        Classifier("MLP", NCycles=20),
        Classifier("Fisher"),
        Regressor(**GRAD, RegressionLossFunctionBDTG="LeastSquares", EarlyStopping=True),
        Regressor("MLP", NCycles=20),
        Regressor("LD"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")  # the checks' samples are tiny
def test_scikit_learns_checks_pass(estimator, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check is skipped
    expected = {} if estimator.method == "LD" else COUNTS_EVENTS
    results = check_estimator(estimator, expected_failed_checks=expected)
    assert {r["check_name"] for r in results if r["status"] != "passed"} == set(expected)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("method", "options", "shares"),
    [
        ("BDT", GRAD, [0.9, 0.1]),
        ("BDT", GRAD, [0.7, 0.2, 0.1]),
        ("BDT", {"NTrees": 50}, [0.9, 0.1]),
        ("RandomForest", {"NTrees": 30, "MinNodeSize": 2}, [0.9, 0.1]),
        ("RandomForest", {"NTrees": 30, "MinNodeSize": 2}, [0.7, 0.2, 0.1]),
        ("MLP", {"NCycles": 30}, [0.9, 0.1]),
        ("MLP", {"NCycles": 30}, [0.7, 0.2, 0.1]),
        ("Fisher", {}, [0.9, 0.1]),
        ("Likelihood", {}, [0.9, 0.1]),
        ("PDEFoam", {"Nmin": 100}, [0.9, 0.1]),
    ],
)
@pytest.mark.parametrize("by_weight", [False, True])
def test_probabilities_follow_the_training_shares(method, options, shares, by_weight):
    x, y, _ = blobs(4000, np.full(len(shares), 1 / len(shares)) if by_weight else shares)
    fitted = Classifier(method, **options).fit(x, y, np.take(shares, y) if by_weight else None)
    events, _, truth = blobs(4000, shares, seed=1)
    found = fitted.predict_proba(events)
    np.testing.assert_allclose(found.mean(axis=0), shares, atol=0.02)
    assert abs(found - truth).mean() < 0.06
    assert (fitted.predict(events) == truth.argmax(axis=1)).mean() > 0.93


@pytest.mark.parametrize("option", [{"SkipNormalization": False}, {"sigtobkgfraction": 1}])
def test_balancing_can_be_asked_for(option):
    x, y, _ = blobs(4000, [0.9, 0.1])
    found = Classifier(**GRAD, **option).fit(x, y).predict_proba(x)[:, 1]
    assert found[y == 0].mean() + found[y == 1].mean() == pytest.approx(1, abs=0.03)


def test_a_preselected_event_is_certain():
    x = np.column_stack([X, np.where(Y == 0, X[:, 3], 0)])
    found = Classifier("DT", DoPreselection=True).fit(x, Y).predict_proba([[0, 0, 0, 0, 9]])
    assert found.tolist() == [[1, 0]]


def test_the_model_scores_the_second_class_as_signal_and_saves():
    frame, labels = pd.DataFrame(X, columns=["pt", "eta", "m", "n"]), np.array(["b", "s"])[Y]
    fitted = Classifier(**GRAD).fit(frame, labels)
    weights.save(fitted.model_, "model.npz")
    scores = pytmva.load("model.npz").predict(frame[["n", "m", "eta", "pt"]])
    np.testing.assert_allclose(fitted.predict_proba(frame)[:, 1], (scores + 1) / 2)
    np.testing.assert_allclose(expit(fitted.decision_function(frame)), (scores + 1) / 2)
    assert (fitted.predict(frame) == np.where(scores > 0, "s", "b")).all()
    assert fitted.score(frame, labels) > 0.75


@pytest.mark.parametrize(
    "names", [["a b", "ab", "a", "b"], ["a-b", "a", "b", "pt (GeV)"], ["pi", "x[0]", "r := a", "1"]]
)
def test_the_model_reads_a_frames_columns_whatever_their_names(names):
    frame = pd.DataFrame(X, columns=names)
    weights.save(Classifier(**GRAD).fit(frame, Y).model_, "model.npz")
    model = pytmva.load("model.npz")
    assert [variable.label for variable in model.variables] == names
    np.testing.assert_array_equal(model.predict(frame[names[::-1]]), model.predict(X))
    np.testing.assert_array_equal(model.predict([frame[:9], frame[9:]]), model.predict(X))
    assert model.predict(frame[:0]).shape == (0,)


def test_a_column_is_a_formula_on_a_tree_and_is_never_taken_for_another():
    model = Classifier(**GRAD).fit(pd.DataFrame(X, columns=["a * 2", "r := b", "c", "d"]), Y).model_
    tree = dict(zip("abcd", (X / [2, 1, 1, 1]).T, strict=True))
    np.testing.assert_array_equal(model.predict(tree), model.predict(X))
    write_xml(model, "model.xml")
    np.testing.assert_allclose(pytmva.load("model.xml").predict(tree), model.predict(X), atol=1e-6)

    model = Classifier(**GRAD).fit(pd.DataFrame(X, columns=["a b", "ab", "c", "d"]), Y).model_
    with pytest.raises(pytmva.PytmvaError, match="a b"):
        model.predict(tree | {"ab": X[:, 1]})
    with pytest.raises(NotExactError, match="'ab' for 'a b'"):
        write_xml(model, "model.xml")


def test_a_calibration_is_made_only_if_needed_or_asked_for():
    assert Classifier(**GRAD).fit(X, Y).model_.calibration is None
    assert Classifier(**GRAD, CreateMVAPdfs=True).fit(X, Y).model_.probability(X).shape == Y.shape


def test_weighted_least_squares_match_scikit_learn():
    sizes, targets = np.arange(len(X)) % 4 * 1e-60, np.column_stack([X[:, 0] ** 2, X[:, 1] + Y])
    ours, theirs = (e.fit(X, targets, sizes) for e in (Regressor("LD"), LinearRegression()))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


def test_events_of_no_weight_have_no_effect():
    used = np.arange(len(X)) % 3 > 0
    weighted = Classifier(Patience=10).fit(X, np.where(used, Y, 7), used)
    plain = Classifier(Patience=10).fit(X[used], Y[used])
    np.testing.assert_array_equal(weighted.predict_proba(X), plain.predict_proba(X))


def test_a_search_sets_methods_and_options_that_were_not_given():
    target = X[:, 0] * X[:, 1]
    trees = {"BoostType": ["Grad"], "NTrees": [50], "MaxDepth": np.array([1, 4])}
    grid = [{"regressor__method": ["LD"]}, {f"regressor__{k}": v for k, v in trees.items()}]
    search = GridSearchCV(make_pipeline(StandardScaler(), Regressor()), grid, cv=2)
    search.fit(X, target, regressor__sample_weight=1 + Y)
    assert search.best_estimator_[-1].model_.options["MaxDepth"] == 4
    assert len(set(search.cv_results_["mean_test_score"])) == 3


def test_options_behave_as_parameters():
    first = Classifier("bdt", NTrees=3)
    second = clone(first).set_params(MaxDepth=1)
    second.NTrees = 5
    assert first.get_params() == {"method": "bdt", "NTrees": 3}
    assert repr(second) == "Classifier(MaxDepth=1, NTrees=5, method='bdt')"
    assert (second.NTrees, hasattr(second, "Shrinkage")) == (5, False)
    assert len(pickled(second).fit(X, Y).model_.predictor.trees) == 5


@pytest.mark.parametrize("method", ["KNN", "Fisher"])
def test_a_fitted_estimator_does_not_depend_on_its_training_array(method):
    events = np.float32(X)
    fitted = Classifier(method).fit(events, Y)
    before, events[:] = fitted.predict_proba(X), 0
    np.testing.assert_array_equal(pickled(fitted).predict_proba(X), before)


def test_importances_are_shares_in_the_order_of_the_features():
    importances = Classifier(**GRAD).fit(X[:, ::-1], Y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[2:].min() > 2 * importances[:2].max()
    with pytest.raises(AttributeError, match="mixtures of features"):
        _ = Classifier("Fisher", VarTransform="P").fit(X, Y).feature_importances_
    assert not hasattr(Classifier(), "feature_importances_")


def test_fitting_prints_and_writes_nothing(capfd):
    repeated = np.column_stack([X, X[:, 0], np.ones(len(X))])
    pickle.dumps(Classifier(NTrees=5).fit(repeated, Y))
    Regressor(Patience=5).fit(repeated, Y).predict(repeated)
    assert tuple(capfd.readouterr()) == ("", "")
    assert not list(Path().iterdir())


def test_a_two_class_method_serves_more_through_one_vs_rest():
    x, y, truth = blobs(1500, [0.5, 0.3, 0.2])
    with pytest.raises(DataError, match="put Fisher into scikit-learn's OneVsRestClassifier"):
        Classifier("Fisher").fit(x, y)
    found = OneVsRestClassifier(Classifier("Fisher")).fit(x, y).predict(x)
    assert (found == truth.argmax(axis=1)).mean() > 0.93


@pytest.mark.parametrize(
    ("estimator", "y", "sizes", "error", "message"),
    [
        (Classifier("BTD"), Y, None, OptionError, "no method 'BTD'"),
        (Classifier(NTree=3), Y, None, OptionError, "Did you mean 'NTrees'"),
        (Regressor("Fisher"), Y, None, OptionError, "but not Regression"),
        (Classifier(), Y, 1 - 2 * Y, DataError, "class 1 have no positive sum"),
        (Regressor(), Y, Y - 1, DataError, "positive sum"),
        (Classifier(), Y, Y, DataError, "1 class"),
        (Classifier(), np.arange(600) // 2, None, DataError, "300 class"),
        (Classifier(), Y, Y[1:], DataError, "shape"),
        (Classifier(), Y, Y * np.nan, ValueError, "sample_weight contains NaN"),
        (Classifier("Fisher"), np.arange(600) == 0, None, DataError, "separate parts"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_model(estimator, y, sizes, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(X, y, sizes)
    assert not hasattr(estimator, "model_")


def test_without_scikit_learn_the_error_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import pytmva.sklearn"
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'pytmva[sklearn]'" in failed.stderr


def test_a_ranking_ignores_later_writes_to_the_events():
    x = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
    y = x[:, 1] > 0
    fitted = Classifier("KNN", nkNN=10, VarTransform="None").fit(x, y)
    x[:] = x[:, [1, 0, 2]]
    assert fitted.feature_importances_.argmax() == 1
