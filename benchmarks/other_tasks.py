"""The bookings of TMVA's regression and multiclass tutorials, beside real TMVA on one split."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import uproot

import pytmva
from benchmarks.common import Row, Setup, run_root

_ADAM = "TrainingStrategy=Optimizer=ADAM,LearningRate=1e-3,TestRepetitions=1"
BOOKINGS = {
    "Regression": {
        "LD": "VarTransform=None",
        "KNN": "nkNN=20:ScaleFrac=0.8:SigmaFact=1.0:Kernel=Gaus:UseKernel=F:UseWeight=T:!Trim",
        "PDERS": "NormTree=T:VolumeRangeMode=Adaptive:KernelEstimator=Gauss:GaussSigma=0.3:"
        "NEventsMin=40:NEventsMax=60:VarTransform=None",
        "SVM": "Gamma=0.25:Tol=0.001:VarTransform=Norm",
        "MLP": "VarTransform=Norm:NeuronType=tanh:NCycles=20000:HiddenLayers=N+20:TestRate=6:"
        "TrainingMethod=BFGS:Sampling=0.3:SamplingEpoch=0.8:ConvergenceImprove=1e-6:"
        "ConvergenceTests=15:!UseRegulator",
        "DL": "ErrorStrategy=SUMOFSQUARES:VarTransform=G:WeightInitialization=XAVIERUNIFORM:"
        f"Architecture=CPU:Layout=TANH|50,TANH|50,TANH|50,LINEAR:{_ADAM},Momentum=0.3,"
        "ConvergenceSteps=20,BatchSize=50,WeightDecay=0.0,Regularization=None",
    },
    "Multiclass": {
        "MLP": "NeuronType=tanh:NCycles=1000:HiddenLayers=N+5,5:TestRate=5:EstimatorType=MSE",
        "DL": "ErrorStrategy=CROSSENTROPY:VarTransform=N:WeightInitialization=XAVIERUNIFORM:"
        f"Architecture=CPU:Layout=TANH|100,TANH|50,TANH|10,LINEAR:{_ADAM},ConvergenceSteps=10,"
        "BatchSize=100,MaxEpochs=20",
    },
}
ROUNDING = 1e-4
"""LD and KNN are the same function in both programs, up to this share of the error."""

_TMVA = """
import json, os, sys, time
import numpy as np
import ROOT
from ROOT import TMVA

folder, task, kind, options = sys.argv[1:]
os.chdir(folder)
events = np.load("events.npz")
loader = TMVA.DataLoader("dataset")
for j in range(events["Training"].shape[1] - 2):
    loader.AddVariable(f"x{j}", "F")
if task == "Regression":
    loader.AddTarget("truth")
for name, sample in ("Training", TMVA.Types.kTraining), ("Test", TMVA.Types.kTesting):
    for i, (*x, truth, weight) in enumerate(events[name].tolist()):
        row, label = ([*x, truth], task) if task == "Regression" else (x, f"c{truth:.0f}")
        if kind == "SVM":  # it crashes unless it can count these two classes
            label = ("Signal", "Background")[i % 2]
        loader.AddEvent(label, sample, ROOT.std.vector("double")(row), weight)
loader.PrepareTrainingAndTestTree("", "NormMode=NumEvents")
output = ROOT.TFile("out.root", "RECREATE")
factory = TMVA.Factory("job", output, f"Silent:!DrawProgressBar:AnalysisType={task}")
factory.BookMethod(loader, kind, kind, options)
factory.TrainAllMethods()
method = factory.GetMethod("dataset", kind)
factory.TestAllMethods()
data, outputs = method.Data(), []
data.SetCurrentType(TMVA.Types.kTesting)
results = data.GetResults(kind, TMVA.Types.kTesting, method.GetAnalysisType())
for i, values in enumerate(results.GetValueVector()):
    event = data.GetEvent(i)
    truth = event.GetTarget(0) if task == "Regression" else event.GetClass()
    outputs.append([*values, truth, event.GetWeight()])
print("\\n" + json.dumps([outputs, method.GetTrainTime()]), flush=True)
os._exit(0)
"""


class Result(NamedTuple):
    error: float
    """The weighted RMS deviation, or 1 minus the mean one-against-rest ROC area."""
    seconds: float


def samples(task: str) -> dict[str, Any]:
    """Return the tutorial's events as rows of the variables, the target or class, and a weight."""
    setup, random, halves = Setup.of_tutorial(task), np.random.default_rng(0), []
    names = [*setup.variables, *setup.targets, *setup.weights.values()]
    with uproot.open(setup.file) as file:
        classes = [[file[t][n].array(library="np") for n in names] for t in setup.trees.values()]
    if task == "Regression":
        table = random.permutation(np.column_stack(classes[0]))
        return {"Training": table[:1000], "Test": table[1000:]}
    for number, columns in enumerate(classes):
        table = np.column_stack(np.broadcast_arrays(*columns, number, 1))
        halves.append(np.array_split(random.permutation(table), 2))
    training, test = map(np.concatenate, zip(*halves, strict=True))
    return {"Training": training, "Test": test}


def error(task: str, outputs: Any, truth: Any, weights: Any) -> float:
    if task == "Regression":
        return float(np.average(np.square(outputs.ravel() - truth), weights=weights) ** 0.5)
    from sklearn.metrics import roc_auc_score

    return 1 - float(np.mean([roc_auc_score(truth == k, own) for k, own in enumerate(outputs.T)]))


def with_tmva(task: str, kind: str, options: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "events.npz", **samples(task))
        outputs, seconds = run_root(_TMVA, folder, task, kind, options)
    table = np.array(outputs)
    return Result(error(task, table[:, :-2], *table[:, -2:].T), seconds)


def with_pytmva(task: str, kind: str, options: str) -> Result:
    events, loader = samples(task), pytmva.DataLoader()
    names = [f"x{j}" for j in range(events["Test"].shape[1] - 2)]
    loader.SetInputVariables(names)
    if task == "Regression":
        loader.AddTarget("truth")
    for sample, table in events.items():
        classes = table[:, -2] * (task == "Multiclass")
        for number in np.unique(classes):
            tree = dict(zip([*names, "truth", "w"], table[classes == number].T, strict=True))
            loader.AddTree(tree, f"c{number:.0f}", treetype=sample)
    loader.SetWeightExpression("w")
    loader.PrepareTrainingAndTestTree("", "NormMode=NumEvents")
    factory = pytmva.Factory("job", f"Silent:!ModelPersistence:AnalysisType={task}")
    booked = factory.BookMethod(loader, kind, kind, options)
    began = time.perf_counter()
    factory.TrainAllMethods()
    seconds, test = time.perf_counter() - began, events["Test"]
    return Result(error(task, booked.model.predict(test[:, :-2]), *test[:, -2:].T), seconds)


def rows() -> Iterator[Row]:
    for task, bookings in BOOKINGS.items():
        measure = "RMS deviation" if task == "Regression" else "1 - mean ROC area"
        for kind, options in bookings.items():
            with_pytmva(task, kind, options)  # to load the compiled code
            ours, tmva = with_pytmva(task, kind, options), with_tmva(task, kind, options)
            yield Row(
                f"{task} tutorial, {kind}: {measure}",
                f"{ours.error:.4g} in {ours.seconds:.2g} s",
                f"TMVA {tmva.error:.4g} in {tmva.seconds:.2g} s",
                f"{tmva.error / ours.error:.3f}x",
                "1x",
                ours.error <= tmva.error * (1 + ROUNDING),
            )
