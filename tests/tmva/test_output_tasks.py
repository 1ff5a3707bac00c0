"""The output files of regression and multiclass jobs, beside real TMVA's."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import uproot

from tests.jobs import class_events, multiclass, regression, regression_events

TMVA_JOBS = """
import ROOT
source = ROOT.TFile("in.root")

def run(task, fill, kind, options):
    output, loader = ROOT.TFile(f"tmva{task}.root", "RECREATE"), ROOT.TMVA.DataLoader("dataset")
    for variable in "a", "b", "noise":
        loader.AddVariable(variable)
    fill(loader)
    loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "SplitMode=Block:NormMode=None")
    factory = ROOT.TMVA.Factory("job", output, f"!Color:!DrawProgressBar:AnalysisType={task}")
    factory.BookMethod(loader, kind, kind, options)
    factory.TrainAllMethods(), factory.TestAllMethods(), factory.EvaluateAllMethods()
    output.Close()

def with_target(loader):
    loader.AddTarget("t")
    loader.AddSpectator("s")
    loader.AddRegressionTree(source["R"])
    loader.SetWeightExpression("w", "Regression")

def with_classes(loader):
    for name in "e", "mu", "pi":
        loader.AddTree(source[name], name)

run("Regression", with_target, "LD", "")
run("Multiclass", with_classes, "BDT", "BoostType=Grad:NTrees=2")
"""
MACROS = """
import json, ROOT
ROOT.gROOT.SetBatch(True)
TMVA = ROOT.TMVA
for against_target in True, False:
    TMVA.deviations("dataset", "Regression.root", TMVA.kMVAType, against_target)
TMVA.regression_averagedevs("dataset", "Regression.root")
TMVA.correlations("dataset", "Regression.root", True)
TMVA.mvasMulticlass("dataset", "Multiclass.root", TMVA.kCompareType)
TMVA.efficienciesMulticlass1vsRest("dataset", "Multiclass.root")
TMVA.variablesMultiClass("dataset", "Multiclass.root")
TMVA.correlationsMultiClass("dataset", "Multiclass.root")
with ROOT.TFile("Multiclass.root") as file:
    tree = file["dataset/TestTree"]
    count = tree.Draw("BDT.mu", "", "goff")
    framed = ROOT.RDataFrame(tree).AsNumpy(["BDT.mu"])["BDT.mu"].tolist()
    with open("drawn.json", "w") as drawn:
        json.dump([[tree.GetV1()[row] for row in range(count)], framed], drawn)
"""


@pytest.fixture
def jobs():
    both = regression(output="Regression.root"), multiclass(output="Multiclass.root")
    for factory in both:
        factory.EvaluateAllMethods()
    return both


def test_the_layout_and_the_figures_are_those_of_real_tmva(jobs, run_root):
    with uproot.recreate("in.root") as file:
        file.mktree("R", regression_events())
        for number, name in enumerate(["e", "mu", "pi"]):
            file.mktree(name, class_events(number))
    printed = run_root(TMVA_JOBS)
    result = jobs[0].results()["LD"]
    lines = re.findall(r"dataset +LD +:(.*)\|", printed)
    for line, each in zip(lines, (result.test[0], result.training[0]), strict=True):
        figures = each.bias.value, each.truncated.bias, each.rms.value, each.truncated.rms
        assert figures == pytest.approx(np.float64(line.split()), rel=0.006, abs=1e-5)

    for task, kind in ("Regression", "LD"), ("Multiclass", "BDT"):
        with uproot.open(f"{task}.root") as one, uproot.open(f"tmva{task}.root") as other:
            ours, theirs = (set(file["dataset"].keys(cycle=False)) for file in (one, other))
            results = {key for key in theirs if "/MVA_" in key or not key.startswith("Method_")}
            assert results <= ours
            extra = {key for key in ours - theirs if f"MVA_{kind}" in key or "MVA_" not in key}
            assert not {key for key in extra if not re.search("Method_BDT|_t_vs_|Report", key)}
    with uproot.open("Regression.root") as one, uproot.open("tmvaRegression.root") as other:
        for name in "TrainTree", "TestTree":
            ours, theirs = (file["dataset"][name].arrays(library="np") for file in (one, other))
            assert [branch for branch in ours if branch != "BDT"] == list(theirs)
            for branch in "t", "s", "weight", "LD":
                np.testing.assert_allclose(
                    np.sort(ours[branch]), np.sort(theirs[branch]), atol=1e-4
                )


def test_root_and_its_macros_draw_the_files(jobs, run_root):
    printed, test = run_root(MACROS), jobs[0].results()["LD"].test[0]
    assert "ERROR" not in printed.upper()
    shown = re.findall(r"^LD +: +(\S+) +(\S+)$", printed, re.MULTILINE)[-1]
    expected = test.rms_error.value, np.hypot(*test.central[:2])
    assert np.float64(shown) == pytest.approx(expected, rel=0.006)
    expected = jobs[1].GetMethod("BDT").scores.test[:, 1]
    np.testing.assert_allclose(json.loads(Path("drawn.json").read_text()), [expected] * 2, 1e-6)
    assert {path.stem for path in Path("dataset/plots").glob("*.png")} >= {
        *("deviation_LD_target_test_c0", "deviation_BDT_vars_test_c2", "CorrelationMatrix"),
        *("regression_average_devs_target0", "overtrain_mu_BDT", "roc_pi_vs_rest"),
        *("variables_id_c1", "CorrelationMatrixmu"),
    }


def test_the_trees_and_histograms_hold_each_output():
    fitted = regression(("t", "sum := t+u", "t*2"), "out.root")
    fitted.EvaluateAllMethods()
    with uproot.open("out.root") as file:
        tree, folder = file["dataset/TestTree"].arrays(library="np"), file["dataset/Method_LD/LD"]
        assert list(tree)[-3:] == ["LD.t", "LD.sum", "LD.t_T_2"]
        np.testing.assert_allclose(tree["LD.sum"], fitted.GetMethod("LD").scores.test[:, 1], 1e-6)
        deviations, weights = tree["LD.sum"] - tree["sum"], tree["weight"]
        contents, *edges = folder["MVA_LDtest_reg_var1_rtgt1"].to_numpy()
        expected = np.histogram2d(tree["b"], deviations, edges, weights=weights)[0]
        assert abs(contents - expected).sum() < 4  # float32 can move the events on an edge
        best = folder["MVA_LDtest_Quadr_Dev_best90perc_target_1_"].values().sum()
        assert best / weights.sum() == pytest.approx(0.9, abs=0.001)

    many = multiclass(output="out.root")
    many.EvaluateAllMethods()
    result = many.results()["BDT"]
    with uproot.open("out.root") as file:
        tree, folder = file["dataset/TestTree"].arrays(library="np"), file["dataset/Method_BDT/BDT"]
        rows = tree["className"] == "pi"
        shape, edges = folder["MVA_BDT_Test_pi_prob_for_e"].to_numpy()
        expected = np.histogram(
            tree["BDT.e"][rows], edges, weights=tree["weight"][rows], density=True
        )
        np.testing.assert_allclose(shape, expected[0], rtol=1e-4)
        for name, performance in [
            ("Test_rejBvsS_mu", result.test["mu"]),
            ("Train_1v1rejBvsS_pi_vs_e", result.training.pair("pi", "e")),
        ]:
            x, y = folder[f"MVA_BDT_{name}"].values()
            assert np.trapezoid(y, x) == pytest.approx(performance.roc_area, abs=0.002)
