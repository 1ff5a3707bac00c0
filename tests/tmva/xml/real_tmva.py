"""Real TMVA as the truth: its trainings, its Reader's scores, and its reference files."""

import csv

import numpy as np

TRAINING = """
import sys
import numpy as np
import ROOT

analysis, *bookings = sys.argv[1:]
factory = ROOT.TMVA.Factory("job", f"Silent:!DrawProgressBar:AnalysisType={analysis}")
loader = ROOT.TMVA.DataLoader("data")
for name in "abc":
    loader.AddVariable(name)
loader.AddSpectator("s")
if analysis == "Regression":
    loader.AddTarget("t")
trees = []
rng = np.random.default_rng(0)
classes = ["Regression"] if analysis == "Regression" else ["Background", "Signal"]
for shift, name in enumerate(classes):
    trees.append(ROOT.TNtuple(name, "", "a:b:c:s:t"))
    for a, b, c in rng.normal(shift, size=(600, 3)):
        trees[-1].Fill(a, a + b, round(2 * c), b, 20 + 3 * a + b * c)
    loader.AddTree(trees[-1], name)
loader.PrepareTrainingAndTestTree("", "")
for index, booking in enumerate(bookings):
    method, options = booking.split(" ")
    factory.BookMethod(loader, method, f"m{index}", options)
factory.TrainAllMethods()
"""

_SCRIPT = """
import sys
from xml.etree import ElementTree
import numpy as np
import ROOT

for path in sys.argv[1:]:
    root = ElementTree.parse(path).getroot()
    columns = root.findall("Variables/Variable") + root.findall("Spectators/Spectator")
    buffer = np.zeros(len(columns), np.float32)
    reader = ROOT.TMVA.Reader("!Color:Silent")
    for i, column in enumerate(columns):
        getattr(reader, "Add" + column.tag)(column.get("Expression"), buffer[i:])
    reader.BookMVA("model", path)
    analysis = root.find("GeneralInfo/Info[@name='AnalysisType']").get("value")
    scores = []
    for row in np.load(path + ".inputs.npy"):
        buffer[: len(row)] = row
        if analysis == "Classification":
            scores.append([reader.EvaluateMVA("model", SIGNAL_EFFICIENCY)])
        else:
            scores.append(list(getattr(reader, "Evaluate" + analysis)("model")))
    np.save(path + ".scores.npy", np.squeeze(scores))
"""
# TMVA reads members that it never set. With new memory full of ones, a score that depends on them
# is wrong in every run, not in a few.
_DIRTY_MEMORY = "glibc.malloc.perturb=254:glibc.malloc.tcache_count=0"


def real_scores(run_root, paths, inputs, signal_efficiency=0.0):
    """Score each file on its own inputs, all in one process, as ROOT is slow to start."""
    for path, values in zip(paths, inputs, strict=True):
        np.save(f"{path}.inputs.npy", values)
    script = f"SIGNAL_EFFICIENCY = {signal_efficiency}{_SCRIPT}"
    run_root(script, *paths, GLIBC_TUNABLES=_DIRTY_MEMORY)
    return [np.load(f"{path}.scores.npy") for path in paths]


def cases(reference):
    folder = reference / "tmva-weights"
    with (folder / "index.tsv").open() as index:
        return [
            (row["method"], folder / row["case"]) for row in csv.DictReader(index, delimiter="\t")
        ]


def assert_close(ours, theirs, name):
    error = abs(ours - theirs) / np.maximum(1, abs(theirs))
    assert error.max() < 1e-5, name
