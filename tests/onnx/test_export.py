"""`to_onnx` on trained models and on TMVA's files, and the file that it writes."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from msgspec.structs import replace

import pytmva
from pytmva.data.variables import Variable
from tests.forests import model_of, random_forest
from tests.onnx.runtime import assert_same_scores, onnx_scores
from tests.tmva.xml.real_tmva import cases
from tests.training import gaussians, trained, trained_for

X, Y = gaussians(1000)


def on_cuts(model, events):
    """Set one variable of each event to a cut on it, or to the next number below or above."""
    trees, rng = model.predictor.trees, np.random.default_rng(0)
    forks = np.flatnonzero((trees.variable >= 0) & (trees.variable < events.shape[1]))
    nodes, moved = rng.choice(forks, len(events)), np.array(events, np.float32)
    towards = trees.cut[nodes] + rng.choice(np.float32([-1, 0, 1]), len(events))
    moved[np.arange(len(events)), trees.variable[nodes]] = np.nextafter(trees.cut[nodes], towards)
    return moved


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("BDT", "VarTransform=G,D"),
        ("BDT", "NTrees=30:UseFisherCuts:MinLinCorrForFisher=0:DoPreselection"),
        ("RandomForest", "NTrees=10:VarTransform=U"),
        ("DT", "VarTransform=N"),
        ("Fisher", "VarTransform=G"),
        ("LD", "VarTransform=P"),
        ("MLP", "NCycles=20:VarTransform=N"),
        ("DL", "Layout=RELU|16,BNORM,TANH|8,LINEAR:TrainingStrategy=MaxEpochs=3"),
        ("Perceptron", ""),
    ],
)
def test_trained_models_match(kind, options):
    assert_same_scores(trained(kind, options, X, Y).model, np.concatenate([X, X * 3]))


@pytest.mark.parametrize(
    ("task", "kind", "options"),
    [
        ("Multiclass", "BDT", "NTrees=20:VarTransform=G"),
        ("Multiclass", "RandomForest", "NTrees=10"),
        ("Multiclass", "MLP", "NCycles=10"),
        ("Regression", "BDT", "NTrees=20:BoostType=Grad"),
        ("Regression", "BDT", "NTrees=20:MaxDepth=4:BoostType=AdaBoostR2"),
        ("Regression", "MLP", "NCycles=10:VarTransform=N"),
        ("Regression", "LD", "VarTransform=D"),
    ],
)
def test_trained_models_of_several_outputs_match(task, kind, options):
    truth = X[:, :2] * X[:, 1:] if task == "Regression" else X.argmax(axis=1)
    assert_same_scores(trained_for(task, kind, options, X, truth).model, X)


def test_every_reference_file_of_these_kinds_matches_tmva(reference):
    kinds = "BDT", "DL", "Fisher", "LD", "MLP"
    folders = [folder for method, folder in cases(reference) if method in kinds]
    assert len(folders) > 50
    for folder in folders:
        model, expected = pytmva.load(folder / "weights.xml.gz"), np.load(folder / "expected.npz")
        scores = onnx_scores(model, expected["inputs"])
        theirs = expected["outputs"].reshape(scores.shape)
        np.testing.assert_allclose(scores, theirs, rtol=1e-5, atol=1e-5, err_msg=folder.name)
        if model.method == "BDT":
            assert_same_scores(model, on_cuts(model, expected["inputs"]))


def test_the_file_names_its_variables_and_outputs():
    model = model_of(random_forest(0, 2, 2, 2, "softmax", 3), classes=("ττ", 'a,"b"', "c"))
    model = replace(model, variables=tuple(map(Variable.parse, ["r := max(a, b)/c", "pt[0]"])))
    proto = pytmva.to_onnx(model, "new/model.onnx")
    assert onnx.load("new/model.onnx") == proto
    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    assert json.loads(metadata["variables"]) == ["max(a,b)/c", "pt[0]"]
    assert json.loads(metadata["labels"]) == ["r", "pt[0]"]
    assert json.loads(metadata["outputs"]) == list(model.classes)
    assert (metadata["method"], metadata["task"]) == ("BDT", "Multiclass")


def test_the_versions_suit_old_runtimes():
    proto = pytmva.to_onnx(model_of(random_forest(0, 2, 2)))
    opsets = {opset.domain: opset.version for opset in proto.opset_import}
    assert (proto.ir_version, opsets) == (7, {"": 13, "ai.onnx.ml": 1})
    assert not list(Path().iterdir())


def test_a_failed_write_leaves_the_older_file(monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("No space left on device")

    Path("model.onnx").write_text("older")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        pytmva.to_onnx(model_of(random_forest(0, 2, 2)), "model.onnx")
    assert [file.read_text() for file in Path().iterdir()] == ["older"]


@pytest.mark.parametrize("kind", ["KNN", "HMatrix", "Likelihood"])
def test_other_methods_are_refused_by_name(kind):
    with pytest.raises(pytmva.PytmvaError, match=f"its method is {kind}"):
        pytmva.to_onnx(trained(kind, "", X, Y).model, "model.onnx")
    assert not list(Path().iterdir())


def test_a_path_is_not_taken_for_a_model():
    with pytest.raises(pytmva.PytmvaError, match=r"not a str\. Get one from pytmva\.load"):
        pytmva.to_onnx("job_BDT.weights.npz")


def test_without_onnx_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install 'pytmva\[onnx\]'"):
        pytmva.to_onnx(model_of(random_forest(0, 2, 2)))
