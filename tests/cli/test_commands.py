import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import pytmva
from pytmva import weights
from pytmva.cli import inspecting
from tests.forests import random_events
from tests.scored_files import model, read, truth, write


@pytest.fixture(autouse=True)
def _saved_model(_isolated):
    weights.save(model(), "m.npz")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pytmva", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_inspect_import_little():
    assert not {"numpy", "rich", "msgspec"} & imported_by("apply", "--help")
    modules = imported_by("inspect", "m.npz")
    assert "pytmva.model" in modules
    assert not {"uproot", "awkward", "matplotlib", "pytmva.methods"} & modules


def test_apply(run):
    columns = write("a.root", trees=["one", "two"])
    weights.save(model(seed=1), "depth=3/m.npz")
    line = "apply -w Old=m.npz -w depth=3/m.npz -o out -t two -k event,x -k y a.root"
    assert run(line).endswith("with 100 entries\nFiles: 1 written, 0 skipped, 0 failed\n")
    friend = read("out/a.root", "two")
    assert friend.fields == ["Old", "BDT", "event", "x", "y"]
    assert_array_equal(friend.Old, truth(columns))
    assert_array_equal(friend.BDT, truth(columns, seed=1))
    assert "1 skipped" in run(line)
    assert "1 written" in run(f"{line} --overwrite")
    assert run(f"{line} --quiet") == ""


def test_a_bad_file_fails_the_exit_status_of_several_workers():
    columns = write("b.root")
    Path("a.root").write_text("not ROOT")
    command = [sys.executable, "-m", "pytmva", "apply", "-w", "m.npz", "-o", "out", "-j2", "*.root"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: 1 of 2 files failed.\n")
    assert "a.root, which may be damaged" in done.stderr
    assert "Traceback" not in done.stderr
    assert "\x1b" not in done.stdout
    assert_array_equal(read("out/b.root").BDT, truth(columns))


def test_apply_on_a_scheduler(run, dask_client):
    def executed():
        return sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    columns, before = write("a.root"), executed()
    run(f"apply -w m.npz -o out --scheduler {dask_client.scheduler.address} a.root")
    assert executed() == before + 1
    assert_array_equal(read("out/a.root").BDT, truth(columns))


def test_inspect(run, reference):
    printed = run("inspect m.xml")  # which leads to the native file
    nodes, size = len(model().predictor.trees.cut), Path("m.npz").stat().st_size
    for words in f"20 trees, {nodes} nodes, {size:,} bytes", "jet[0]", f"numpy = {np.__version__}":
        assert words in printed

    (path,) = (reference / "tmva-weights/mlp-multiclass-root633").glob("*.xml*")
    facts = json.loads(run(f"inspect --json {path}"))
    assert (facts["task"], facts["outputs"]) == ("Multiclass", ["Signal", "bg0", "bg1", "bg2"])
    assert facts["options"]["HiddenLayers"] == "N+5,5"
    assert facts["origin"]["ROOT Release"].startswith("6.33")
    assert facts["size"]["stored numbers"] >= 5 * 9 + 10 * 5 + 6 * 4


def test_convert_keeps_the_scores(run, reference):
    (path,) = (reference / "tmva-weights/bdt-grad-root618").glob("*.xml*")
    original = pytmva.load(path)
    x = random_events(0, 200, len(original.variables))
    run(f"convert {path} a.npz --title Renamed")
    run("convert a.npz a.xml")
    run("convert a.xml a.onnx")
    assert pytmva.load("a.xml").title == "Renamed"
    assert_allclose(pytmva.load("a.xml").predict(x), original.predict(x), atol=1e-6)
    (scores,) = onnxruntime.InferenceSession("a.onnx").run(None, {"variables": x})
    assert_allclose(scores[:, 0], original.predict(x), atol=1e-5)


def test_convert_from_xgboost(run):
    x = random_events(0, 500, 2)
    y, gaps = x.sum(axis=1) > 0, x[:, 0] > 0.5
    x[gaps, 0] = np.nan
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(x, y), 5)
    booster.save_model("b.json")
    run("convert b.json b.xml -v pt -v 'r := a/b' --rounds 3 --missing pt -999")
    imported = pytmva.load("b.xml")
    assert [variable.expression for variable in imported.variables] == ["pt", "a/b"]
    expected = 2 * booster.inplace_predict(x, iteration_range=(0, 3)) - 1
    assert_allclose(imported.predict(np.nan_to_num(x, nan=-999)), expected, atol=1e-5)


def test_convert_can_be_told_that_no_value_stands_for_a_missing_one(run):
    x = random_events(0, 500, 2)
    y = x.prod(axis=1) > 0
    x[::3, 0] = np.nan
    xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(x, y), 5).save_model("b.json")
    assert "--missing 'f0' -999 or --no-missing" in run("convert b.json b.npz")
    assert "Warning" not in run("convert b.json b.npz --no-missing")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("inspect lost.npz", 1, "Error: The weight file 'lost.npz' does not exist."),
        ("convert m.npz m.txt", 2, "must end in .npz, .xml or .onnx"),
        ("convert m.npz n.npz --no-missing", 2, "only for XGBoost"),
        ("convert b.json n.npz --no-missing --missing x 0", 2, "not both"),
        ("convert m.npz ./m.npz", 2, "the same file"),
        ("convert m.onnx n.npz", 2, "does not read it"),
        ("convert m.npz n.npz -v x", 2, "only for XGBoost"),
        ("convert m.npz m.npz/n.npz", 1, "Error: [Errno"),
        ("apply -w m.npz -o out lost.root", 1, "There is no file 'lost.root'"),
        ("apply -w m.npz -o m.npz a.root", 2, "is a file"),
        ("apply -w m.npz -o out -j2 --scheduler here a.root", 2, "its own workers"),
        ("train lost.toml", 2, "does not exist"),
    ],
)
def test_errors_are_plain(run, line, status, message):
    assert message in run(line, status)
    assert [path.name for path in Path().iterdir()] == ["m.npz"]


def test_a_traceback_comes_only_on_request(run, monkeypatch):
    monkeypatch.setattr(inspecting, "facts_of", lambda path: 1 / 0)
    assert "pytmva --traceback" in run("inspect m.npz", 1)
    with pytest.raises(ZeroDivisionError):
        run("--traceback inspect m.npz")
