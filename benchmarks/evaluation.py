"""Testing and evaluating a million events against TMVA, on one thread, with every output."""

import time
from collections.abc import Iterator
from statistics import median

import uproot

import pytmva
from benchmarks.common import Row, booking, run_root, speedup, toy

VARIABLES = [f"x{index}" for index in range(7)]
SPLIT = "SplitMode=Block:nTrain_Signal=5000:nTrain_Background=5000"
OPTIONS = "Silent:!DrawProgressBar:AnalysisType=Classification"

# TMVA needs over a minute, so it runs once.
TMVA = """
import sys, time
import ROOT

file, loader = ROOT.TFile.Open("events.root"), ROOT.TMVA.DataLoader("tmva")
for branch in file["Signal"].GetListOfBranches():
    loader.AddVariable(branch.GetName())
loader.AddSignalTree(file["Signal"])
loader.AddBackgroundTree(file["Background"])
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), sys.argv[1])
output = ROOT.TFile.Open("tmva.root", "RECREATE")
factory = ROOT.TMVA.Factory("job", output, sys.argv[2])
factory.BookMethod(loader, "BDT", "BDT", sys.argv[3])
factory.TrainAllMethods()
began = time.perf_counter()
factory.TestAllMethods()
factory.EvaluateAllMethods()
output.Close()
print(time.perf_counter() - began)
"""


def _our_seconds(loader: pytmva.DataLoader, options: str) -> float:
    factory = pytmva.Factory("job", "ours.root", OPTIONS)
    factory.BookMethod(loader, "BDT", "BDT", options)
    factory.TrainAllMethods()
    began = time.perf_counter()
    factory.TestAllMethods()
    factory.EvaluateAllMethods()
    return time.perf_counter() - began


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    x, y = toy(1_010_000, len(VARIABLES))
    with uproot.recreate("events.root") as file:
        for name, members in ("Signal", y), ("Background", ~y):
            file.mktree(name, dict(zip(VARIABLES, x[members].T, strict=True)))
    loader = pytmva.DataLoader("ours")
    loader.SetInputVariables(VARIABLES)
    loader.SetInputTrees("events.root:Signal", "events.root:Background")
    loader.PrepareTrainingAndTestTree("", SPLIT)

    options = booking("BDT")[1]
    ours = median(_our_seconds(loader, options) for _ in range(3))
    work = f"Test and evaluate the BDT on 1M x {len(VARIABLES)} events, with file and report"
    yield speedup(work, ours, "TMVA", run_root(TMVA, SPLIT, OPTIONS, options), 5)
