"""The bookings of TMVA's tutorials."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np
import uproot

import pytmva
from benchmarks.common import (
    Row,
    Setup,
    against_baselines,
    all_bookings,
    at_least,
    median_seconds,
    setup_loader,
    speedup,
)
from pytmva.numerics.roc import RocCurve

TMVA_JOB = """
options, bookings = arguments
ROOT.TMVA.Tools.Instance()
began, loader = time.perf_counter(), new_loader()
output = ROOT.TFile.Open("theirs.root", "RECREATE")
factory = ROOT.TMVA.Factory("job", output, options)
for title, booked in bookings.items():
    factory.BookMethod(loader, booked["method"], title, booked["options"])
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()
output.Close()
print(time.perf_counter() - began)
"""
FACTORY_OPTIONS = "Silent:!DrawProgressBar:AnalysisType=Classification"

FOAM = "TailCut=0.001:VolFrac=0.0666:nActiveCells=500:nSampl=2000:nBin=5:Kernel=None:Compress=T"
PLANE = "Formula=(0)+(1)*x0+(2)*x1:ParRanges=(-100,100);(-100,100);(-100,100)"
GENETIC = "FitMethod=GA:Cycles=3:Trim=True:SaveBestGen=1"
OTHER_BOOKINGS = {
    "Regression": {
        "PDEFoam": f"{FOAM}:MultiTargetRegression=F:TargetSelection=Mpv:Nmin=10",
        "FDA_MC": f"{PLANE}:FitMethod=MC:SampleSize=100000:Sigma=0.1:VarTransform=D",
        "FDA_GA": f"{PLANE}:{GENETIC}:PopSize=100:Steps=30:VarTransform=Norm",
        "FDA_MT": f"{PLANE};(-10,10):FitMethod=MINUIT:PrintLevel=-1:FitStrategy=2:SetBatch",
    },
    "Multiclass": {
        "PDEFoam": f"{FOAM}:Nmin=100",
        "FDA_GA": "Formula=(0)+(1)*x0+(2)*x1+(3)*x2+(4)*x3:ParRanges=(-1,1)"
        f"{';(-10,10)' * 4}:{GENETIC}:PopSize=300:Steps=20",
    },
}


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
    setup = Setup.of_tutorial(task)
    bookings = {
        title: {"method": title.partition("_")[0], "options": OTHER_BOOKINGS[task][title]}
        for title in titles
    }
    setup.run_tmva(TMVA_JOB, f"Silent:!DrawProgressBar:AnalysisType={task}", bookings)
    with uproot.open("theirs.root") as file:
        wanted = [*setup.variables, *setup.targets, *titles, "weight", "classID"]
        test = file["dataset/TestTree"].arrays(filter_name=wanted, library="np")

    loader = setup.loader()
    factory = pytmva.Factory("job", f"Silent:!ModelPersistence:AnalysisType={task}")
    booked = {
        title: factory.BookMethod(loader, each["method"], title, each["options"])
        for title, each in bookings.items()
    }
    factory.TrainAllMethods()

    for title, method in booked.items():
        ours = method.model.predict(np.column_stack([test[name] for name in setup.variables]))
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
    # It is slow, so it runs once.
    theirs = Setup.named("tutorial").run_tmva(TMVA_JOB, FACTORY_OPTIONS, default_bookings())
    yield speedup("The 14 default bookings in one Factory, one thread", ours, "TMVA", theirs, 5)
    for task, bookings in OTHER_BOOKINGS.items():
        yield from other_task(task, list(bookings))
