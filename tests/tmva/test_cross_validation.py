import json
from array import array
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import uproot
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import pytmva
from pytmva import TMVA, CrossValidation, DataLoader, PytmvaError, PytmvaWarning, Reader, Types
from tests.choosing import SPLIT, TASKS, class_names, loader_for, tree

SMALL = "BoostType=Grad:NTrees=10:MaxDepth=2"
MEMORISING = "BoostType=Grad:NTrees=30:MaxDepth=12:MinNodeSize=0.1:Shrinkage=1:L2Regularisation=0"


def evaluated(loader, options="", booking=SMALL, output=None, kind="BDT", **keywords):
    cv = CrossValidation("job", loader, output, f"Silent:{options}", **keywords)
    result = cv.BookMethod(kind, kind, booking)
    cv.Evaluate()
    return cv, result


@pytest.mark.parametrize("task", TASKS)
def test_the_weight_file_gives_each_event_its_score_from_the_unseen_fold(task):
    loader = loader_for(task, "ValidationFraction=0.2")
    _, result = evaluated(loader, "NumFolds=3", output="out.root", SplitExpr=SPLIT)
    data, model = loader.dataset().data, pytmva.load(result.GetWeightFileName())
    (events,) = data.training.spectators
    assert (result.fold_numbers == events % 3).all()
    assert (
        model.predict(data.training.values, spectators={"event": events}) == result.scores
    ).all()
    held = model.predict(data.validation.values, spectators=data.validation.spectators)
    assert (held == result.trained.scores.validation).all()
    assert [path.name for path in Path("dataset/weights").glob("*.npz")] == ["job_BDT.weights.npz"]
    assert {"NumFolds": 3, "SplitExpr": SPLIT, "NTrees": 10}.items() <= model.options.items()
    assert "Pooled" in Path("dataset/job.html").read_text("utf-8")
    with uproot.open("out.root") as file:
        assert (file["dataset/TestTree"]["fold"].array(library="np") == events % 3).all()


@pytest.mark.parametrize("task", TASKS)
def test_a_folds_own_events_never_reach_its_model(task):
    def spoilt(columns):
        own = columns["event"] % 3 == 1
        return columns | {k: np.where(own, columns[k] * 0.9, columns[k]) for k in "xytw"}

    models = []
    for change in (lambda columns: columns), spoilt:
        loader = loader_for(task, "ValidationFraction=0.3", change=change)
        stopping = f"{SMALL}:EarlyStopping:Shrinkage=1:VarTransform=G"
        _, result = evaluated(loader, "NumFolds=3:!Report", stopping, SplitExpr=SPLIT)
        models.append([result.trained.fold(n).model.predict(tree(0, seed=5)) for n in range(3)])
    assert [np.array_equal(*pair) for pair in zip(*models, strict=True)] == [False, True, False]


@pytest.mark.parametrize("options", ["", f"NumFolds=3:OutputEnsembling=Avg:SplitExpr={SPLIT}"])
def test_a_model_that_learns_noise_by_heart_shows_no_skill_anywhere(options):
    rng = np.random.default_rng(0)
    loader = loader_for(change=lambda c: c | {k: rng.normal(size=300) for k in "xy"})
    cv, result = evaluated(loader, options, MEMORISING, "out.root")
    assert result.pooled.training.roc_area > 0.99
    assert result.pooled.test.roc_area == pytest.approx(0.5, abs=0.07)
    assert all(abs(each.value) < 0.08 for each in cv.report().importance("BDT").values())
    with uproot.open("out.root") as file:
        for name in "TrainTree", "TestTree":
            written = file["dataset"][name]["BDT"].array(library="np")
            assert (written == np.float32(result.scores)).all()
    assert abs(result.model.probability(tree(0)) - 0.5).max() < 0.15

    each = [result.trained.fold(n).model.predict(tree(0)) for n in range(cv.GetNumFolds())]
    assert result.model.predict(tree(0)) == pytest.approx(np.mean(each, axis=0))


def test_test_events_change_nothing_and_get_a_figure_of_their_own(capsys):
    (_, one), (_, other) = (evaluated(loader_for(test_seed=seed)) for seed in (1, 2))
    assert (one.scores == other.scores).all()
    assert (one.model.probability(tree(0)) == other.model.probability(tree(0))).all()
    test = loader_for(test_seed=1).dataset().test
    area = roc_auc_score(
        test.classes == 0, one.model.predict(test.values), sample_weight=test.weights
    )
    assert one.trained.test_merit.value == pytest.approx(area)
    one.Print()
    assert "test sample, of 600, is in no fold" in capsys.readouterr().out


def test_the_figures_of_each_fold_are_those_of_its_events():
    loader = loader_for()
    cv, result = evaluated(loader, "NumFolds=4:SplitType=Random")
    sample = loader.dataset().data.training
    areas = [
        roc_auc_score(sample.classes[r] == 0, result.scores[r], sample_weight=sample.weights[r])
        for r in (result.fold_numbers == fold for fold in range(4))
    ]
    (listed,) = cv.GetResults()
    assert listed.GetROCValues() == pytest.approx(dict(enumerate(areas)))
    assert listed.GetROCAverage() == pytest.approx(np.mean(areas))
    assert listed.GetROCStandardDeviation() == pytest.approx(np.std(areas, ddof=1))
    assert listed.GetAvgROCCurve(2001).area() == pytest.approx(np.mean(areas), abs=1e-3)
    for sample, calls in ("test", "GetEff"), ("training", "GetTrainEff"):
        for level in 1, 10, 30:
            curves = (getattr(each, sample).roc for each in result.folds)
            wanted = [curve.signal_efficiency_at(level / 100) for curve in curves]
            assert getattr(listed, f"{calls}{level:02}Values")() == wanted
    assert listed.GetSepValues() == [each.test.separation for each in result.folds]
    assert listed.GetSigValues() == [each.test.significance for each in result.folds]
    assert cv.GetFactory().GetROCIntegral(loader, "BDT") == result.pooled.test.roc_area
    assert len(listed.Draw(ax=Figure().subplots()).lines) == 4
    assert len(listed.DrawAvgROCCurve(True, "Mean", ax=Figure().subplots()).lines) == 5


def test_roc_figures_are_of_one_class_in_a_multiclass_job_and_refused_in_a_regression():
    _, result = evaluated(loader_for("Multiclass"), "NumFolds=2:!Report")
    assert result.GetROCValues("C")[1] == result.folds[1].test["C"].roc_area
    _, result = evaluated(loader_for("Regression"), "NumFolds=2:!Report")
    with pytest.raises(PytmvaError, match="BDT is for regression"):
        result.GetROCAverage()


@pytest.mark.parametrize("opened", [nullcontext, uproot.recreate])
def test_each_fold_can_have_an_output_file(opened):
    Path("out").mkdir()
    with opened("out/all.root") as output:
        _, result = evaluated(loader_for(), "NumFolds=2:FoldFileOutput:!Report", output=output)
    for fold in 0, 1:
        with uproot.open(f"out/BDT_fold{fold + 1}.root") as file:
            written = file["dataset/TestTree"][f"BDT_fold{fold + 1}"].array(library="np")
            assert (written == np.float32(result.scores[result.fold_numbers == fold])).all()


def test_the_folds_can_be_set_anew():
    cv, result = evaluated(loader_for(), "!Report")
    assert len(result.folds) == cv.GetNumFolds() == 5
    cv.SetNumFolds(3)
    cv.SetSplitExpr(split := "[event]%3 == 0 ? 2 : [event]%3 - 1")
    with pytest.raises(PytmvaError, match="no results yet"):
        cv.GetResults()
    cv.Evaluate()
    (events,) = cv.GetDataLoader().dataset().data.training.spectators
    assert cv.GetSplitExpr() == split
    assert (result.fold_numbers == (events + 2) % 3).all()


def test_one_methods_failure_leaves_the_others_results():
    cv = CrossValidation("job", loader_for(), "Silent")
    cv.BookMethod("KNN", "Greedy", "nkNN=590")
    fisher = cv.BookMethod("Fisher", "Fisher")
    with pytest.warns(PytmvaWarning, match="left out: Greedy"):  # noqa: SIM117
        with pytest.raises(PytmvaError, match="failed for Greedy: nkNN=590"):
            cv.Evaluate()
    assert fisher.GetROCAverage() > 0.8
    assert Path("dataset/job.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("NumFolds=1", "at least 2"),
        ("NumFold=3", "Did you mean 'NumFolds'"),
        (f"SplitType=Random:SplitExpr={SPLIT}", "cannot go with SplitType=Random"),
        ("FoldFileOutput", "needs an output file"),
        ("NumFolds=400", "no training events in fold"),
    ],
)
def test_unfit_options_are_refused(options, message):
    with pytest.raises(PytmvaError, match=message):
        evaluated(loader_for(), options)


TUTORIAL = """
TMVA.Tools.Instance()
loader = TMVA.DataLoader("datasetcv")
loader.AddVariable("x", "F")
loader.AddVariable("y", "F")
loader.AddSpectator("eventID", "I")
loader.AddSignalTree(signal, 1.0)
loader.AddBackgroundTree(background, 1.0)
loader.PrepareTrainingAndTestTree(
    "", "", "nTest_Signal=1:nTest_Background=1:SplitMode=Block:NormMode=NumEvents:!V"
)
options = "!V:ModelPersistence:AnalysisType=Classification:SplitType=Deterministic:NumFolds=3"
cv = TMVA.CrossValidation(
    "job", loader, output, options + ":SplitExpr=int(fabs([eventID]))%int([NumFolds])"
)
cv.BookMethod("Fisher", "Fisher", "!H:!V:Fisher:VarTransform=None")
cv.Evaluate()
"""


def test_real_tmva_folds_the_same_events_and_finds_the_same_figures(run_root):
    with uproot.recreate("in.root") as file:
        for number, name in enumerate(class_names("Classification")):
            columns = tree(number)
            file.mktree(name, {k: columns[k] for k in "xy"} | {"eventID": np.int32(range(300))})
    printed = run_root(
        "import ROOT\nfrom ROOT import TMVA\nfile = ROOT.TFile('in.root')\n"
        "signal, background = file.Get('Signal'), file.Get('Background')\n"
        f"output = ROOT.TFile('theirs.root', 'RECREATE'){TUTORIAL}output.Close()\n"
        "print('AREAS', [cv.GetResults()[0].GetROCValues()[fold] for fold in range(3)])"
    )
    theirs = json.loads(printed.partition("AREAS")[2].splitlines()[0])

    script = {"signal": "in.root:Signal", "background": "in.root:Background", "output": "ours.root"}
    exec(TUTORIAL, {"TMVA": TMVA}, script)  # noqa: S102
    cv = script["cv"]
    assert cv.GetMethods()[0].GetValue("MethodName") == Types.kFisher
    # TMVA's integral is not exact: it may be off by half the step that one of 100 events makes.
    assert list(cv.GetResults()[0].GetROCValues().values()) == pytest.approx(theirs, abs=0.005)
    for name in "TrainTree", "TestTree":
        trees = (uproot.open(f"{who}.root")["datasetcv"][name] for who in ("ours", "theirs"))
        our, their = (each.arrays(["x", "Fisher"], library="np") for each in trees)
        wanted = their["Fisher"][their["x"].argsort()]
        assert our["Fisher"][our["x"].argsort()] == pytest.approx(wanted, abs=1e-4)

    reader, x, y, event = Reader(), array("f", [0]), array("f", [0]), array("i", [0])
    reader.AddVariable("x", x)
    reader.AddVariable("y", y)
    reader.AddSpectator("eventID", event)
    reader.BookMVA("Fisher", "datasetcv/weights/job_Fisher.weights.xml")
    sample = script["loader"].dataset().data.training
    for row in range(6):
        (x[0], y[0]), event[0] = sample.values[row], sample.spectators[0][row]
        assert reader.EvaluateMVA("Fisher") == cv.GetResults()[0].scores[row]


def test_tmvas_regression_tutorial_runs(reference):
    loader = DataLoader("datasetcvreg")
    loader.AddVariable("var1", "Variable 1", "units", "F")
    loader.AddVariable("var2", "Variable 2", "units", "F")
    loader.AddTarget("fvalue")
    loader.AddRegressionTree(f"{reference}/samples/tmva_reg_example.root:TreeR", 1.0)
    loader.PrepareTrainingAndTestTree("", "nTest_Regression=1:SplitMode=Block:NormMode=NumEvents")
    options = "!V:!Silent:ModelPersistence:!FoldFileOutput:AnalysisType=Regression:NumFolds=2"
    cv = CrossValidation("job", loader, "out.root", f"{options}:SplitExpr=")
    booking = "NTrees=500:BoostType=Grad:Shrinkage=0.1:UseBaggedBoost:BaggedSampleFraction=0.5"
    result = cv.BookMethod(Types.kBDT, "BDTG", f"!H:!V:{booking}:nCuts=20:MaxDepth=3")
    cv.Evaluate()
    found = result.pooled.test["fvalue"]
    assert found.rms_error.value < 0.05 * found.target_rms


def test_the_report_shows_only_the_loaders_spectators():
    cv, _ = evaluated(loader_for(), "NumFolds=2", "", kind="Fisher")
    assert [label for _, label, _ in cv.report().sculpted] == ["event"]
