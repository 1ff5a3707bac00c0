import json
from pathlib import Path

import numpy as np
import pytest
import uproot

from pytmva import DataLoader, Factory
from pytmva.errors import PytmvaError, PytmvaWarning
from pytmva.tmva import output_file

VARIABLES = ["x", "s := x*y", "pow(y,2)", "TMath::Abs(x-y)"]


def tree(shift, count=400):
    x, y = np.random.default_rng(shift).normal(shift, size=(2, count)).astype(np.float32)
    return {"x": x, "y": y, "event": 2**60 + shift * count + np.arange(count), "weight": x * x + 1}


def trained(
    output, variables=VARIABLES, titles=("b", "A"), name="dataset", split="", spectator="event"
):
    loader = DataLoader(name)
    for variable in variables:
        loader.AddVariable(variable)
    loader.AddSpectator(spectator)
    loader.AddBackgroundTree(tree(0))
    loader.AddSignalTree(tree(1), 0.5)
    loader.PrepareTrainingAndTestTree("", f"SplitMode=Block:{split}")
    factory = Factory("job", output, "Silent:!ModelPersistence")
    for title, kind in zip(titles, ["Fisher", "LD"], strict=False):
        factory.BookMethod(loader, kind, title)
    factory.TrainAllMethods()
    return factory


def trees(path="out.root"):
    with uproot.open(path) as file:
        keys = file.keys(filter_classname="TTree")
        return {
            key: {branch.name: branch.array(library="np") for branch in file[key]} for key in keys
        }


def test_each_row_holds_its_event_and_scores(monkeypatch):
    monkeypatch.setattr(output_file, "_VALUES_PER_CLUSTER", 200)
    factory = trained("out.root", split="ValidationFraction=0.2")
    factory.EvaluateAllMethods()
    written = trees()
    assert list(written) == [f"dataset/{name}Tree;1" for name in ("Train", "Validation", "Test")]
    source = {name: np.append(tree(0)[name], tree(1)[name]) for name in tree(0)}
    seen = []
    for columns in written.values():
        rows = columns["event"] - 2**60
        seen += rows.tolist()
        assert np.array_equal(columns["x"], source["x"][rows])
        assert np.array_equal(columns["classID"], rows // 400)
        assert list(columns["className"]) == [("Background", "Signal")[row // 400] for row in rows]
        for title in "Ab":
            expected = factory.GetMethod(title).model.predict(source)[rows]
            assert np.array_equal(columns[title], expected.astype(np.float32))
    assert sorted(seen) == list(range(800))
    assert set(written["dataset/TrainTree;1"]["weight"]) == {1}
    assert set(written["dataset/TestTree;1"]["weight"]) == {0.5, 1}


def test_real_root_finds_what_tmva_would_have_written(run_root):
    with uproot.recreate("in.root") as file:
        for name, shift in ("B", 0), ("S", 1):
            file.mktree(name, tree(shift))
    trained("out.root", spectator="y").EvaluateAllMethods()
    script = f"""
import json, ROOT
source, output = ROOT.TFile("in.root"), ROOT.TFile("tmva.root", "RECREATE")
loader = ROOT.TMVA.DataLoader("dataset")
for variable in {VARIABLES}:
    loader.AddVariable(variable)
loader.AddSpectator("y")
loader.AddBackgroundTree(source["B"])
loader.AddSignalTree(source["S"], 0.5)
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "SplitMode=Block")
factory = ROOT.TMVA.Factory("job", output, "Silent:AnalysisType=Classification")
factory.BookMethod(loader, "Fisher", "b")
factory.BookMethod(loader, "LD", "A")
factory.TrainAllMethods(), factory.TestAllMethods(), factory.EvaluateAllMethods()
output.Close()

def content(path, name):
    with ROOT.TFile(path) as file:
        tree = file["dataset/" + name]
        leaves = list(tree.GetListOfLeaves())
        text, numbers = leaves[1], [leaves[0], *leaves[2:]]
        rows = [[str(text.GetValueString()), *(n.GetValue() for n in numbers)] for _ in tree]
        return [(leaf.GetBranch().GetName(), leaf.ClassName()) for leaf in leaves], rows

names = "TrainTree", "TestTree"
print(json.dumps([[content(path, name) for path in ("out.root", "tmva.root")] for name in names]))
"""
    for (our_branches, ours), (branches, theirs) in json.loads(run_root(script).splitlines()[-1]):
        assert our_branches == branches
        ours, theirs = (np.array(sorted(rows), object) for rows in (ours, theirs))
        assert list(ours[:, 0]) == list(theirs[:, 0])
        np.testing.assert_allclose(
            ours[:, 1:].astype(float), theirs[:, 1:].astype(float), atol=1e-5
        )


def test_an_open_tfile_holds_the_results_after_the_script_closes_it(run_root):
    script = """
import numpy as np, ROOT
from pytmva.tmva.namespace import TMVA
output = ROOT.TFile.Open("out.root", "RECREATE")
own = ROOT.TH1F("own", "", 1, 0, 1)
loader = TMVA.DataLoader("a/b")
loader.AddVariable("x")
loader.AddSignalTree({"x": np.arange(200.0)})
loader.AddBackgroundTree({"x": np.arange(200.0) - 50})
factory = TMVA.Factory("job", output, ROOT.TString("Silent"))
factory.BookMethod(loader, ROOT.TMVA.Types.kFisher, "F")
factory.TrainAllMethods()
factory.EvaluateAllMethods()
factory.BookMethod(loader, ROOT.TMVA.Types.kLD, ROOT.TString("L"))
factory.TrainAllMethods()
factory.EvaluateAllMethods()
assert [factory.GetMethod(loader, title).kind for title in "FL"] == ["Fisher", "LD"]
assert factory.GetROCIntegral(loader, "F", 0, ROOT.TMVA.Types.kTraining) > 0.6
assert ROOT.gDirectory.GetPath() == output.GetPath()
assert output.Get("a/b/TestTree").GetEntries('className == "Signal"') == 100
curve = output.Get("a/b/Method_Fisher/F/MVA_F_rejBvsS")
assert abs(curve.Integral("width") - factory.GetROCIntegral(loader, "F")) < 0.01
output.Close()
assert [path.name for path in TMVA.TMVAGui(output)] == ["job.html"]
for unusable in output, ROOT.TFile("out.root"), ROOT.bind_object(0, "TFile"):
    try:
        TMVA.Factory("job", unusable, "")
    except ValueError as error:
        print(error)
"""
    assert run_root(script).count("not open for writing") == 3
    written = trees()
    assert set(written) == {"a/b/TrainTree;1", "a/b/TestTree;1"}
    with uproot.open("out.root") as file:
        assert file["a/b/InputVariables_Id/x__Signal_Id"].values().sum() == 100
        assert file["a/b/Method_LD/L/MVA_L_effS"].values()[0] == 1
    for columns in written.values():
        assert list(columns) == ["classID", "className", "x", "weight", "F", "L"]
        assert np.corrcoef(columns["x"], columns["L"])[0, 1] == pytest.approx(1)


def test_an_uproot_file_keeps_its_other_content():
    with uproot.recreate("out.root") as file:
        file["note"] = "mine"
        factory = trained(file, name="")
        factory.EvaluateAllMethods()
        factory.EvaluateAllMethods()
    with uproot.open("out.root") as written:
        assert {"note;1", "TrainTree;1", "TestTree;1"} < set(written.keys())
        assert all(key.endswith(";1") for key in written)
        assert written["TestTree"].num_entries == 400
    with pytest.raises(PytmvaError, match="not open for writing"):
        factory.EvaluateAllMethods()


def test_colliding_names_are_made_distinct():
    factory = trained(
        "out.root", ["x>0", "x>1", "x_1 := y"], titles=["x_0", "t[2]"], spectator="weight"
    )
    with pytest.warns(PytmvaWarning) as caught:
        factory.EvaluateAllMethods()
    assert len(caught) == 3
    columns = trees()["dataset/TestTree;1"]
    assert list(columns)[2:] == ["x_0", "x_1", "x_1_2", "weight_2", "weight", "t_2_", "x_0_2"]
    assert set(columns["weight"]) == {0.5, 1}


def test_a_failed_write_leaves_nothing_behind(monkeypatch):
    write_tree = output_file._write_tree

    def fail_on_the_last(file, name, tree):
        write_tree(file, name, tree)
        if name == "TestTree":
            raise OSError("disk full")

    monkeypatch.setattr(output_file, "_write_tree", fail_on_the_last)
    Path("out.root").write_text("older")
    with uproot.recreate("open.root") as file:
        for output in "out.root", file:
            with pytest.raises(OSError, match="disk full"):
                trained(output).EvaluateAllMethods()
    assert {path.name for path in Path().iterdir()} == {"out.root", "open.root"}
    assert (Path("out.root").read_text(), trees("open.root")) == ("older", {})


def test_an_unusable_output_is_refused_before_training():
    Path("folder.root").mkdir()
    uproot.recreate("file.root").close()
    for output in "folder.root", Path("file.root/out.root"):
        with pytest.raises(PytmvaError, match="cannot be written"):
            Factory("job", output)
    with pytest.raises(PytmvaError, match="must be local"):
        Factory("job", "memory://out.root")
    with uproot.open("file.root") as file, pytest.raises(PytmvaError, match="ReadOnlyDirectory"):
        Factory("job", file)
