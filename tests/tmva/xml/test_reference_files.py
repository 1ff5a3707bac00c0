"""Files that real TMVA and converters wrote, against the scores of real TMVA."""

import re
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import pytmva
from pytmva import weights
from pytmva.errors import PytmvaWarning
from pytmva.tmva.xml.writing import write_xml
from tests.tmva.xml.real_tmva import TRAINING, assert_close, cases, real_scores

READ = ("BDT", "DL", "FDA", "Fisher", "KNN", "LD", "MLP", "PDERS", "RuleFit")


@pytest.fixture(scope="module")
def loaded(reference):
    found = [
        (
            folder.name,
            pytmva.load(folder / "weights.xml.gz"),
            dict(np.load(folder / "expected.npz")),
        )
        for method, folder in cases(reference)
        if method in READ
    ]
    assert len(found) >= 35
    return found


def test_every_case_matches_tmva(loaded):
    for name, model, expected in loaded:
        assert_close(model.predict(expected["inputs"]), expected["outputs"].squeeze(), name)
        assert len(model.spectators) == expected["spectators"].shape[1]


def test_every_case_survives_a_native_file(loaded):
    for name, model, expected in loaded:
        weights.save(model, Path("model.npz"))
        scores = pytmva.load("model.npz").predict(expected["inputs"])
        np.testing.assert_array_equal(scores, model.predict(expected["inputs"]), name)


@pytest.mark.filterwarnings("ignore:The scores of BDTG crowd")  # which concerns probabilities
def test_tmva_gives_the_same_scores_for_what_we_write_back(loaded, run_root):
    for name, model, _ in loaded:
        write_xml(model, f"{name}.xml")
    paths = [f"{name}.xml" for name, _, _ in loaded]
    scores = real_scores(run_root, paths, [expected["inputs"] for _, _, expected in loaded])
    for (name, _, expected), theirs in zip(loaded, scores, strict=True):
        assert_close(theirs, expected["outputs"].squeeze(), name)


def test_no_case_is_refused(reference):
    for method, folder in cases(reference):
        if method not in READ:  # their scores are compared in tests of their own
            assert pytmva.load(folder / "weights.xml.gz").method == method


BOOKINGS = {
    "Classification": [
        "BDT NTrees=20:BoostType=AdaCost:Css=0.8",
        "BDT NTrees=20:MaxDepth=6:MinNodeSize=1:PruneMethod=CostComplexity:PruneStrength=30",
        "BDT NTrees=20:BoostType=Grad:UseFisherCuts:MinLinCorrForFisher=0.3:DoPreselection",
        "BDT NTrees=20:VarTransform=S+I+G(c,a,_REARRANGE_)+D(b,a,_REARRANGE_)",
        "BDT NTrees=20:VarTransform=N(a,s)+U_Signal(_V2_)+P_Background",
        "Fisher VarTransform=G+D+G",
        "LD VarTransform=U",
        "DT MaxDepth=5",
        "DT !UseYesNoLeaf",
    ],
    "Regression": [
        "BDT NTrees=20:MaxDepth=3:BoostType=Bagging:VarTransform=U",
        "BDT NTrees=20:MaxDepth=3:BoostType=Grad:VarTransform=G(_V_,_T_)+N(_V_)",
        "BDT NTrees=5:MaxDepth=3:VarTransform=D+S",
        "LD VarTransform=U",
    ],
}


@pytest.mark.parametrize("analysis", BOOKINGS)
def test_fresh_trainings_match_tmva(analysis, run_root):
    run_root(TRAINING, analysis, *BOOKINGS[analysis])
    paths = [Path(f"data/weights/job_m{i}.weights.xml") for i in range(len(BOOKINGS[analysis]))]
    inputs = np.random.default_rng(1).normal(0.5, 2, (400, 3)).astype(np.float32)
    inputs[:200, 2] = inputs[:200, 2].round()
    ours = [pytmva.load(path).predict(inputs) for path in paths]
    for path in paths:  # TMVA's Reader finds the tree of a DT only under the name Weights
        if 'Method="DT::' in (text := path.read_text()):
            path.write_text(re.sub("BinaryTree", "Weights", text))
    scores = real_scores(run_root, paths, [inputs] * len(paths))
    for booking, our, their in zip(BOOKINGS[analysis], ours, scores, strict=True):
        assert their.std() > 0.01, booking
        assert_close(our, their, booking)


def test_every_transformation_of_a_target_is_undone_where_tmva_undoes_one(run_root):
    run_root(TRAINING, "Regression", "LD VarTransform=N(_T_)+G(_T_)")
    path = "data/weights/job_m0.weights.xml"
    with pytest.warns(PytmvaWarning, match="only the first"):
        model = pytmva.load(path)
    a, b, c = np.random.default_rng(1).normal(size=(3, 200))
    inputs = np.float32([a, a + b, (2 * c).round()]).T
    assert np.median(abs(model.predict(inputs) - (20 + 3 * a))) < 0.5

    first = replace(model.target_transforms, steps=model.target_transforms.steps[:1])
    (theirs,) = real_scores(run_root, [path], [inputs])
    assert_close(replace(model, target_transforms=first).predict(inputs), theirs, path)
