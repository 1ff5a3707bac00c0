"""Apply a trained BDT in three ways: in an event loop, by columns, and inside a numba loop.

All three give the same score for every event, to the last bit.
"""

from array import array
from pathlib import Path

import matplotlib.pyplot as plt
import numba
import numpy as np
import uproot

import pytmva

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "dijets.root"

loader = pytmva.DataLoader("dataset")
loader.AddVariable("mjj")
loader.AddVariable("met")
loader.AddVariable("balance := pt2 / pt1")
loader.AddSignalTree(f"{SAMPLE}:signal")
loader.AddBackgroundTree(f"{SAMPLE}:background")
loader.SetBackgroundWeightExpression("weight")
factory = pytmva.Factory("application", "Silent")
factory.BookMethod(loader, "BDT", "BDT")
factory.TrainAllMethods()

with uproot.open(SAMPLE) as file:
    columns = file["signal"].arrays(["mjj", "met", "pt1", "pt2"], library="np")

# In an event loop, as with TMVA: fill the buffers, and ask the Reader.
reader = pytmva.Reader()
mjj, met, balance = array("f", [0]), array("f", [0]), array("f", [0])
reader.AddVariable("mjj", mjj)
reader.AddVariable("met", met)
reader.AddVariable("balance := pt2 / pt1", balance)
reader.BookMVA("BDT", "dataset/weights/application_BDT.weights.xml")
in_loop = []
for i in range(len(columns["mjj"])):
    mjj[0], met[0] = columns["mjj"][i], columns["met"][i]
    balance[0] = columns["pt2"][i] / columns["pt1"][i]
    in_loop.append(reader.EvaluateMVA("BDT"))

# By columns: the model reads the branches that it needs, and evaluates its own formulas.
model = pytmva.load("dataset/weights/application_BDT.weights.npz")
by_columns = model.predict(f"{SAMPLE}:signal")


# In numba. The model is an argument, because numba would freeze a global into the code.
@numba.njit
def score_all(model, mjj, met, pt1, pt2):
    scores = np.empty(len(mjj))
    for i in range(len(mjj)):
        scores[i] = model.evaluate((mjj[i], met[i], pt2[i] / pt1[i]))
    return scores


in_numba = score_all(model.for_numba(), **columns)
print("Largest difference:", np.ptp([in_loop, by_columns, in_numba], axis=0).max())

figure, ax = plt.subplots(layout="constrained")
counts, edges, _ = ax.hist(by_columns, 40, alpha=0.3, label="By columns")
ax.hist(in_loop, edges, histtype="step", color="C0", label="Event loop")
ax.plot((edges[:-1] + edges[1:]) / 2, np.histogram(in_numba, edges)[0], "k.", label="numba")
ax.set(xlabel="BDT score", ylabel="Signal events")
ax.legend()
figure.savefig("application.png")
