"""Cross-validation and tuning."""

import time
from collections.abc import Iterator

import pytmva
from benchmarks.common import (
    Row,
    Setup,
    at_least,
    booking,
    median_seconds,
    setup_loader,
    speedup,
)

FOLDS = "Silent:AnalysisType=Classification:NumFolds=3"
TMVA = """
loader, (folds, options) = new_loader(), arguments
cv = ROOT.TMVA.CrossValidation("job", loader, folds)
cv.BookMethod("BDT", "BDT", options)
began = time.perf_counter()
cv.Evaluate()
print("\\n" + json.dumps([time.perf_counter() - began, cv.GetResults()[0].GetROCAverage()]))
"""


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    options, areas = booking("BDTG")[1], []

    def cross_validate() -> None:
        cv = pytmva.CrossValidation("job", setup_loader("higgs7"), FOLDS, Report=False)
        result = cv.BookMethod("BDT", "BDT", options)
        cv.Evaluate()
        areas.append(result.GetROCAverage())

    (ours,) = median_seconds(cross_validate)
    theirs, area = Setup.named("higgs7").run_tmva(TMVA, FOLDS, options)
    yield speedup("BDTG in 3 folds of `higgs7`, 1 thread", ours, "TMVA", theirs, 5)
    yield at_least("Mean ROC area of those folds", areas[0], f"TMVA {area:.4f}", area - 0.003)

    for what, defaults in ("TMVA's defaults", "TMVA"), ("no options", "pytmva"):
        loader = setup_loader("higgs7")
        factory = pytmva.Factory("job", "Silent:!ModelPersistence", Defaults=defaults)
        factory.BookMethod(loader, "BDT", "Tuned")
        began = time.perf_counter()
        factory.OptimizeAllMethods(trials=16)
        seconds = time.perf_counter() - began
        factory.BookMethod(loader, "BDT", "Untuned")
        factory.TrainAllMethods()
        tuned, untuned = (factory.GetROCIntegral(title) for title in ("Tuned", "Untuned"))
        work = f"BDT with {what} on `higgs7`, after 16 trials in {seconds:.0f} s"
        yield at_least(work, tuned, f"untuned {untuned:.4f}", untuned - 0.002)
