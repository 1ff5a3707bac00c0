"""The same DataLoader calls, given to pytmva and to real TMVA."""

import json

import numpy as np
import uproot

from pytmva import DataLoader

BOTH = [["AddSignalTree", "sig", 2.0], ["AddBackgroundTree", "bkg", 0.5]]
WEIGHTED = [*BOTH, ["SetBackgroundWeightExpression", "w"]]
TYPED = [
    ["AddSignalTree", "sig", 1.0, "Training"],
    ["AddSignalTree", "extra", 3.0, "Test"],
    ["AddTree", "bkg", "Background", 1.0, "cut:Entry$%3", "Training"],
    ["AddTree", "bkg", "Background", 1.0, "cut:Entry$%3==0", "Test"],
]
COUNTS = [
    "",
    "nTrain_Signal=30:nTest_Background=160",
    "nTrain_Signal=20:nTest_Signal=31:nTrain_Background=40:nTest_Background=50",
    "TrainTestSplit_Signal=0.29:TrainTestSplit_Background=0.45",
    "nTrain_Signal=33:nTest_Signal=41:nTrain_Background=77:ScaleWithPreselEff",
]


def prepare(*arguments):
    return ["PrepareTrainingAndTestTree", *arguments]


CASES = [
    *(
        [*WEIGHTED, prepare("cut:x%10!=0", f"SplitMode={mode}:{counts}")]
        for mode in ("Block", "Alternate", "Random")
        for counts in COUNTS
    ),
    *([*WEIGHTED, prepare("cut:", f"SplitMode=Block:NormMode={n}")] for n in ("None", "NumEvents")),
    [*BOTH, prepare("cut:x>30", "cut:w>1", "SplitMode=Alternate:MixMode=Block")],
    [*BOTH, prepare("cut:", 10, 20, 30, 40, "SplitMode=Block:MixMode=Alternate")],
    [*BOTH, ["AddCut", "cut:x>9"], ["AddCut", "cut:w<2", "Signal"], prepare("cut:", "block")],
    [*reversed(BOTH), ["SetWeightExpression", "w"], prepare("cut:", "SplitMode=Block")],
    [["SetBackgroundWeightExpression", "w"], *BOTH, prepare("cut:", "SplitMode=Block")],
    [*BOTH, ["AddSignalTree", "extra", 7.0], prepare("cut:", "SplitMode=Alternate")],
    [*BOTH, ["AddTree", "extra", "Third"], prepare("cut:", "SplitMode=Block:nTrain_Third=5")],
    [["SetInputTrees", "bkg", "cut:w>1", "cut:w<=1"], prepare("cut:", "SplitMode=Block")],
    *(
        [*BOTH, prepare("cut:x%1000<100", f"Block:TrainTestSplit_Signal={fraction}")]
        for fraction in (0.29, 0.53, 0.7)
    ),
    [*TYPED, prepare("cut:", "SplitMode=Block")],
    [*TYPED, prepare("cut:", "SplitMode=Block:nTrain_Signal=12:nTest_Background=9")],
]

SCRIPT = """
import json
import ROOT

file = ROOT.TFile("input.root")

def convert(value):
    if value in ("sig", "bkg", "extra"):
        return file[value]
    return ROOT.TCut(value[4:]) if str(value).startswith("cut:") else value

with ROOT.TFile("tmva.root", "RECREATE") as output:
    for index, calls in enumerate(json.load(open("cases.json"))):
        loader = ROOT.TMVA.DataLoader(f"case{index}")
        loader.AddVariable("x")
        for name, *arguments in calls:
            getattr(loader, name)(*map(convert, arguments))
        kind = "Multiclass" if "Third" in str(calls) else "Classification"
        factory = ROOT.TMVA.Factory("job", output, f"Silent:!DrawProgressBar:AnalysisType={kind}")
        factory.BookMethod(loader, ROOT.TMVA.Types.kBDT, "BDT", "NTrees=2:BoostType=Grad")
        factory.TrainAllMethods()
        factory.TestAllMethods()
        factory.EvaluateAllMethods()
"""


def convert(value):
    if value in ("sig", "bkg", "extra"):
        return f"input.root:{value}"
    return value.removeprefix("cut:") if isinstance(value, str) else value


def test_samples_are_those_of_tmva(run_root, tmp_path, recwarn):
    random = np.random.default_rng(0)
    with uproot.recreate("input.root") as file:
        for start, (name, count) in enumerate({"sig": 111, "bkg": 250, "extra": 37}.items()):
            tree = file.mktree(name, {"x": "int32", "w": "float64"})
            tree.extend({"x": np.arange(count) + 1000 * start, "w": random.uniform(0.1, 3, count)})
    (tmp_path / "cases.json").write_text(json.dumps(CASES))
    run_root(SCRIPT)

    with uproot.open("tmva.root") as file:
        for index, calls in enumerate(CASES):
            loader = DataLoader()
            loader.AddVariable("x")
            for name, *arguments in calls:
                getattr(loader, name)(*map(convert, arguments))
            dataset = loader.dataset()
            for name, ours in {
                "TrainTree": dataset.data.training,
                "TestTree": dataset.test,
            }.items():
                theirs = file[f"case{index}/{name}"].arrays(
                    ["classID", "x", "weight"], library="np"
                )
                where = f"{name} of {calls}"
                counts = np.bincount(theirs["classID"])
                assert np.bincount(ours.classes).tolist() == counts.tolist(), where
                if "Random" not in str(calls):
                    assert ours.values[:, 0].tolist() == theirs["x"].tolist(), where
                    assert ours.classes.tolist() == theirs["classID"].tolist(), where
                    assert np.allclose(ours.weights, theirs["weight"], rtol=1e-5), where
    assert {str(warning.message)[:24] for warning in recwarn} == {"The cut 'Entry$%3' is ne"}
