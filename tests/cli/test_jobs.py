"""`train` and `report`, against scripts that make the same calls."""

import re
from pathlib import Path

import numpy as np
import pytest
import uproot
from numpy.testing import assert_allclose, assert_array_equal

import pytmva
from tests.jobs import events
from tests.scored_files import read

SAMPLES = """
[[samples]]
class = "Signal"
files = "s.root:t"

[[samples]]
class = "Background"
files = ["b*.root"]
tree = "t"
"""
SMALL = 'variables = ["x", "y"]\nmethods = [{ type = "Fisher" }]\n' + SAMPLES


@pytest.fixture(autouse=True)
def _samples(_isolated):
    Path("job").mkdir()
    for name, columns in {"s": events(True, 600), "b": events(False, 600)}.items():
        with uproot.recreate(f"job/{name}.root") as file:
            file.mktree("t", dict.fromkeys(columns, "f4")).extend(columns)


def job(text):
    Path("job/a.toml").write_text(text, "utf-8")
    return "job/a.toml"


@pytest.mark.parametrize("resources", ["", "--workers 2"])
def test_a_job_does_what_its_script_does(run, resources):
    text = """
    name = "full"
    output = "results"
    root_file = "TMVA.root"
    variables = ["x", { expression = "r := y*2", title = "Twice", unit = "GeV" }]
    spectators = ["mass"]
    cut = "noise < 1"
    weight = "w"
    options = "!Report"
    split = { nTrain_Signal = 200, NormMode = "None", SplitSeed = 7 }
    classes.Background = { cut = "other > -1", weight = "abs(wide)" }
    samples = [
        { class = "Signal", files = "s.root", scale = 3, cut = "x > -1" },
        { class = "Background", files = "b.root", cut = "Entry$ < 400", use = "training" },
        { class = "Background", files = "b.root", cut = "Entry$ >= 400", use = "test" },
    ]
    methods = [{ type = "Fisher", title = "F", options = { VarTransform = "N", H = false } }]
    """
    run(f"train {job(text)} {resources}")

    loader = pytmva.DataLoader("results")
    loader.SetInputVariables(["x", "r := y*2"])
    loader.AddSpectator("mass")
    loader.AddTree("job/s.root", "Signal", 3, "x > -1")
    loader.AddTree("job/b.root", "Background", 1, "Entry$ < 400", "training")
    loader.AddTree("job/b.root", "Background", 1, "Entry$ >= 400", "test")
    loader.SetSignalWeightExpression("w")
    loader.SetBackgroundWeightExpression("w*abs(wide)")
    split = "nTrain_Signal=200:NormMode=None:SplitSeed=7"
    loader.PrepareTrainingAndTestTree("noise < 1", "noise < 1 && other > -1", split)
    factory = pytmva.Factory("script", "TMVA.root", "Silent:!Report")
    factory.BookMethod(loader, "Fisher", "F", "VarTransform=N")
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()

    for tree in "results/TrainTree", "results/TestTree":
        assert read("job/TMVA.root", tree).tolist() == read("TMVA.root", tree).tolist()
    saved = pytmva.load("job/results/weights/full_F.weights.npz")
    assert (saved.variables[1].unit, saved.options["VarTransform"]) == ("GeV", "N")
    assert not list(Path("job").rglob("*.html"))


TASKS = {
    "classification": SMALL,
    "regression": """
        variables = ["x", "y"]
        targets = ["x + 2*y", "x - y"]
        samples = [{ files = "?.root" }]
        methods = [{ type = "LD" }]
    """,
    "multiclass": """
        variables = ["x", "y"]
        samples = [
            { class = "up", files = "s.root" },
            { class = "low", files = "b.root", cut = "x < 0" },
            { class = "high", files = "b.root", cut = "x >= 0" },
        ]
        methods = [{ type = "BDT", options = "BoostType=Grad:NTrees=10" }]
    """,
    "categories": """
        variables = ["x", "y"]
        spectators = ["noise", "other"]
        [[methods]]
        type = "Category"
        categories = [
            { cut = "other < 0", type = "Fisher", variables = ["x"] },
            { cut = "other < 1", type = "LD", options = { VarTransform = "N" } },
        ]
    """
    + SAMPLES,
}


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_trained_reported_and_applied(run, task):
    trained = run(f"train {job(TASKS[task])}")
    (path,) = Path("job/dataset/weights").glob("*.npz")
    saved = path.read_bytes()
    last_table = run("report job/a.toml").split("\n\n")[-2]
    assert re.search(r"\d\.\d{3}|e-0", last_table)
    assert last_table in trained
    assert path.read_bytes() == saved
    assert sorted(each.name for each in Path("job").rglob("*.html")) == ["a.html", "a_saved.html"]

    run(f"apply -w score={path} -o out job/s.root")
    scores, columns = read("out/s.root", "t").score.to_numpy(), events(True, 600)
    x, y = columns["x"], columns["y"]
    assert_array_equal(scores, pytmva.load(path).predict(np.c_[x, y], spectators=columns))
    if task == "regression":
        assert_allclose(scores, np.c_[x + 2 * y, x - y], atol=1e-4)
    elif task == "multiclass":
        assert_allclose(scores @ np.ones(3), 1)
    elif task == "categories":
        assert_array_equal(np.isnan(scores), columns["other"] >= 1)


def test_report_compares_models_from_elsewhere(run):
    run(f"train {job(SMALL)}")
    saved = "job/dataset/weights/a_Fisher.weights"
    printed = run(f"report job/a.toml -w New={saved}.npz -w Old={saved}.xml -o both.html")
    assert "Warning: The job file says which events are test events" in printed
    for words in "New", "Old", "looks better than it is":
        assert words in Path("both.html").read_text("utf-8")
    assert "Two models have the title" in run(f"report job/a.toml -w {saved}.npz -w {saved}.xml", 1)

    swapped = job(SMALL.replace('"x", "y"', '"y", "x"'))
    assert "has the variables x, y, but the job has y, x" in run(f"report {swapped}", 1)
    unseeded = job('split = "SplitSeed=0"\n' + SMALL)
    assert "events that the models were trained on" in run(f"report {unseeded}", 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("variables", "varaibles", "There is no key 'varaibles'. Did you mean 'variables'?"),
        ("tree =", "tre =", "no key 'tre' in samples number 2. Did you mean 'tree'?"),
        ("type =", "kind =", "no key 'kind' in methods number 1. The keys are type, title"),
        ('"y"', '{ expression = "y", units = "m" }', "variables number 2. Did you mean 'unit'?"),
        ('tree = "t"', 'output = "t"', "must come before the first [table]"),
        ('tree = "t"', 'weight = "w"', "A weight formula belongs to a class"),
        ('tree = "t"', 'scale = "2"', "Expected float, got str in samples number 2, scale."),
        ('files = "s.root:t"', "", "The key 'files' is missing in samples number 1."),
        ('class = "Signal"', "", "In samples number 1: The key 'class' is missing."),
        ("s.root", "lost.root", "In samples number 1: There is no file 'lost.root'."),
        ('"Signal"', "Signal", "is not TOML in UTF-8: Invalid value (at line 5"),
        ('"Fisher"', '"Fischer"', "Did you mean 'Fisher'?"),
        ('"Fisher"', '"BDT", options = { NTree = 5 }', "In the method BDT: There is no option"),
        ('"Fisher"', '"LD", categories = [{ cut = "x", type = "LD" }]', "Only a method of type"),
        ('{ type = "Fisher" }', "", "The job has no methods."),
        ("methods", 'classes.Signl.weight = "w"\nmethods', "Did you mean 'Signal'?"),
        ("methods", 'root_file = "b.root"\nmethods', "also among the samples"),
    ],
)
def test_mistakes_are_named(run, old, new, message):
    assert message in run(f"train {job(SMALL.replace(old, new))}", 1)
    assert not Path("job/dataset").exists()
