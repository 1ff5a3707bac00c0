"""Trees against TMVA, on one thread, trained on 200k x 28 events from one file."""

from collections.abc import Iterator

import numpy as np
import uproot

import pytmva
from benchmarks.common import (
    Row,
    at_least,
    booking,
    median_seconds,
    run_root,
    speedup,
    toy,
    toy_with_truth,
    train,
)
from pytmva.numerics.roc import RocCurve

VARIABLES = [f"x{index}" for index in range(28)]

# TMVA needs minutes, so it runs once. Its time is the one that it reports for training alone.
TMVA = """
import json, re, sys
import ROOT

file, loader = ROOT.TFile.Open("events.root"), ROOT.TMVA.DataLoader("dataset")
for branch in file["Signal"].GetListOfBranches():
    loader.AddVariable(branch.GetName())
loader.AddSignalTree(file["Signal"])
loader.AddBackgroundTree(file["Background"])
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), sys.argv[2])
factory = ROOT.TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Classification")
factory.BookMethod(loader, "BDT", "BDT", sys.argv[1])
factory.TrainAllMethods()
text = open("dataset/weights/job_BDT.weights.xml").read()
print(float(re.search('"TrainingTime" value="([^"]+)"', text)[1]))
"""
SPLIT = "SplitMode=Block:nTrain_Signal=100000:nTrain_Background=100000"


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    x, y = toy(200_010)
    loader = pytmva.DataLoader()
    loader.SetInputVariables(VARIABLES)
    with uproot.recreate("events.root") as file:
        for name, members in ("Signal", y), ("Background", ~y):
            file.mktree(name, dict(zip(VARIABLES, x[members].T, strict=True)))
    loader.SetInputTrees("events.root:Signal", "events.root:Background")
    loader.PrepareTrainingAndTestTree("", SPLIT)
    # Each event counts for both classes by its true odds, which makes the tails far more precise.
    test, _, truth = toy_with_truth(2_000_000, seed=1)
    is_signal, weights = np.repeat([True, False], len(test)), np.concatenate([truth, 1 - truth])

    adaboost, bagging = booking("BDT")[1], booking("BDTB")[1]
    for name, options, target in [
        ("BDTG", booking("BDTG")[1], 20),
        ("BDT", adaboost, 20),
        ("BDTB", bagging, 20),
        ("BDT with 30 trees and nCuts=2000", f"{adaboost}:NTrees=30:nCuts=2000", 5),
        ("BDT with 10 trees and nCuts=-1", f"{adaboost}:NTrees=10:nCuts=-1", 5),
        ("BDTB with 30 trees and nCuts=2000", f"{bagging}:NTrees=30:nCuts=2000", 5),
        ("BDTB with 10 trees and nCuts=-1", f"{bagging}:NTrees=10:nCuts=-1", 5),
    ]:
        model = train(loader, "BDT", options).model
        (ours,) = median_seconds(lambda options=options: train(loader, "BDT", options))
        yield speedup(f"Train {name}", ours, "TMVA", run_root(TMVA, options, SPLIT), target)
        if name in ("BDT", "BDTG"):
            models = model, pytmva.load("dataset/weights/job_BDT.weights.xml")
            curves = [RocCurve.of(np.tile(m.predict(test), 2), is_signal, weights) for m in models]
            for level in 0.01, 0.001:
                kept, tmva = (curve.signal_efficiency_at(level) for curve in curves)
                work = f"{name}: signal kept at {level:.1%} background, of 2M events"
                yield at_least(work, kept, f"TMVA {tmva:.4f}", tmva)
