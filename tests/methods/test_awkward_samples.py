"""What the methods other than trees, networks and densities all have to cope with."""

import functools

import numba
import numpy as np
import pytest

import pytmva
from pytmva import weights as native
from pytmva.errors import PytmvaWarning
from tests.training import gaussians, trained

pytestmark = pytest.mark.parametrize(
    "booking",
    [
        ("Cuts", ""),
        ("HMatrix", ""),
        ("HMatrix", "VarTransform=None"),
        ("Likelihood", ""),
        ("Likelihood", "NSmooth=2:VarTransform=D"),
        ("Likelihood", "KDE:KDEiter=Adaptive:Nbins=8"),
        ("SVM", ""),
        ("SVM", "VarTransform=None"),
        ("RuleFit", "nTrees=10"),
        ("PDEFoam", "Nmin=60"),
        ("PDEFoam", "Nmin=60:Kernel=LinNeighbors"),
        ("PDEFoam", ""),
        ("FDA", ""),
    ],
    ids=" ".join,
)
EXACT = "RuleFit", "PDEFoam", "FDA"
"""They are held to tighter bounds, but give no ranking or a noisier one."""
X, Y = gaussians(1000)
TEST, LABELS = gaussians(2000, 1)


def area(booking, change=lambda x, y: x, weights=None):
    result = trained(*booking, change(X, Y), Y, weights, (change(TEST, LABELS), LABELS))
    return result.evaluation.test.roc_area


plain_area = functools.cache(area)


@numba.njit
def score_all(packed, events):
    return np.array([packed.evaluate(x) for x in events])


def test_the_defaults_separate_and_rank(booking):
    if booking[0] in EXACT:
        assert plain_area(booking) > 0.73
        return
    result = trained(*booking, *gaussians(2000))
    assert result.evaluation.test.roc_area > (0.755 if booking[0] == "Cuts" else 0.765)  # of 0.803
    assert list(result.fit.ranking.by_label(result.model.variables)) == ["x0", "x1", "x2"]


def test_units_origins_and_a_common_weight_change_nothing(booking):
    plain, exact = plain_area(booking), booking[0] in EXACT
    units = np.float32([2.0**-30, 1, 2.0**24] if exact else [1e-9, 1, 1e7])
    scaled, light = (
        area(booking, lambda x, _: x * units),
        area(booking, weights=np.full(len(X), 1e-9)),
    )
    assert scaled == pytest.approx(plain, abs=1e-5 if exact else 1e-3)
    assert light == pytest.approx(plain, abs=1e-5 if exact else 1e-4)
    assert area(booking, lambda x, _: x + 1000) == pytest.approx(plain, abs=0.005)


def test_events_of_no_weight_teach_nothing(booking):
    lies, bound = np.r_[Y, ~Y[:700]], 1e-5 if booking[0] in EXACT else 0.01
    result = trained(
        *booking, np.r_[X, X[:700]], lies, np.arange(len(lies)) < len(X), (TEST, LABELS)
    )
    assert result.evaluation.test.roc_area == pytest.approx(plain_area(booking), abs=bound)


def test_negative_weights_train(booking):
    x, y = gaussians(3000)
    weights = np.where(~y & (np.arange(3000) % 10 == 1), -1, 1)
    with pytest.warns(PytmvaWarning, match="negative weights"):
        found = trained(*booking, x, y, weights).evaluation.test.roc_area
    assert found > (0.72 if booking[0] == "PDEFoam" else 0.75)  # a single tree is coarse


def test_negative_weights_cancel_positive_ones(booking):
    x, y = gaussians(3000)
    fakes, signs = np.tile(x[y][:700], (2, 1)), np.repeat([1, -1], 700)
    with pytest.warns(PytmvaWarning, match="negative weights"):
        result = trained(
            *booking, np.r_[x, fakes], np.r_[y, np.zeros(1400, bool)], np.r_[np.ones(3000), signs]
        )
    assert result.evaluation.test.roc_area > 0.75


def test_a_constant_variable_is_as_if_absent(booking):
    with pytest.warns(PytmvaWarning, match="Constant"):
        padded = area(booking, lambda x, y: np.c_[x, np.full(len(x), 7)])
    assert padded == pytest.approx(plain_area(booking), abs=1e-4 if booking[0] in EXACT else 0.005)


def test_a_variable_that_is_constant_in_signal_is_used(booking):
    def change(x, y):
        return np.c_[x[:, :2], np.where(y | (np.arange(len(y)) % 20 == 1), 0.25, x[:, 2])]

    assert area(booking, change) > (0.78 if booking[0] == "FDA" else 0.9)  # no plane can use it


def test_a_repeated_variable_does_no_great_harm(booking):
    with pytest.warns(PytmvaWarning, match="linearly dependent"):
        repeated = area(booking, lambda x, y: np.c_[x, 2 * x[:, 0]])
    bound = 1e-3 if booking[0] == "HMatrix" else 0.015
    assert repeated == pytest.approx(plain_area(booking), abs=bound)


def test_classes_that_one_cut_separates_are_separated(booking):
    with pytest.warns(PytmvaWarning, match="leaked"):
        assert area(booking, lambda x, y: x + np.outer(y, [20, 0, 0])) > 0.99


@pytest.mark.parametrize(("signal", "background"), [(1, 1), (2, 2), (2, 6), (40, 4000)])
def test_tiny_classes_give_finite_outputs(booking, signal, background):
    if signal == 1 and booking[0] in EXACT:  # some need an event to spare for validation
        signal = background = 3
    x, y = gaussians(8000)
    rows = np.r_[np.flatnonzero(y)[:signal], np.flatnonzero(~y)[:background]]
    with pytest.warns(PytmvaWarning):
        found = trained(*booking, x[rows], y[rows]).evaluation.test.roc_area
    assert found > (0.1 if signal < 40 else 0.6 if booking[0] in EXACT else 0.65)


def test_every_path_and_number_of_threads_gives_the_same_scores(booking):
    events = np.r_[TEST[:600], np.float32([[1e6, -1e6, 0]])]
    pytmva.set_threads(3)
    native.save(trained(*booking, X, Y).model, "model.npz")
    pytmva.set_threads(1)
    expected, reader = trained(*booking, X, Y).model.predict(events), pytmva.Reader()
    assert np.isfinite(expected).all()
    model = reader.BookMVA("model", "model.npz")
    np.testing.assert_array_equal(model.predict(events), expected)
    np.testing.assert_array_equal([reader.EvaluateMVA(x, "model") for x in events], expected)
    if booking[0] in EXACT:  # each further kind of model would compile the loop again
        np.testing.assert_array_equal(score_all(model.for_numba(), events), expected)
    assert np.isnan(model.predict([[0, np.nan, 0]]))
