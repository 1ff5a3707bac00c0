"""What a friend tree holds."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot
from numpy.testing import assert_array_equal

import pytmva
from pytmva import weights
from pytmva.data.sources import combined
from pytmva.errors import OptionError, PytmvaError
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from tests.scored_files import FIRST_EVENT, model, read, truth, write

MODELS = [
    model(),
    model("jet", "x", title="PerJet"),
    model("x", "y", title="Multi", n_outputs=3, link="softmax"),
    model("jet", "x", title="Both", n_outputs=3, link="softmax"),
]


def per_jet(scorer, columns):
    jets, x = ak.broadcast_arrays(columns["jet"], columns["x"])
    scores = scorer.predict(np.column_stack([ak.flatten(each).to_numpy() for each in (jets, x)]))
    return ak.unflatten(scores, ak.num(jets)).tolist()


@pytest.mark.parametrize("chunk", [7, 2**17])
def test_each_entry_has_its_scores_in_order(monkeypatch, chunk):
    monkeypatch.setattr(combined, "MIN_CHUNK_ENTRIES", chunk)
    monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", chunk)
    columns = write("a.root")
    (result,) = pytmva.apply(MODELS, "a.root:Events", "out", keep=["event", "njet", "jet"])
    assert (result.output.name, result.status, result.entries) == ("a.root", "written", 100)

    friend = read("out/a.root")
    assert_array_equal(friend.BDT, truth(columns))
    assert_array_equal(np.isnan(friend.BDT), ak.num(columns["jet"]) == 0)
    assert friend.PerJet.tolist() == per_jet(MODELS[1], columns)
    assert_array_equal(friend.Multi, MODELS[2].predict(np.c_[columns["x"], columns["y"]]))
    assert friend.Both.tolist() == per_jet(MODELS[3], columns)
    assert_array_equal(friend.event.to_numpy(), columns["event"], strict=True)
    assert friend.jet.tolist() == columns["jet"].tolist()


def test_root_takes_a_chain_of_outputs_as_a_friend_and_merges_them(run_root):
    parts = [write(f"{n}.root", count, n, ["dir/t"]) for n, count in enumerate([0, 50, 30])]
    pytmva.apply(MODELS, "?.root:dir/t", "out", keep="event")
    script = """if True:
        import json, ROOT
        chain, friend, merger = ROOT.TChain("dir/t"), ROOT.TChain("dir/t"), ROOT.TFileMerger()
        for n in range(3):
            chain.Add(f"{n}.root"), friend.Add(f"out/{n}.root"), merger.AddFile(f"out/{n}.root")
        chain.AddFriend(friend, "f")
        def draw(formula, cut=""):
            count = chain.Draw(formula, cut, "goff")
            return [chain.GetV1()[i] for i in range(count)]
        assert merger.OutputFile("merged.root") and merger.Merge()
        print(json.dumps([
            draw("BDT"), draw("PerJet", "jet > 0"), draw("Multi[2]"), draw("Both[][1]"),
            chain.GetEntries("f.event == event"),
        ]))
    """
    scores, jets, third, both, matched = json.loads(run_root(script).splitlines()[-1])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    assert_array_equal(scores, truth(columns))
    assert jets == ak.flatten(ak.Array(per_jet(MODELS[1], columns))[columns["jet"] > 0]).tolist()
    assert_array_equal(third, MODELS[2].predict(columns)[:, 2])
    assert both == ak.flatten(ak.Array(per_jet(MODELS[3], columns))[:, :, 1]).tolist()
    assert matched == 80
    assert read("merged.root", "dir/t").PerJet.tolist() == per_jet(MODELS[1], columns)


def test_an_empty_tree_has_a_friend_of_the_same_types():
    write("full.root")
    write("empty.root", 0)
    uproot.recreate("nothing.root").close()
    pytmva.apply(MODELS, "*.root:Events", "out", keep=["event", "jet"])
    assert read("out/empty.root").type.content == read("out/full.root").type.content
    assert len(read("out/empty.root")) == len(read("out/nothing.root")) == 0


def test_the_trees_of_one_file_share_an_output():
    columns = write("a.root", trees=["one", "two", "three"])
    pytmva.apply(model(), ["a.root:one", "./a.root:two", "a.root:one"], "out")
    with uproot.open("out/a.root") as file:
        assert file.keys(filter_classname="TTree") == ["one;1", "two;1"]
    assert_array_equal(read("out/a.root", "two").BDT, truth(columns))


@pytest.mark.parametrize(
    "name",
    [
        "nanoAOD_2015_CMS_Open_Data_ttbar.root",
        "cmsopendata2015_ttbar_19980_NANOAOD_RNTupleImporter_rntuple_v1-0-0-1.root",
    ],
)
def test_an_experiments_file_gets_a_ttree(reference, name):
    path, jets = reference / "root-files" / name, model("log(Jet_pt)-4", "MET_phi")
    pytmva.apply(jets, f"{path}:Events", "out", keep="event")
    with uproot.open(path) as file, uproot.open(f"out/{name}") as friend:
        assert friend.classname_of("Events") == "TTree"
        pt, phi = (file["Events"][branch].array() for branch in ("Jet_pt", "MET_phi"))
        expected = per_jet(jets, {"jet": np.log(ak.values_astype(pt, float)) - 4, "x": phi})
        assert friend["Events/BDT"].array().tolist() == expected


def test_kept_branches_have_their_types(reference):
    path = reference / "root-files/uproot-sample-5.23.02-zlib.root"
    names = ["b", "ab", "Ab", "i1", "u1", "Au2", "ai4", "u8", "Af4", "n"]
    pytmva.apply(model("f4"), path, "out", keep=names)
    with uproot.open(path) as file:
        expected, friend = file["sample"].arrays(names), read(f"out/{path.name}", "sample")
    assert ak.array_equal(friend[names], expected)
    with pytest.raises(PytmvaError, match="holds text"):
        pytmva.apply(model("f4"), path, "out", keep="str")


def test_lists_of_lists_cannot_be_kept():
    with uproot.recreate("a.root") as file:
        file.mkrntuple("t", {"x": np.ones(1), "deep": ak.Array([[[1.0], []]])})
    with pytest.raises(PytmvaError, match="'deep' holds lists of lists"):
        pytmva.apply(model("x"), "a.root", "out", keep="deep")


def test_weight_files_and_names_for_branches():
    columns = write("a.root")
    weights.save(model(), "model.npz")
    pytmva.apply({"old": "model.npz", "new[2]": model(seed=1)}, "a.root", "out", keep="event")
    friend = read("out/a.root")
    assert friend.fields == ["old", "new_2_", "event"]
    assert_array_equal(friend.new_2_, truth(columns, seed=1))
    assert friend.event[-1] == FIRST_EVENT + 99


def test_cuts_give_their_decision_at_a_signal_efficiency():
    columns = write("a.root")
    lower, efficiencies = np.c_[[1, 0.5, 0, -1]], np.c_[[0.1, 0.3, 0.6, 0.9]].repeat(2, axis=1)
    boxes = Boxes.from_table(lower, np.full((4, 1), 9.0), efficiencies)
    cuts = Model("Cuts", "Cuts", model("x").variables, boxes)
    with pytest.raises(OptionError, match="needs a signal efficiency"):
        pytmva.apply(cuts, "a.root", "out")
    pytmva.apply([cuts, model()], "a.root", "out", signal_efficiency=0.3)
    assert_array_equal(read("out/a.root").Cuts, columns["x"] > 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [model(), model()]}, "Two models would have the branch 'BDT'"),
        ({"weights": []}, "no model"),
        ({"weights": model("x+")}, r"x\+"),
        ({"inputs": []}, "no inputs"),
        ({"inputs": {"x": [1]}}, "not a dict"),
        ({"output": "root://host//folder"}, "mounted here"),
        ({"keep": "BDT"}, "both a model's branch and one to keep"),
        ({"keep": "evnt"}, "Did you mean 'event'"),
        ({"signal_efficiency": 0.5}, "none of the models is Cuts"),
    ],
)
def test_bad_arguments_are_named(tmp_path, arguments, message):
    write("a.root")
    with pytest.raises(PytmvaError, match=message):
        pytmva.apply(**{"weights": model(), "inputs": "a.root", "output": "out"} | arguments)
    assert not list(tmp_path.glob("out/*"))
