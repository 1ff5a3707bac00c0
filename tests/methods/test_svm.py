import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

import pytmva
from pytmva.errors import DataError, OptionError, PytmvaWarning
from pytmva.methods.svm.options import SVMOptions
from pytmva.tmva.option_strings import format_options, parse_options
from tests.training import fit, gaussians, trained

KERNELS = {
    "Gamma=0.4": {"kernel": "rbf", "gamma": 0.4},
    "Kernel=Linear": {"kernel": "linear"},
    "Polynomial:Order=3:Theta=2": {"kernel": "poly", "degree": 3, "gamma": 1, "coef0": 2},
    "Sigmoid:Kappa=0.05:Theta=-1": {"kernel": "sigmoid", "gamma": 0.05, "coef0": -1},
}


def ring(count, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(count) % 2 == 0
    x = rng.normal(size=(count, 2))
    return np.float32(x * np.where(y, 1, 2.5)[:, None]), y


def balanced(weights, y):
    return weights * len(y) / 2 / np.where(y, weights[y].sum(), weights[~y].sum())


@pytest.mark.parametrize("options", KERNELS)
def test_outputs_and_their_slopes_are_libsvms(options):
    x, y = gaussians(1500)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    model, result = fit("SVM", f"{options}:C=0.05:Tol=1e-5", x, y, weights)
    peer = SVC(C=0.05, tol=1e-5, **KERNELS[options]).fit(x, y, balanced(weights, y))
    np.testing.assert_allclose(logit(model.predict(x)), peer.decision_function(x), atol=5e-3)
    steps = [
        peer.decision_function(x + step) - peer.decision_function(x - step)
        for step in np.eye(3) / 200
    ]
    expected = np.sqrt(np.mean(np.square(steps), axis=1)) * 100 * x.std(axis=0)
    np.testing.assert_allclose(result.ranking.scores, expected, rtol=0.2)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 1200), st.floats(0.01, 100), st.floats(0.01, 5))
def test_the_dual_is_feasible_and_reaches_libsvms_objective(seed, count, cost, gamma):
    x, y = ring(count, seed)
    x = x.round(1)  # which makes equal events, in one class and across the two
    weights = balanced(np.random.default_rng(seed).uniform(0.2, 2, count), y)
    ours = fit("SVM", f"C={cost}:Gamma={gamma}:Tol=1e-4", x, y, weights)[1].predictor
    peer = SVC(C=cost, gamma=gamma, tol=1e-4).fit(x, y, weights)

    def objective(vectors, coefficients):
        matrix = pairwise_kernels(vectors.astype(float), metric="rbf", gamma=gamma)
        return abs(coefficients).sum() - coefficients @ matrix @ coefficients / 2

    expected = objective(peer.support_vectors_, peer.dual_coef_[0])
    assert objective(ours.vectors, ours.coefficients) == pytest.approx(expected, rel=1e-5)
    assert abs(ours.coefficients.sum()) < 1e-9 * cost * count
    assert abs(ours.coefficients).max() <= cost * weights.max() * (1 + 1e-6)


def test_a_squared_product_is_a_linear_machine_on_the_monomials():
    x, y = ring(400)
    a, b = x.T / 2
    monomials = np.column_stack([a * a, np.sqrt(2) * a * b, b * b])
    squared = fit("SVM", "Polynomial:Order=2:Theta=0:C=1:Tol=1e-5", x / 2, y)[0]
    linear = fit("SVM", "Linear:C=1:Tol=1e-5", monomials, y)[0]
    np.testing.assert_allclose(squared.predict(x / 2), linear.predict(monomials), atol=1e-3)


def test_multigauss_is_rbf_on_scaled_variables():
    x, y = ring(400)
    listed = fit("SVM", "GammaList=0.25,4:C=1", x, y)[0].predict(x)
    scaled = x * np.float32([0.5, 2])
    np.testing.assert_allclose(listed, fit("SVM", "Gamma=1:C=1", scaled, y)[0].predict(scaled))


def test_negative_weights_cancel_positive_ones():
    x, y = gaussians(3000)
    bump = np.random.default_rng(1).normal([2, 0, 0], 0.3, (600, 3))  # looks like signal
    padded = np.concatenate([x, bump]), np.r_[y, np.zeros(600, bool)]
    weights = np.r_[np.ones(3000), np.resize([1, -1], 600)]
    model = fit("SVM", "Gamma=0.3:C=1", *padded, weights)[0]
    assert model.predict([[2, 0, 0]]) > 0.7


def test_the_search_finds_a_width_far_from_its_start():
    def chessboard(seed):
        x = np.random.default_rng(seed).uniform(0, 5, (1500, 2))
        return x, np.floor(x).sum(axis=1) % 2 == 0

    result = trained("SVM", "VarTransform=N", *chessboard(0), test=chessboard(1))
    areas = result.fit.history["validation ROC area"]
    assert areas[0] < 0.7
    assert result.evaluation.test.roc_area > 0.95


def test_a_validation_sample_decides_if_there_is_one():
    (x, y), (held, labels) = ring(400), ring(400, 1)
    history = fit("SVM", "Gamma=0.1", x, y, validation=(held, ~labels))[1].history
    assert history["validation ROC area"].max() < 0.4
    assert len(set(history["mean kernel scale"])) == 1 < len(set(history["C"]))


@pytest.mark.parametrize("kernel", ["", "Linear", "Polynomial", "Sigmoid", "VarTransform=None"])
def test_the_effective_options_repeat_the_fit(kernel):
    x, y = gaussians(400)
    first = trained("SVM", kernel, x, y)
    again = trained("SVM", format_options(first.fit.options), x, y)
    assert first.evaluation.test.roc_area > 0.76
    assert not again.fit.history
    np.testing.assert_array_equal(again.scores.test, first.scores.test)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_approximation_is_close_to_the_exact_machine(kernel):
    (x, y), (test, labels) = gaussians(3000), gaussians(3000, 1)
    exact, approximate = (
        fit("SVM", f"{kernel}:C=0.1:{more}", x, y)[0].predict(test)
        for more in ("", "MaxExactEvents=0:NLandmarks=200")
    )
    assert abs(exact - approximate).mean() < 0.015
    assert roc_auc_score(labels, approximate) > roc_auc_score(labels, exact) - 0.003


def test_the_approximation_is_named_and_ignores_the_number_of_threads(capsys):
    x, y = ring(12_000)
    loader, scores = pytmva.DataLoader(), []
    loader.SetInputVariables(["a", "b"])
    for name, rows in ("Signal", y), ("Background", ~y):
        loader.AddTree({"a": x[rows, 0], "b": x[rows, 1]}, name)
    for threads in 1, 3:
        pytmva.set_threads(threads)
        factory = pytmva.Factory("job", "!ModelPersistence")
        booked = factory.BookMethod(
            loader, "SVM", "SVM", "C=1:Gamma=1:MaxExactEvents=99:NLandmarks=300"
        )
        factory.TrainAllMethods()
        scores.append(booked.scores.test)
    assert "Nyström's method, on 300 landmarks" in capsys.readouterr().out
    np.testing.assert_array_equal(*scores)


def test_memory_is_far_below_that_of_the_kernel_matrix():
    x, y = gaussians(12_000)
    fit("SVM", "C=0.1:Gamma=0.1", x[:100], y[:100])
    tracemalloc.start()
    fit("SVM", "C=0.1:Gamma=0.1", x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 4 * len(x) ** 2


def test_a_width_is_in_the_units_of_the_variables_as_in_tmva():
    assert parse_options(SVMOptions, "C=2").for_task("Classification").transformations == "G"
    assert parse_options(SVMOptions, "Gamma=2").transformations == "None"
    assert parse_options(SVMOptions, "Gamma=2:VarTransform=N").transformations == "N"
    tmva = parse_options(SVMOptions, "", tmva_defaults=True)
    assert (tmva.transformations, tmva.kernel, tmva.gamma, tmva.cost) == ("None", "RBF", 1, 1)


def test_what_goes_wrong_is_named(capsys):
    x, y = gaussians(3000)
    parse_options(SVMOptions, "Linear:Order=2")
    assert "no effect: Order" in capsys.readouterr().out
    with pytest.raises(OptionError, match="GammaList=1,x must be 3 numbers"):
        fit("SVM", "GammaList=1,x", x, y)
    with pytest.raises(DataError, match="overflows"):
        fit("SVM", "Polynomial:Order=9:C=1", x * 1e4, y)
    with pytest.warns(PytmvaWarning, match="stopped before it reached Tol"):
        fit("SVM", "Gamma=1:C=1000:MaxIter=1", x, y)
