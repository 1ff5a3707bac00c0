from pathlib import Path

import numpy as np
import pytest
import uproot

import pytmva
from pytmva.tmva.config import VariablePlotting, gConfig
from tests.jobs import events, trained
from tests.training import gaussians, true_probability

OPTIONS = "Silent:AnalysisType=Classification:Transformations=I;D;P;G,D;U;N"
TMVA_JOB = """
import sys, ROOT
source, output = ROOT.TFile("in.root"), ROOT.TFile("tmva.root", "RECREATE")
loader = ROOT.TMVA.DataLoader("dataset")
for variable in "x", "y", "wide", "noise":
    loader.AddVariable(variable)
loader.AddSignalTree(source["S"])
loader.AddBackgroundTree(source["B"])
loader.SetWeightExpression("w")
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "SplitMode=Block:NormMode=None")
factory = ROOT.TMVA.Factory("job", output, sys.argv[1])
factory.BookMethod(loader, "Fisher", "Fisher")
factory.TrainAllMethods(), factory.TestAllMethods(), factory.EvaluateAllMethods()
output.Close()
"""
MACROS = """
import ROOT
ROOT.gROOT.SetBatch(True)
TMVA = ROOT.TMVA
TMVA.mvas("dataset", "out.root", TMVA.kMVAType)
TMVA.mvas("dataset", "out.root", TMVA.kCompareType)
for kind in 1, 2, 3:
    TMVA.efficiencies("dataset", "out.root", kind)
TMVA.variables("dataset", "out.root")
TMVA.variables("dataset", "out.root", "InputVariables_Gauss_Deco")
TMVA.correlations("dataset", "out.root")
TMVA.correlationscatters("dataset", "out.root", "x")
"""


def test_the_histograms_are_those_of_real_tmva(run_root):
    with uproot.recreate("in.root") as file:
        file.mktree("S", events(True))
        file.mktree("B", events(False))
    factory = trained("out.root", OPTIONS)
    factory.EvaluateAllMethods()
    run_root(TMVA_JOB, OPTIONS)
    with uproot.open("out.root") as our_file, uproot.open("tmva.root") as their_file:
        ours, theirs = our_file["dataset"], their_file["dataset"]
        extra = set(ours.keys(cycle=False)) - set(theirs.keys(cycle=False))
        assert {key for key in extra if not key.startswith("Method_BDT")} == {"ReportFileName"}
        for name in "CorrelationMatrixS", "CorrelationMatrixB":
            np.testing.assert_allclose(ours[name].values(), theirs[name].values(), atol=1)
            assert ours[name].axis(0).labels() == theirs[name].axis(0).labels()
        curves = "effS", "effB", "effBvsS", "rejBvsS"
        for name in "S", "B", "Train_S", "Train_B", *curves:
            one, other = (f[f"Method_Fisher/Fisher/MVA_Fisher_{name}"] for f in (ours, theirs))
            np.testing.assert_allclose(one.axis().edges(), other.axis().edges(), atol=1e-4)
            np.testing.assert_allclose(one.values(), other.values(), atol=0.02, err_msg=name)
        area = ours["Method_BDT/BDT/MVA_BDT_trainingRejBvsS"].values().mean()
        assert area == pytest.approx(factory.results()["BDT"].training.roc_area, abs=0.002)
        one, other = (f["InputVariables_Id/y__Signal_Id"] for f in (ours, theirs))
        assert one.title == other.title
        assert one.values(flow=True).sum() == pytest.approx(other.values(flow=True).sum())
        profile = ours["InputVariables_Id/CorrelationPlots/prof_y_vs_x_Background_Id"]
        middle = slice(14, 22)
        np.testing.assert_allclose(
            profile.values()[middle], profile.axis().centers()[middle] / 2, atol=0.2
        )


def test_tmvas_macros_draw_the_file(run_root):
    trained("out.root", OPTIONS).EvaluateAllMethods()
    printed = run_root(MACROS)
    assert "ERROR" not in printed.upper()
    assert {path.stem for path in Path("dataset/plots").glob("*.png")} >= {
        *("mva_BDT", "mva_Fisher", "overtrain_BDT", "overtrain_Fisher"),
        *("effBvsS", "rejBvsS", "invBeffvsSeff", "variables_id_c1", "variables_gauss_deco_c1"),
        *("CorrelationMatrixS", "CorrelationMatrixB", "correlationscatter_x__Id_c1"),
    }


def test_plot_settings_set_the_bins(monkeypatch):
    settings = VariablePlotting()
    settings.fNbins1D, settings.fNbinsMVAoutput, settings.fNbinsXOfROCCurve = 7, 8, 9
    settings.fMaxNumOfAllowedVariablesForScatterPlots = 3
    monkeypatch.setattr(gConfig(), "fVariablePlotting", settings)
    trained("out.root").EvaluateAllMethods()
    names = (
        "InputVariables_Id/x__Signal_Id",
        "Method_BDT/BDT/MVA_BDT_S",
        "Method_BDT/BDT/MVA_BDT_rejBvsS",
    )
    with uproot.open("out.root") as file:
        assert [len(file["dataset"][name].values()) for name in names] == [7, 8, 9]
        assert not file.keys(filter_name="*scat_*")


def test_createmvapdfs_adds_probabilities_and_rarities():
    x, y = gaussians(20_000)
    loader, factory = pytmva.DataLoader("d"), pytmva.Factory("job", "out.root", "Silent:!Report")
    loader.SetInputVariables("abc")
    loader.SetInputTrees(*(dict(zip("abc", x[rows].T, strict=True)) for rows in (y, ~y)))
    factory.BookMethod(loader, "Fisher", "With", "CreateMVAPdfs")
    factory.BookMethod(loader, "Fisher", "Without")
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    with uproot.open("out.root") as file:
        tree = file["d/TestTree"].arrays(["a", "b", "c", "prob_With"], library="np")
        assert file["d/TestTree"].keys()[-3:] == ["With", "Without", "prob_With"]
        truth = true_probability(np.column_stack([tree[name] for name in "abc"]))
        assert np.std(tree["prob_With"] - truth) < 0.02
        folder = file["d/Method_Fisher/With"]
        assert folder["MVA_With_Rarity_B"].values() == pytest.approx(1, abs=0.35)
        signal, background = (folder[f"MVA_With_Proba_{c}"].values()[5:35] for c in "SB")
        assert signal / (signal + background) == pytest.approx(np.arange(5.5, 35) / 40, abs=0.1)
