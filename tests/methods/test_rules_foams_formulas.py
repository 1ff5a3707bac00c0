"""What RuleFit, PDEFoam and FDA all have to cope with."""

import numba
import numpy as np
import pytest

import pytmva
from benchmarks.bookings import other_task
from benchmarks.common import against_baselines
from pytmva import weights as native
from pytmva.errors import DataError, PytmvaWarning
from tests.training import fit, gaussians, trained

each_booking = pytest.mark.parametrize(
    "booking",
    [
        ("RuleFit", "nTrees=10"),
        ("PDEFoam", "Nmin=60"),
        ("PDEFoam", "Nmin=60:Kernel=LinNeighbors"),
        ("PDEFoam", ""),
        ("FDA", ""),
    ],
    ids=" ".join,
)
X, Y = gaussians(1000)
TEST, LABELS = gaussians(2000, 1)


def area(booking, change=lambda x, y: x, weights=None):
    result = trained(*booking, change(X, Y), Y, weights, (change(TEST, LABELS), LABELS))
    return result.evaluation.test.roc_area


@numba.njit
def score_all(packed, events):
    return np.array([packed.evaluate(x) for x in events])


@each_booking
def test_units_origins_and_a_common_weight_change_nothing(booking):
    plain, units = area(booking), np.float32([2.0**-30, 1, 2.0**24])
    assert plain > 0.73  # of 0.803
    assert area(booking, lambda x, _: x * units) == pytest.approx(plain, abs=1e-5)
    assert area(booking, lambda x, _: x + 1000) == pytest.approx(plain, abs=0.005)
    assert area(booking, weights=np.full(len(X), 1e-9)) == pytest.approx(plain, abs=1e-5)


@each_booking
def test_events_of_no_weight_teach_nothing(booking):
    lies = np.r_[Y, ~Y[:700]]
    result = trained(*booking, np.r_[X, X[:700]], lies, np.arange(1700) < 1000, (TEST, LABELS))
    assert result.evaluation.test.roc_area == pytest.approx(area(booking), abs=1e-5)


@each_booking
def test_negative_weights_cancel_positive_ones(booking):
    x, y = gaussians(3000)
    fakes, signs = np.tile(x[y][:700], (2, 1)), np.repeat([1, -1], 700)
    with pytest.warns(PytmvaWarning, match="negative weights"):
        result = trained(
            *booking, np.r_[x, fakes], np.r_[y, np.zeros(1400, bool)], np.r_[np.ones(3000), signs]
        )
    assert result.evaluation.test.roc_area > 0.75


@each_booking
def test_a_constant_variable_is_as_if_absent(booking):
    with pytest.warns(PytmvaWarning, match="Constant"):
        padded = area(booking, lambda x, y: np.c_[x, np.full(len(x), 7)])
    assert padded == pytest.approx(area(booking), abs=1e-4)


@each_booking
def test_classes_that_one_cut_separates_are_separated(booking):
    with pytest.warns(PytmvaWarning, match="leaked"):
        assert area(booking, lambda x, y: x + np.outer(y, [20, 0, 0])) > 0.99


@each_booking
@pytest.mark.parametrize(("signal", "background"), [(2, 2), (2, 6), (40, 4000)])
def test_tiny_classes_give_finite_outputs(booking, signal, background):
    x, y = gaussians(8000)
    rows = np.r_[np.flatnonzero(y)[:signal], np.flatnonzero(~y)[:background]]
    with pytest.warns(PytmvaWarning):
        found = trained(*booking, x[rows], y[rows]).evaluation.test.roc_area
    assert found > (0.6 if signal == 40 else 0.1)


@pytest.mark.parametrize("kind", ["RuleFit", "PDEFoam"])
def test_a_class_with_no_event_to_spare_for_validation_is_named(kind):
    with pytest.raises(DataError, match="Signal in the validation events"):
        fit(kind, "", X, np.arange(len(X)) == 0)


@each_booking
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
    np.testing.assert_array_equal(score_all(model.for_numba(), events), expected)
    assert np.isnan(model.predict([[0, np.nan, 0]]))


@pytest.mark.filterwarnings("ignore:Accepted, but with no effect")
def test_the_tutorials_bookings_are_as_good_as_in_tmva(reference):
    fitters = ("MC", "GA", "SA", "MT", "GAMT", "MCMT")
    titles = ["RuleFit", "PDEFoam", "PDEFoamBoost", *(f"FDA_{name}" for name in fitters)]
    rows = list(against_baselines(titles))
    assert len(rows) == 10
    assert [row for row in rows if not row.met] == []


@pytest.mark.filterwarnings("ignore:Accepted, but with no effect")
@pytest.mark.parametrize(
    ("task", "titles"), [("Regression", ["PDEFoam", "FDA_GA"]), ("Multiclass", ["PDEFoam"])]
)
def test_the_other_tasks_are_done_as_well_as_in_tmva(reference, run_root, task, titles):
    rows = list(other_task(task, titles))
    assert len(rows) == len(titles)
    assert [row for row in rows if not row.met] == []
