"""pytmva finds a TTree's baskets itself, so each way in which ROOT lays them out is tried."""

import contextlib

import numpy as np
import pytest

import pytmva
from pytmva.errors import DataError

ENTRIES = 500
WRITING = """
import sys
import numpy as np
import ROOT

x, n, jets = np.zeros(1, np.float32), np.zeros(1, np.uint64), ROOT.std.vector["float"]([1, 2])
entries = int(sys.argv[1])

def write(name, change=repr, at=entries // 2, finish=ROOT.TTree.Write, compression=101, leaf="x/F"):
    with ROOT.TFile(name + ".root", "RECREATE", "", compression):
        tree = ROOT.TTree("t", "a long title" * 30)
        tree.Branch("jets", jets)
        tree.Branch("x", x, leaf, 300)
        tree.Branch("n", n, "n/l")
        for entry in range(entries):
            if entry == at:
                change(tree)
            x[0], n[0] = entry / 4, 3 * entry
            tree.Fill()
        finish(tree)

for name, compression in {"zlib": 101, "lzma": 207, "lz4": 404, "zstd": 505, "raw": 0}.items():
    write(name, compression=compression)
write("renamed_leaf", leaf="other/F")
write("half_floats", leaf="x/f[0,0,14]")
write("saved_twice", lambda tree: tree.AutoSave("FlushBaskets"))
write("clusters", lambda tree: [tree.SetAutoFlush(size) for size in (50, 20)])
write("unflushed", finish=ROOT.TTree.AutoSave)
write("referenced", lambda tree: (ROOT.TRef(tree), ROOT.TRef(tree.GetBranch("x"))))
write("branch_elsewhere", lambda tree: tree.GetBranch("x").SetFile("elsewhere.root"), at=0)
write("late_branch", lambda tree: tree.Branch("late", x, "late/F"))

chain = ROOT.TChain("t")
for name in "clusters", "zstd":
    chain.Add(name + ".root")
chain.Merge("merged.root", "fast")
"""
LAYOUTS = [
    *("zlib", "lzma", "lz4", "zstd", "raw", "renamed_leaf", "half_floats", "saved_twice"),
    *("clusters", "unflushed", "referenced", "late_branch", "merged"),
]


@pytest.fixture(scope="module")
def folder(run_root, tmp_path_factory):
    with contextlib.chdir(path := tmp_path_factory.mktemp("trees")):
        run_root(WRITING, ENTRIES)
    return path


def values(path, branch):
    return np.asarray(pytmva.Formula(branch).evaluate(f"{path}.root:t"))


def test_the_values_are_those_that_were_filled(folder):
    for layout in LAYOUTS:
        entries = np.tile(np.arange(ENTRIES), 2 if layout == "merged" else 1)
        np.testing.assert_array_equal(values(folder / layout, "x"), entries / 4, layout)
        np.testing.assert_array_equal(values(folder / layout, "n"), 3 * entries, layout)


def test_a_branch_with_fewer_entries_than_its_tree_is_refused(folder):
    with pytest.raises(DataError, match=r"'late' .* fewer entries"):
        values(folder / "late_branch", "late")


def test_a_branch_in_another_file_is_not_sought_in_this_one(folder):
    with pytest.raises(DataError, match=r"'x' .* another file, elsewhere\.root"):
        values(folder / "branch_elsewhere", "x")
    np.testing.assert_array_equal(values(folder / "branch_elsewhere", "n"), 3 * np.arange(ENTRIES))
