from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from pytmva import DataLoader, Formula
from pytmva.errors import DataError, MissingFileError, PytmvaWarning
from pytmva.tmva.tchain import TChain
from pytmva.tmva.tcut import TCut


def values(text, tree):
    return Formula(text).evaluate(tree).tolist()


@pytest.fixture
def chain():
    for name, x in {"a1": np.arange(6), "a2": np.arange(6, 10)}.items():
        with uproot.recreate(f"{name}.root") as file:
            file["dir/t"] = {"x": x, "j": ak.Array([[1.0 * i] * (i % 3) for i in x.tolist()])}
    with uproot.recreate("friend.root") as file:
        file["f"] = {"x": -np.arange(10), "y": np.arange(10) + 20}
    chain = TChain("dir/t")
    assert chain.Add("a*.root") == 2
    return chain


def test_files_are_added_in_every_form(chain):
    longer = TChain("dir/t")
    assert longer.GetEntries() == 0
    assert longer.Add(chain) == 2
    assert longer.Add("friend.root/f") == longer.AddFile("friend.root", -1, "f") == 1
    assert values("x", longer) == [*range(10), *range(0, -10, -1), *range(0, -10, -1)]
    assert (longer.GetNtrees(), longer.GetEntries()) == (4, 30)


def test_missing_files_are_reported(chain):
    with pytest.warns(PytmvaWarning, match=r"No file matches 'b\*.root'"):
        assert chain.Add("b*.root") == 0
    with pytest.raises(MissingFileError, match=r"b\.root"):
        chain.Add("b.root")


def test_a_selection_keeps_entries_in_which_any_element_passes(chain):
    assert chain.GetEntries(TCut("j>3")) == 4
    copy = chain.CopyTree("j>3")
    assert values("x", copy) == [4, 5, 7, 8]
    assert values("Entry$+Entries$", copy) == [4, 5, 6, 7]
    assert values("x", copy.CopyTree("Entry$%2")) == [5, 8]


@pytest.mark.parametrize(
    ("arguments", "prefix"),
    [
        (("f", "friend.root"), "f"),
        (("pal = f", "friend.root"), "pal"),
        (("friend.root:f", "pal"), "pal"),
        (("friend.root",), ""),
    ],
)
def test_friends_lend_their_branches(chain, arguments, prefix):
    chain.AddFriend(*arguments)
    assert values("y-x", chain) == [20] * 10
    assert values("y", chain.CopyTree("x>7")) == [28, 29]
    if prefix:
        assert values(f"x+{prefix}.x", chain) == [0] * 10


@pytest.mark.parametrize("length", [0, 9, 11])
def test_a_friend_of_another_length_is_refused(chain, length):
    chain.AddFriend({"y": np.ones(length)})
    with pytest.raises(DataError, match=f"has 10 entries, but its friend .* has {length}"):
        values("y", chain)


def test_aliases(chain):
    for name, text in {"twice": "2*j", "total": "Sum$(twice)", "a": "b", "b": "a+1"}.items():
        chain.SetAlias(name, text)
    assert values("total", chain)[:4] == [0, 2, 8, 0]
    with pytest.raises(DataError, match="refers to itself"):
        values("a", chain)


def test_a_loader_sees_later_changes_and_knows_copied_entries(chain):
    loader = DataLoader()
    loader.AddVariable("y")
    loader.AddSignalTree(chain)
    chain.AddFriend("f", "friend.root")
    assert loader.dataset().counts[0].selected == 10
    loader.AddSignalTree(chain.CopyTree("x==7"))
    with pytest.raises(DataError, match=r"twice.* entry 1 of .*a2\.root"):
        loader.dataset()


def test_cuts_combine_as_in_root():
    a, b, none = TCut("x>1"), TCut("name", "y||z"), TCut()
    assert a + b == a & b == "x>1" + b == a + "y||z" == "(x>1)&&(y||z)"
    assert (a | b) & a == "((x>1)||(y||z))&&(x>1)"
    assert "w" * a * 2 == "(w)*(x>1)*(2)"
    assert ~a == "!(x>1)"
    assert none + a == a | none == none * a == a != b
    assert ~none == ""
    with pytest.raises(TypeError, match="silently discard"):
        _ = a and b


def test_a_cut_built_in_a_loop_does_not_nest():
    cut = TCut()
    for value in range(500):
        cut += f"x!={value}"
    assert values(cut, {"x": [499, 500]}) == [0, 1]


@pytest.mark.parametrize(
    ("name", "tree"),
    [
        ("user.me.root/*.root*", "dir/t"),
        ("user.me.root/*", "dir/t"),
        ("user.*.root/*.root.*/dir/t", ""),
        ("user.me.root/*.root*:dir/t/", ""),
        ("user.me.root/out.root.1?#dir/t", "other"),
        ("$SAMPLES/out.root.1", "dir/t"),
        ("file:user.me.root/out.root.1", "dir/t"),
        (" user.me.root/out.root.1\n", "dir/t"),
    ],
)
def test_files_are_named_as_root_and_the_grid_name_them(chain, monkeypatch, name, tree):
    Path("user.me.root").mkdir()
    Path("a1.root").rename("user.me.root/out.root.1")
    monkeypatch.setenv("SAMPLES", "user.me.root")
    found = TChain(tree)
    assert found.Add(name) == 1
    assert values("x", found) == [*range(6)]
