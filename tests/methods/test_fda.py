"""FDA, against closed forms, scipy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from sklearn.linear_model import LogisticRegression

from pytmva.errors import DataError, FormulaError, OptionError, PytmvaWarning
from tests.training import fit, gaussians, trained_for

X, Y = gaussians(1500)
DESIGN = np.c_[np.ones(len(X)), X]


def regression(options, target, x=X):
    return trained_for("Regression", "FDA", options, x, target).model


@given(seed=st.integers(0, 1000), limit=st.floats(0.01, 1))
def test_a_linear_formula_is_least_squares_within_limits_with_the_classes_alike(seed, limit):
    weights = np.float32(np.random.default_rng(seed).exponential(np.where(Y, 1, 30)))
    model, _ = fit("FDA", "ParRanges=" + f"({-limit},{limit});" * 4, X, Y, weights)
    roots = np.sqrt(weights / np.where(Y, weights[Y].sum(), weights[~Y].sum()))
    expected = lsq_linear(DESIGN * roots[:, None], Y * roots, (-limit, limit), "bvls").x
    np.testing.assert_allclose(model.predictor.parameters[0], expected, atol=1e-6)


def test_negative_weights_keep_their_sign():
    weights = np.where(np.arange(len(X)) % 10 < 2, -1, 1)
    expected = np.linalg.solve(DESIGN.T * weights @ DESIGN, DESIGN.T * weights @ Y)
    found = fit("FDA", "", X, Y, weights)[0].predictor.parameters[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "ranges", "function", "truth"),
    [
        ("(0)*sin((1)*x0)", "ParRanges=(0,5);(0,10)", lambda a, b, x: a * np.sin(b * x), (2, 7)),
        ("(0)*exp((1)*x0)", "", lambda a, b, x: a * np.exp(b * x), (300, -0.5)),
        (
            "(0)*tanh(x0-(1))",
            "ParRanges=(-1e6,1e6);(-1e6,1e6)",
            lambda a, b, x: a * np.tanh(x - b),
            (3, 1),
        ),
        ("(0)/((1)+x0**2)", "", lambda a, b, x: a / (b + x**2), (1e-6, 2)),
    ],
)
def test_parameters_are_found_among_local_minima(formula, ranges, function, truth):
    model = regression(f"Formula={formula}:{ranges}", function(*truth, X[:, 0].astype(float)))
    np.testing.assert_allclose(model.predictor.parameters[0], truth, rtol=1e-5)


def test_one_start_can_miss_what_many_find():
    options = "Formula=sin((0)*x0):ParRanges=(0,10):Starts=1"
    assert regression(options, np.sin(7 * X[:, 0])).predictor.parameters[0, 0] < 6


def test_each_target_has_its_own_parameters_and_a_fixed_one_stays():
    model = regression("Formula=(0)+(1)*x1:ParRanges=(1,1);(-9,9);(0,5)", 1 + X[:, 1:2] * [2, -3])
    np.testing.assert_allclose(model.predictor.parameters, [[1, 2, 0], [1, -3, 0]], atol=1e-6)


def test_normalising_covers_the_target_as_in_tmva():
    target, options = 500 + 100 * X[:, 0], "Formula=(0)+(1)*x0:ParRanges=(-2,2);(-2,2)"
    model = regression(f"{options}:VarTransform=N", target)
    np.testing.assert_allclose(model.predict(X), target, rtol=1e-5)
    assert regression(f"{options}:VarTransform=N(_V_)", target).predict(X).max() <= 4


def test_a_range_for_tmvas_uncentred_decorrelation_still_fits():
    target, options = 100 * (X[:, 0] + 5), "ParRanges=(-1,1)" + ";(-200,200)" * 3
    model = regression(f"{options}:VarTransform=D", target, X + 5)
    np.testing.assert_allclose(model.predict(X + 5), target, rtol=1e-5)


def test_a_linear_multiclass_formula_is_logistic_regression():
    classes = (X @ np.eye(3) + np.random.default_rng(0).gumbel(size=X.shape)).argmax(axis=1)
    found = trained_for("Multiclass", "FDA", "", X, classes).model.predict(X)
    expected = LogisticRegression(C=1e12, tol=1e-9).fit(X.astype(float), classes).predict_proba(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_multiclass_parameters_do_not_drift_together_to_a_limit():
    classes = (X @ np.eye(3) + np.random.default_rng(0).gumbel(size=X.shape)).argmax(axis=1)
    model = trained_for("Multiclass", "FDA", "ParRanges=" + "(-9,9);" * 4, X, classes).model
    expected = LogisticRegression(C=1e12, tol=1e-9).fit(X.astype(float), classes)
    np.testing.assert_allclose(model.predictor.parameters[:, 1:], expected.coef_, atol=1e-3)


def test_the_default_formula_serves_many_variables():
    x = np.random.default_rng(0).normal(size=(400, 150)).astype(np.float32)
    np.testing.assert_allclose(
        regression("", x[:, 0] - x[:, -1], x).predict(x), x[:, 0] - x[:, -1], atol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ("Formula=(0)*x3", FormulaError, "'x3' is unknown: the variables are x0 to x2"),
        ("Formula=(1+2)/2*(0)", FormulaError, "remainder"),
        ("Formula=(x0>0)/2*(0)", FormulaError, "remainder"),
        ("Formula=(0)*x0**2**3", FormulaError, "two ways"),
        ("Formula=(0)*010", FormulaError, "octal"),
        ("Formula=(0)+(1)*x0:ParRanges=(0,1)", FormulaError, "there are 1 parameters"),
        ("Formula=(0)+*x0", FormulaError, r"\*"),
        ("Formula=x0", OptionError, "no parameter"),
        ("Formula=(999999999)", OptionError, "the limit is"),
        ("ParRanges=(0,1),(0,1)", OptionError, "looks like"),
        ("ParRanges=(a,1)", OptionError, "looks like"),
        ("ParRanges=(2,1)", OptionError, "holds no number"),
        ("ParRanges=(nan,1)", OptionError, "holds no number"),
        ("Formula=(0)+pow(x0,0.5)", DataError, "NaN or too large"),
    ],
)
def test_a_bad_formula_or_range_is_named(options, error, message):
    with pytest.raises(error, match=message):
        fit("FDA", options, X, Y)


def test_the_fitters_options_are_reported_as_idle():
    with pytest.warns(PytmvaWarning, match="no effect in pytmva: FitMethod, PopSize"):
        fit("FDA", "FitMethod=GA:PopSize=5", X, Y)


@pytest.mark.parametrize("formula", ["(0)+(1)*x0+(2)*x1+(3)*x2", "(0)+(1)*x0+(2)*x2+(3)*x1"])
def test_a_sum_gives_each_parameter_to_its_own_variable_in_every_target(formula):
    targets = 1 + X @ [[2, -5], [3, 6], [4, 7]]
    model = regression(f"Formula={formula}", targets)
    np.testing.assert_allclose(model.predict(X), targets, atol=1e-4)
    np.testing.assert_array_equal(model.predict(X[:1]), model.predict(X)[:1])
