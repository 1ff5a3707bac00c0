import subprocess
import sys

SCRIPT = """
from array import array
import ROOT
from pytmva import DataLoader, Formula, PytmvaError

def make(name, branch, values):
    tree, value, jets = ROOT.TTree(name, ""), array("d", [0]), ROOT.std.vector["float"]()
    tree.Branch(branch, value, "leaf_" + branch + "/D")
    tree.Branch(branch + "_jets", jets)
    for value[0] in values:
        jets.assign(int(value[0]) % 3, value[0])
        tree.Fill()
    tree.ResetBranchAddresses()
    return tree

def agrees(tree, *texts):
    for text in texts:
        count = tree.Draw(text, "", "goff")
        truth = [tree.GetV1()[i] for i in range(count)]
        assert count and Formula(text).evaluate(tree).tolist() == truth, text

def refused(tree, message):
    try:
        Formula("x").evaluate(tree)
    except PytmvaError as error:
        assert message in str(error), error
    else:
        raise AssertionError(message)

contents = [("a", "x", range(6)), ("b", "x", range(6, 10)), ("f", "y", range(20, 30))]
for path, branch, values in contents:
    with ROOT.TFile(path + ".root", "RECREATE") as file:
        file.mkdir("dir").cd()
        tree = make("t", branch, values)
        tree.SetAlias("stored", "2*" + branch)
        tree.Write()

file = ROOT.TFile("a.root")
agrees(file["dir/t"], "x", "leaf_x", "Sum$(x_jets)", "stored")
assert Formula("stored").evaluate(file).tolist() == [0, 2, 4, 6, 8, 10]
refused(file.Get("absent"), "null pointer")

chain, friend = ROOT.TChain("dir/t"), ROOT.TChain("dir/t")
chain.Add("[ab].root")
friend.Add("f.root")
chain.AddFriend(friend, "pal")
chain.SetAlias("both", "x+y")
chain.SetAlias("more", "both*Entry$")
agrees(chain, "x", "y", "pal.y", "more", "stored", "Sum$(y_jets)")

ROOT.gROOT.cd()
memory, other = make("memory", "x", range(5000)), make("other", "z", range(5000, 10000))
memory.AddFriend(other)
other.AddFriend(memory)
agrees(memory, "x", "other.z-x", "Sum$(x_jets)")
assert ROOT.gDirectory.GetName() == ROOT.gROOT.GetName()
other.BuildIndex("z")
refused(memory, "index")
memory.RemoveFriend(other)

output = ROOT.TFile("output.root", "RECREATE")
unwritten = memory.CopyTree("x>1 && x<10")
loader = DataLoader()
loader.AddVariable("x")
loader.SetInputTrees(unwritten, ROOT.TCut("x<6"), ROOT.TCut("x>=6"))
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), ROOT.TString("SplitMode=Block"))
assert loader.dataset().data.training.values[:, 0].tolist() == [2, 3, 6, 7]
assert ROOT.gDirectory.GetName() == "output.root"

with ROOT.TFile("objects.root", "RECREATE"):
    tree, split, whole = ROOT.TTree("t", ""), ROOT.TVector3(), ROOT.TVector3()
    tree.Branch("split.", split, 32000, 99)
    tree.Branch("whole", whole, 32000, 0)
    for i in range(4):
        split.SetXYZ(i, 2 * i, 0), whole.SetXYZ(0, 3 * i, 0)
        tree.Fill()
    tree.Write()
objects = ROOT.TFile("objects.root")
agrees(objects["t"], "split.fY", "whole.fY")

loader = DataLoader()
loader.AddVariable("x")
loader.AddSignalTree(file["dir/t"])
loader.AddSignalTree("a.root")
try:
    loader.dataset()
except PytmvaError as error:
    print(error)
"""


def test_root_objects_give_what_root_draws(run_root):
    assert "6 entries enter class 'Signal' twice" in run_root(SCRIPT)


def test_root_is_not_imported_for_other_sources():
    script = (
        "import sys; open('ROOT.py', 'w').write('raise SystemExit(1)')\n"
        "from pytmva import Formula\n"
        "print(Formula('x').evaluate({'x': [7]})[0], 'ROOT' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "7 False\n"


def test_cpp_strings_name_files_and_cuts(run_root):
    script = """
import numpy as np, uproot, ROOT, pytmva
with uproot.recreate("a.root") as file:
    file["t"] = {"x": np.arange(5)}
for text in ROOT.TString, ROOT.std.string:
    chain = pytmva.TChain(text("t"))
    chain.Add(text("a.root"))
    print(chain.GetEntries(text("x>1")), pytmva.Formula("x").evaluate(text("a.root:t")).sum())
"""
    assert list(map(float, run_root(script).split())) == [3, 10, 3, 10]
