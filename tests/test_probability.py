import pickle

import awkward as ak
import numpy as np
import pytest
from scipy.stats import kstest

import pytmva
from pytmva import training, weights
from pytmva.errors import PytmvaError, PytmvaWarning
from pytmva.methods import fitting
from pytmva.methods.registry import METHODS
from tests.evaluation.experiments import booked
from tests.training import gaussians, trained, true_probability

OVERTRAINED = "BoostType=Grad:NTrees=100:MaxDepth=6:MinNodeSize=0.1:Shrinkage=0.3"
TEST = gaussians(6000, 1)
QUICK = {"BNN": "NChains=1:ChainLength=60", "CFMlpANN": "NCycles=30", "TMlpANN": "NCycles=30"}


@pytest.fixture
def trainings(monkeypatch):
    """The number of events in each training so far."""
    sizes, fitted = [], fitting.fit_model

    def counting(booking, data):
        sizes.append(len(data.training))
        return fitted(booking, data)

    for module in training, fitting:
        monkeypatch.setattr(module, "fit_model", counting)
    return sizes


@pytest.mark.filterwarnings("ignore:.*BNN.*(converged|diverged)")
@pytest.mark.parametrize("kind", [kind for kind in METHODS if kind != "Category"])
def test_every_method_is_calibrated(kind):
    method = booked(kind, gaussians(1000), TEST, QUICK.get(kind, ""))
    assert pytmva.check_calibration(method).p_value > 0.001
    found = method.model.probability(TEST[0])
    assert np.sqrt(np.mean((found - true_probability(TEST[0])) ** 2)) < 0.14


def test_an_overtrained_model_is_calibrated_which_its_training_scores_would_not_be():
    x, y = gaussians(4000)
    method = booked("BDT", (x, y), TEST, OVERTRAINED)
    assert pytmva.check_calibration(method).p_value > 0.01
    assert kstest(method.model.rarity(TEST[0][~TEST[1]]), "uniform").statistic < 0.07
    naive = pytmva.calibrate(method.model.predict(x), y).probability(method.model.predict(TEST[0]))
    assert pytmva.check_calibration((naive, TEST[1])).p_value < 1e-20


def test_a_forest_is_calibrated_by_the_trees_that_did_not_see_each_event():
    method = booked("RandomForest", gaussians(4000), TEST, "NTrees=100:MinNodeSize=0.05")
    assert method.against_rest(type=pytmva.Types.kTraining).roc_area > 0.97
    assert pytmva.check_calibration(method).p_value > 0.01


def test_the_twins_of_a_forest_that_stopped_early_do_not_search_again(monkeypatch):
    method, twins = booked("BDT", gaussians(300), TEST, "VarTransform=N"), []
    fit_model = fitting.fit_model
    monkeypatch.setattr(fitting, "fit_model", lambda *a: twins.append(fit_model(*a)) or twins[-1])
    method.model.require_calibration()
    best = method.history["trees"][method.history["loss"].argmin()]
    assert [(len(m.predictor.weights), fit.history) for m, fit in twins] == [(best, {})] * 3


@pytest.mark.parametrize("options", ["", "BoostType=Grad:NTrees=60:SigToBkgFraction=3"])
def test_the_quick_twins_of_gradient_boosting_are_like_whole_ones(trainings, options):
    """A transformation that keeps the order changes no tree, but bars the shortcut."""
    quick, whole = (
        booked("BDT", gaussians(1200), TEST, options + more).model.probability(TEST[0])
        for more in ("", ":VarTransform=N")
    )
    assert trainings == [1200, 1200, 800, 800, 800]
    assert np.sqrt(np.mean((quick - whole) ** 2)) < 0.02


@pytest.mark.parametrize(
    ("kind", "options"), [("Fisher", ""), ("BDT", ""), ("DT", "VarTransform=D")]
)
def test_the_priors_are_equal_whatever_the_training_had(kind, options):
    x, y = gaussians(30_000)
    rows = ~y | (np.arange(len(y)) < 6000)
    method = booked(kind, (x[rows], y[rows]), TEST, options)
    assert method.model.probability(TEST[0]).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "options", "events", "validation", "expected"),
    [
        ("Fisher", "", 1000, None, []),
        ("Fisher", "", 60, None, [40, 40, 40]),
        ("HMatrix", "", 2000, None, []),
        ("Mixture", "NComponents=1", 2100, None, []),
        ("Mixture", "NComponents=2", 2100, None, [1400, 1400]),
        ("BDT", "", 6000, None, []),
        ("MLP", "", 12_000, None, []),
        ("BDT", "NTrees=5", 6000, gaussians(1000, 2), []),
        ("BDT", "NTrees=5", 6000, gaussians(10, 2), [4000]),
        ("BDT", "NTrees=5", 1800, None, [1200, 1200]),
        ("Perceptron", "", 1000, None, []),
        ("RandomForest", "NTrees=100", 600, None, []),
        ("RandomForest", "NTrees=20", 600, None, [400, 400, 400]),
        ("RandomForest", "NTrees=100:CalibrationFraction=0", 600, None, [400, 400, 400]),
        ("BDT", "NTrees=5", 20_000, None, []),
        ("BDT", "NTrees=5:CalibrationFraction=0", 20_000, None, [16_000]),
        ("BDT", "NTrees=5", 300_000, None, []),
        ("BDT", "NTrees=5:CalibrationFraction=0", 300_000, None, [150_000]),
    ],
)
def test_calibration_trains_again_only_when_asked_and_when_it_must(
    trainings, kind, options, events, validation, expected
):
    small = pytest.warns(PytmvaWarning, match="few events") if events < 100 else np.errstate()
    with small:
        method = booked(kind, gaussians(events), TEST, options, validation=validation)
    assert method.GetROCIntegral() > 0.6
    assert trainings == [events]
    for _ in range(2):
        method.model.probability(TEST[0])
    assert trainings == [events, *expected]


def test_neither_test_events_nor_threads_change_it():
    found = []
    for threads, (x, y) in (1, TEST), (2, (-TEST[0], TEST[1])):
        pytmva.set_threads(threads)
        model = booked("BDT", gaussians(2000), (x, y), OVERTRAINED).model
        found.append(model.probability(TEST[0]))
    assert np.array_equal(*found)


def test_files_and_copies_hold_the_calibration_and_no_events(capsys):
    model = booked("BDT", gaussians(50_000), TEST, "NTrees=5").model
    sent = pickle.dumps(model)
    assert len(sent) < 50_000
    weights.save(model, "model.npz")
    for copy in pickle.loads(sent), pytmva.load("model.npz"):  # noqa: S301
        assert np.array_equal(copy.probability(TEST[0]), model.probability(TEST[0]))
        assert np.array_equal(copy.rarity(TEST[0]), model.rarity(TEST[0]))
    assert not capsys.readouterr().out
    assert np.isnan(model.probability([[np.nan, 0, 0]])).all()


def test_a_model_that_cannot_be_calibrated_is_still_saved():
    x, y = gaussians(200)
    rows = ~y | (np.arange(200) == 0)
    with pytest.warns(PytmvaWarning) as caught:
        method = booked("BDT", (x[rows], y[rows]), TEST, "NTrees=5", "Silent")
    assert any("BDT gives no probability" in str(warning.message) for warning in caught)
    with pytest.raises(PytmvaError, match="has no calibration"):
        pytmva.load(method.weight_file).probability(x)


def test_jagged_events_get_a_list_of_probabilities_for_each_entry():
    x, y = gaussians(2000)
    model, counts = trained("Fisher", "", x, y).model, [2, 0, 1]
    jets = {f"x{j}": ak.unflatten(x[:3, j], counts) for j in range(3)}
    for way in model.predict, model.probability, model.rarity:
        assert way(jets).tolist() == ak.unflatten(way(x[:3]), counts).tolist()
