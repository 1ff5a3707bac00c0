"""Cuts against TMVA, on one thread."""

import json
from collections.abc import Iterator

import pytmva
from benchmarks.common import (
    Row,
    against_baselines,
    at_least,
    booking,
    median_seconds,
    reference,
    run_root,
    setup_loader,
    speedup,
    train,
)

# TMVA's time is the one that it reports for training alone.
TMVA = """
import json, re, sys
import ROOT

folder, setup, options = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3]
file, loader = ROOT.TFile.Open(f"{folder}/{setup['file']}"), ROOT.TMVA.DataLoader("dataset")
for variable in setup["variables"]:
    loader.AddVariable(variable)
loader.AddSignalTree(file[setup["signal"]])
loader.AddBackgroundTree(file[setup["background"]])
loader.SetBackgroundWeightExpression(setup.get("background_weight", ""))
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), setup["split"])
factory = ROOT.TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Classification")
factory.BookMethod(loader, "Cuts", "Cuts", options)
factory.TrainAllMethods()
text = open("dataset/weights/job_Cuts.weights.xml").read()
print(float(re.search('"TrainingTime" value="([^"]+)"', text)[1]))
"""


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    area = train(setup_loader("higgs7"), "Cuts").GetROCIntegral()
    yield at_least("Cuts with no options on `higgs7`", area, "TMVA's best 0.6540", 0.654)
    yield from against_baselines(["Cuts", "CutsD", "CutsPCA", "CutsGA", "CutsSA"])

    options = booking("CutsGA")[1]
    for name, setup in json.loads((reference() / "setups.json").read_text()).items():
        loader = setup_loader(name)
        (ours,) = median_seconds(lambda loader=loader: train(loader, "Cuts", options))
        tmva = run_root(TMVA, reference(), json.dumps(setup), options)
        yield speedup(f"Train CutsGA on `{name}`", ours, "TMVA", tmva, 20)
