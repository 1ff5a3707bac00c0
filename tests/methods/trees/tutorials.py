"""The tree bookings of TMVA's regression and multiclass tutorials, in pytmva and in real TMVA."""

import json

import numpy as np

import pytmva

_BAGGED = "BoostType=Grad:Shrinkage=0.1:UseBaggedBoost:BaggedSampleFraction=0.5:nCuts=20"
# They split at random, which gives other samples here than in TMVA. Blocks give the same.
SETUPS = {
    "Regression": {
        "file": "tmva_reg_example.root",
        "trees": {"Regression": "TreeR"},
        "calls": [
            ("AddVariable", "var1"),
            ("AddVariable", "var2"),
            ("AddTarget", "fvalue"),
            ("SetWeightExpression", "var1", "Regression"),
        ],
        "split": "nTrain_Regression=1000:nTest_Regression=0:SplitMode=Block:NormMode=NumEvents",
        "bookings": {
            "BDT": "NTrees=100:MinNodeSize=1.0%:BoostType=AdaBoostR2:nCuts=20"
            ":SeparationType=RegressionVariance:PruneMethod=CostComplexity:PruneStrength=30",
            "BDTG": f"NTrees=2000:{_BAGGED}:MaxDepth=4",
        },
    },
    "Multiclass": {
        "file": "tmva_multiclass_example.root",
        "trees": {"Signal": "TreeS", "bg0": "TreeB0", "bg1": "TreeB1", "bg2": "TreeB2"},
        "calls": [("AddVariable", f"var{index}") for index in range(1, 5)],
        "split": "SplitMode=Block:NormMode=NumEvents",
        "bookings": {"BDTG": f"NTrees=1000:{_BAGGED}:MaxDepth=2"},
    },
}

_TMVA = """
import json, sys
import ROOT

for task, setup in json.loads(sys.argv[2]).items():
    file, loader = ROOT.TFile.Open(f"{sys.argv[1]}/{setup['file']}"), ROOT.TMVA.DataLoader(task)
    for name, tree in setup["trees"].items():
        loader.AddTree(file[tree], name)
    for method, *arguments in setup["calls"]:
        getattr(loader, method)(*arguments)
    loader.PrepareTrainingAndTestTree(ROOT.TCut(""), setup["split"])
    factory = ROOT.TMVA.Factory("tmva", f"Silent:!DrawProgressBar:AnalysisType={task}")
    for title, options in setup["bookings"].items():
        factory.BookMethod(loader, "BDT", title, options)
    factory.TrainAllMethods()
print("null")
"""


def train_in_tmva(run_root, reference):
    run_root(_TMVA, reference / "samples", json.dumps(SETUPS))


def compared(reference):
    """Yield what is measured, our test loss and TMVA's, after `train_in_tmva` in this folder."""
    for task, setup in SETUPS.items():
        loader = pytmva.DataLoader(task)
        for name, tree in setup["trees"].items():
            loader.AddTree(f"{reference / 'samples' / setup['file']}:{tree}", name)
        for method, *arguments in setup["calls"]:
            getattr(loader, method)(*arguments)
        loader.PrepareTrainingAndTestTree("", setup["split"])
        factory = pytmva.Factory("job", f"Silent:!ModelPersistence:AnalysisType={task}")
        booked = {t: factory.BookMethod(loader, "BDT", t, o) for t, o in setup["bookings"].items()}
        factory.TrainAllMethods()
        test = loader.dataset().test
        for title, method in booked.items():
            models = method.model, pytmva.load(f"{task}/weights/tmva_{title}.weights.xml")
            ours, theirs = (_losses(model.predict(test.values), test) for model in models)
            for name in ours:
                yield f"{task} tutorial, {title}: {name}", ours[name], theirs[name]


def _losses(outputs, test):
    def mean(values):
        return np.average(values, weights=test.weights)

    if outputs.ndim == 1:
        errors = outputs - test.targets[:, 0]
        return {"RMS error": np.sqrt(mean(errors**2)), "mean absolute error": mean(abs(errors))}
    return {
        "cross-entropy": mean(-np.log(outputs[np.arange(len(outputs)), test.classes])),
        "error rate": mean(outputs.argmax(axis=1) != test.classes),
    }
