"""Testing and evaluating a million events against TMVA, on one thread, with every output."""

import time
from collections.abc import Iterator
from statistics import median

import pytmva
from benchmarks.common import Row, Setup, booking, speedup

VARIABLES = 7
SPLIT = "SplitMode=Block:nTrain_Signal=5000:nTrain_Background=5000"
OPTIONS = "Silent:!DrawProgressBar:AnalysisType=Classification"

# TMVA needs over a minute, so it runs once.
TMVA = """
loader, (factory_options, options) = new_loader(), arguments
output = ROOT.TFile.Open("tmva.root", "RECREATE")
factory = ROOT.TMVA.Factory("job", output, factory_options)
factory.BookMethod(loader, "BDT", "BDT", options)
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
    setup = Setup.of_toy(1_010_000, VARIABLES, SPLIT)
    loader, options = setup.loader(), booking("BDT")[1]
    ours = median(_our_seconds(loader, options) for _ in range(3))
    work = f"Test and evaluate the BDT on 1M x {VARIABLES} events, with file and report"
    yield speedup(work, ours, "TMVA", setup.run_tmva(TMVA, OPTIONS, options), 5)
