import json
from pathlib import Path

import numpy as np
import optuna
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from pytmva import Factory, PytmvaError, PytmvaWarning, tune
from pytmva.numerics import binning
from pytmva.selection import judging
from tests.choosing import TASKS, loader_for

SMALL = "BoostType=Grad:NTrees=10"
SPACE = {"MaxDepth": (1, 6), "Shrinkage": (0.01, 1, "log")}


def outline(tuning):
    return [(trial.options, trial.merit) for trial in tuning.trials]


@pytest.fixture
def fits(monkeypatch):
    """The options of every training that a trial makes."""
    made, fit_model = [], judging.fit_model

    def counting(booking, data):
        made.append(booking.options)
        return fit_model(booking, data)

    monkeypatch.setattr(judging, "fit_model", counting)
    return made


@pytest.mark.parametrize("task", TASKS)
def test_the_best_options_train_the_model_of_the_best_trial(task):
    loader = loader_for(task, "ValidationFraction=0.4")
    tuning = tune(loader, "BDT", {"NTrees": [1, 20], "Shrinkage": [0.01, 0.2]}, "BoostType=Grad")
    assert len(tuning.trials) == 4
    assert tuning.best.options == {"NTrees": 20, "Shrinkage": 0.2}
    factory = Factory("job", "Silent:!ModelPersistence")
    method = factory.BookMethod(loader, "BDT", "BDT", **tuning.options)
    factory.TrainAllMethods()
    assert method.trained.performance(loader.dataset().data.validation).merit == tuning.best.merit


def test_trials_follow_the_seed_and_never_the_test_sample():
    def run(test_seed, seed):
        return outline(
            tune(loader_for(test_seed=test_seed), "BDT", SPACE, SMALL, trials=13, seed=seed)
        )

    assert run(1, 1) == run(2, 1) != run(1, 2)


def test_the_search_learns_from_its_trials():
    space = {"Shrinkage": (1e-6, 0.3, "log")}
    tuning = tune(loader_for("Regression"), "BDT", space, SMALL, trials=24, folds=2)
    rates = [trial.options["Shrinkage"] for trial in tuning.trials]
    assert len(set(rates)) == 24
    assert np.median(rates[12:]) > 0.02  # at random it would be 0.0005


@pytest.mark.parametrize(
    ("figure", "wanted"),
    [
        ("SigEffAtBkgEff001", lambda bkg, sig: sig[bkg <= 0.01].max()),
        ("SigEffAtBkgEff0.3", lambda bkg, sig: sig[bkg <= 0.3].max()),
        ("BkgEffAtSigEff05", lambda bkg, sig: bkg[sig > 0.5].min()),
        ("BkgRejAtSigEff05", lambda bkg, sig: 1 - bkg[sig > 0.5].min()),
    ],
)
def test_tmvas_figures_are_optimised_in_the_right_direction(figure, wanted):
    loader = loader_for(split="ValidationFraction=0.5")
    tuning = tune(loader, "Fisher", {"VarTransform": ["None", "U"]}, figure=figure)
    factory, held = Factory("job", "Silent:!ModelPersistence"), loader.dataset().data.validation
    method = factory.BookMethod(loader, "Fisher", "Fisher", **tuning.options)
    factory.TrainAllMethods()
    curve = roc_curve(
        held.classes == 0, method.model.predict(held.values), sample_weight=held.weights
    )
    assert tuning.best.merit.value == pytest.approx(wanted(*curve[:2]), abs=1e-6)
    choose = min if figure.startswith("BkgEff") else max
    assert tuning.best.merit.value == choose(trial.merit.value for trial in tuning.trials)


def test_tuning_a_tree_option_keeps_gradient_boosting(fits):
    tuning = tune(loader_for(), "BDT", {"maxdepth": range(1, 3)}, folds=2, Patience=3)
    assert {(each.boost_type, each.bagged, each.early_stopping) for each in fits} == {
        ("Grad", True, True)
    }
    assert tuning.options["BoostType"] == "Grad"


def test_tuning_a_tree_option_keeps_the_loss_of_a_regression(fits):
    tune(loader_for("Regression"), "BDT", {"MaxDepth": [2]}, folds=2, Patience=3)
    assert {each.regression_loss for each in fits} == {"LeastSquares"}


def test_the_task_decides_what_has_an_effect_and_which_values_fail():
    tune(loader_for("Multiclass"), "BDT", {"Shrinkage": [0.1, 0.2]}, NTrees=2, folds=2)
    with pytest.warns(PytmvaWarning, match="1 of the 2 trials.*AdaCost does not do Regression"):
        tune(loader_for("Regression"), "BDT", {"BoostType": ["Grad", "AdaCost"]}, NTrees=2, folds=2)


def test_each_fold_is_binned_once(monkeypatch):
    calls, digitise = [], binning.digitise
    monkeypatch.setattr(binning, "digitise", lambda *given: calls.append(1) or digitise(*given))
    tune(loader_for(), "BDT", SPACE, SMALL, trials=6, folds=3)
    assert len(calls) == 3
    assert not binning._memories


def test_a_failed_trial_is_reported_and_the_rest_go_on():
    with pytest.warns(PytmvaWarning, match="1 of the 3 trials of KNN failed.*nkNN=5000 is more"):
        tuning = tune(loader_for(), "KNN", {"nkNN": [5000, 1, 30]})
    assert tuning.best.options == {"nkNN": 30}
    assert "of which 1 failed" in " ".join(str(tuning).split())
    with pytest.raises(PytmvaError, match="9 of the 9 trials of KNN failed"):
        tune(loader_for(), "KNN", {"nkNN": (1000, 5000)}, trials=9)


def test_an_interrupted_search_resumes_as_if_nothing_had_happened(fits, monkeypatch):
    def run(trials, file=None):
        return outline(tune(loader_for(), "BDT", SPACE, SMALL, trials=trials, folds=2, file=file))

    whole, counting = run(15), judging.fit_model

    def interrupting(booking, data):
        if len(fits) == 2 * 15 + 2 * 10 + 1:
            raise KeyboardInterrupt
        return counting(booking, data)

    with monkeypatch.context() as patch:
        patch.setattr(judging, "fit_model", interrupting)
        with pytest.raises(KeyboardInterrupt):
            run(15, "trials.json")
    assert len(json.loads(Path("trials.json").read_text())["trials"]) == 10
    fits.clear()
    assert run(13, "trials.json") == whole[:13]
    assert run(15, "trials.json") == whole
    assert len(fits) == 2 * 5


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"loader": loader_for(change=lambda c: c | {"w": c["w"][::-1]})}, "the events"),
        ({"space": SPACE | {"MaxDepth": (1, 7)}}, "the space"),
        ({"options": "BoostType=Grad:NTrees=11"}, "the fixed options"),
        ({"figure": "Separation"}, "the figure"),
        ({"seed": 2}, "the folds"),
    ],
)
def test_a_file_serves_only_the_search_that_wrote_it(change, named):
    call = {"loader": loader_for(), "kind": "BDT", "space": SPACE, "options": SMALL, "trials": 1}
    tune(**call, file="trials.json")
    before = Path("trials.json").read_bytes()
    with pytest.raises(PytmvaError, match=f"these differ: {named}\\."):
        tune(**call | change, file="trials.json")
    assert Path("trials.json").read_bytes() == before


def test_another_file_is_not_overwritten():
    Path("notes.json").write_text("{}")
    with pytest.raises(PytmvaError, match="not the file of a tuning"):
        tune(loader_for(), "BDT", SPACE, SMALL, file="notes.json")


def test_a_space_takes_arrays_and_optunas_distributions():
    space = {
        "MaxDepth": np.arange(1, 3),
        "nCuts": optuna.distributions.IntDistribution(1, 5, step=4),
    }
    tuning = tune(loader_for(), "BDT", space, SMALL, folds=2)
    assert [tuple(t.options.values()) for t in tuning.trials] == [(1, 1), (1, 5), (2, 1), (2, 5)]


def test_an_option_that_can_have_no_effect_is_named():
    space = {"Shrinkage": (0.1, 1), "AdaBoostBeta": (0.1, 1)}
    with pytest.warns(PytmvaWarning, match="no effect: AdaBoostBeta\\."):
        tune(loader_for(), "BDT", space, SMALL, trials=1)
    tune(loader_for(), "BDT", space | {"BoostType": ["Grad", "AdaBoost"]}, NTrees=2, trials=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": {"MaxDeph": (1, 3)}}, "Did you mean 'MaxDepth'"),
        ({"space": {"MaxDepth": (0, 3)}}, "MaxDepth cannot be '0'"),
        ({"space": {"MaxDepth": (1, 3.5)}}, "MaxDepth cannot be '3.5'"),
        ({"space": {"MaxDepth": (3, 1)}}, "cannot give MaxDepth"),
        ({"space": {"MaxDepth": (1, 2, 3)}}, "It takes \\(low, high\\)"),
        ({"space": {"MaxDepth": []}}, "cannot give MaxDepth"),
        ({"space": {"Shrinkage": (0, 1, "log")}}, "cannot give Shrinkage"),
        ({"space": {"VarTransform": ["G", "Q"]}}, "'Q'"),
        ({"space": {"ntrees": (1, 3)}}, "given twice"),
        ({"space": {}}, "The space is a dict"),
        ({"space": None, "kind": "Fisher", "options": ""}, "nothing to tune"),
        ({"figure": "Best"}, "There is no figure 'Best'"),
        ({"figure": "Separation", "task": "Multiclass"}, "tuned on its own loss"),
        ({"trials": 0}, "trials must be a whole number"),
        ({"folds": 1}, "folds must be a whole number"),
        ({"executor": 4}, "The executor must be"),
    ],
)
def test_mistakes_are_refused_before_any_training(change, message, fits):
    with pytest.raises(PytmvaError, match=message):
        tune(**{"loader": loader_for(), "kind": "BDT", "space": SPACE, "options": SMALL} | change)
    assert not fits


def test_a_factory_trains_with_the_best_options_and_keeps_those_given(fits):
    loader, factory = loader_for(test_seed=1), Factory("job", "Silent:Defaults=TMVA")
    bdt = factory.BookMethod(loader, "BDT", "BDT", SMALL, maxdepth=2)
    fisher = factory.BookMethod(loader, "Fisher", "Fisher")
    found = factory.OptimizeAllMethods("ROCIntegral", "FitGA", trials=9, resume=True)
    assert {(each.n_trees, each.max_depth) for each in fits} == {(10, 2)}
    assert fisher.tuning is None
    assert bdt.tuning.trials[0].options == {}
    assert found == bdt.tuning.best.options != {}
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    assert found.items() <= bdt.model.options.items()
    assert "Tuning of BDT" in Path("dataset/job.html").read_text("utf-8")
    test = loader.dataset().test
    assert roc_auc_score(test.classes == 0, bdt.scores.test) > 0.75

    fits.clear()
    assert factory.OptimizeAllMethods(trials=9, resume=True) == found
    assert not fits
    loader.AddCut("x > -2")
    with pytest.warns(PytmvaWarning, match="BDT was tuned on other events"):
        factory.TrainAllMethods()
    assert bdt.tuning is None
    assert not found.items() <= bdt.model.options.items()
