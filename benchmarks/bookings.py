"""The bookings of TMVA's tutorials."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np
import uproot

import pytmva
from benchmarks.common import (
    Row,
    against_baselines,
    at_least,
    median_seconds,
    reference,
    run_root,
    setup_loader,
    speedup,
)
from pytmva.numerics.roc import RocCurve

DEFAULT_JOB = """
import json, sys, time
import ROOT

folder, setup, bookings = sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3])
ROOT.gROOT.SetBatch()
ROOT.TMVA.Tools.Instance()
began = time.perf_counter()
file, loader = ROOT.TFile.Open(f"{folder}/{setup['file']}"), ROOT.TMVA.DataLoader("dataset")
for variable in setup["variables"]:
    loader.AddVariable(variable)
loader.AddSignalTree(file[setup["signal"]])
loader.AddBackgroundTree(file[setup["background"]])
loader.SetBackgroundWeightExpression(setup["background_weight"])
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), setup["split"])
output = ROOT.TFile.Open("theirs.root", "RECREATE")
factory = ROOT.TMVA.Factory("job", output, sys.argv[4])
for title, booked in bookings.items():
    factory.BookMethod(loader, booked["method"], title, booked["options"])
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()
output.Close()
print(time.perf_counter() - began)
"""
FACTORY_OPTIONS = "Silent:!DrawProgressBar:AnalysisType=Classification"

OTHER_TASK = """
import json, sys
import ROOT

path, task, setup = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
file, loader = ROOT.TFile.Open(path), ROOT.TMVA.DataLoader("dataset")
for variable in setup["variables"]:
    loader.AddVariable(variable)
for name, tree in setup["trees"].items():
    loader.AddTree(file[tree], name)
if task == "Regression":
    loader.AddTarget("fvalue")
    loader.SetWeightExpression("var1", "Regression")
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), setup["split"])
output = ROOT.TFile.Open("theirs.root", "RECREATE")
factory = ROOT.TMVA.Factory("job", output, f"Silent:!DrawProgressBar:AnalysisType={task}")
for title, options in setup["bookings"].items():
    factory.BookMethod(loader, title.partition("_")[0], title, options)
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()
output.Close()
print("null")
"""
FOAM = "TailCut=0.001:VolFrac=0.0666:nActiveCells=500:nSampl=2000:nBin=5:Kernel=None:Compress=T"
PLANE = "Formula=(0)+(1)*x0+(2)*x1:ParRanges=(-100,100);(-100,100);(-100,100)"
GENETIC = "FitMethod=GA:Cycles=3:Trim=True:SaveBestGen=1"
OTHER_TASKS: dict[str, dict[str, Any]] = {
    "Regression": {
        "file": "tmva_reg_example.root",
        "variables": ["var1", "var2"],
        "trees": {"Regression": "TreeR"},
        "split": "nTrain_Regression=1000:SplitMode=Block:NormMode=NumEvents",
        "bookings": {
            "PDEFoam": f"{FOAM}:MultiTargetRegression=F:TargetSelection=Mpv:Nmin=10",
            "FDA_MC": f"{PLANE}:FitMethod=MC:SampleSize=100000:Sigma=0.1:VarTransform=D",
            "FDA_GA": f"{PLANE}:{GENETIC}:PopSize=100:Steps=30:VarTransform=Norm",
            "FDA_MT": f"{PLANE};(-10,10):FitMethod=MINUIT:PrintLevel=-1:FitStrategy=2:SetBatch",
        },
    },
    "Multiclass": {
        "file": "tmva_multiclass_example.root",
        "variables": ["var1", "var2", "var3", "var4"],
        "trees": {"Signal": "TreeS", "bg0": "TreeB0", "bg1": "TreeB1", "bg2": "TreeB2"},
        "split": "SplitMode=Block:NormMode=NumEvents",
        "bookings": {
            "PDEFoam": f"{FOAM}:Nmin=100",
            "FDA_GA": "Formula=(0)+(1)*x0+(2)*x1+(3)*x2+(4)*x3:ParRanges=(-1,1)"
            f"{';(-10,10)' * 4}:{GENETIC}:PopSize=300:Steps=20",
        },
    },
}


def all_bookings() -> dict[str, dict[str, Any]]:
    return json.loads((reference() / "bookings.json").read_text())


def default_bookings() -> dict[str, dict[str, Any]]:
    return {title: booked for title, booked in all_bookings().items() if booked["on_by_default"]}


def default_job() -> None:
    loader, factory = setup_loader("tutorial"), pytmva.Factory("job", "ours.root", FACTORY_OPTIONS)
    for title, booked in default_bookings().items():
        factory.BookMethod(loader, booked["method"], title, booked["options"])
    factory.TrainAllMethods()
    factory.TestAllMethods()
    factory.EvaluateAllMethods()


def other_task(task: str, titles: list[str]) -> Iterator[Row]:
    """Train here and in TMVA on the same events, and score the test events of its output file."""
    setup = OTHER_TASKS[task]
    setup = setup | {"bookings": {title: setup["bookings"][title] for title in titles}}
    path = reference() / "samples" / setup["file"]
    run_root(OTHER_TASK, path, task, json.dumps(setup))
    with uproot.open("theirs.root") as file:
        wanted = [*setup["variables"], *titles, "weight", "classID", "fvalue"]
        test = file["dataset/TestTree"].arrays(filter_name=wanted, library="np")

    loader = pytmva.DataLoader()
    loader.SetInputVariables(setup["variables"])
    for name, tree in setup["trees"].items():
        loader.AddTree(f"{path}:{tree}", name)
    if task == "Regression":
        loader.AddTarget("fvalue")
        loader.SetWeightExpression("var1", "Regression")
    loader.PrepareTrainingAndTestTree("", setup["split"])
    factory = pytmva.Factory("job", f"Silent:!ModelPersistence:AnalysisType={task}")
    booked = {
        title: factory.BookMethod(loader, title.partition("_")[0], title, options)
        for title, options in setup["bookings"].items()
    }
    factory.TrainAllMethods()

    for title, method in booked.items():
        ours = method.model.predict(np.column_stack([test[name] for name in setup["variables"]]))
        theirs = test[title].tolist()
        if task == "Regression":
            our, their = (_rms_error(np.ravel(outputs), test) for outputs in (ours, theirs))
            work, margin = f"{title}, regression: RMS error", f"margin {their - our:+.3f}"
            # Where both find the best parameters, they differ by the tolerance of TMVA's fitter.
            met = our <= their * 1.001
            yield Row(work, f"{our:.3f}", f"TMVA {their:.3f}", margin, "TMVA's, to 0.1%", met)
        else:
            our, their = (_mean_area(np.array(outputs), test) for outputs in (ours, theirs))
            yield at_least(f"{title}, multiclass: mean ROC area", our, f"TMVA {their:.4f}", their)


def _rms_error(outputs: Any, test: Any) -> float:
    return float(np.sqrt(np.average((outputs - test["fvalue"]) ** 2, weights=test["weight"])))


def _mean_area(outputs: Any, test: Any) -> float:
    curves = (RocCurve.of(x, test["classID"] == k, test["weight"]) for k, x in enumerate(outputs.T))
    return float(np.mean([curve.area() for curve in curves]))


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    yield from takewhile(lambda row: "`tutorial`" in row.work, against_baselines(all_bookings()))
    default_job()
    (ours,) = median_seconds(default_job)
    setup = json.loads((reference() / "setups.json").read_text())["tutorial"]
    arguments = json.dumps(setup), json.dumps(default_bookings()), FACTORY_OPTIONS
    theirs = run_root(DEFAULT_JOB, reference(), *arguments)  # it is slow, so only once
    yield speedup("The 14 default bookings in one Factory, one thread", ours, "TMVA", theirs, 5)
    for task, other in OTHER_TASKS.items():
        yield from other_task(task, list(other["bookings"]))
