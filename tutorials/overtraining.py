"""Overtrain a network on a small sample, and cure it with validation events.

Both networks have 141 weights and 300 training events, where the rule of Baum and Haussler asks for
1410. One runs to its last epoch: its ROC area is 1 on its training events, but under 0.8 on the
test sample, and the overtraining test fails. The other keeps the epoch of least validation loss,
and reaches over 0.83 on the test sample.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import pytmva

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "dijets.root"
NETWORK = "HiddenLayers=20:TrainingMethod=BFGS:NCycles=100:TestRate=1"

loader = pytmva.DataLoader("dataset")
for variable in ("mjj", "met", "btag", "deta := abs(eta1 - eta2)", "balance := pt2 / pt1"):
    loader.AddVariable(variable)
loader.AddSignalTree(f"{SAMPLE}:signal")
loader.AddBackgroundTree(f"{SAMPLE}:background")
loader.SetBackgroundWeightExpression("weight")
loader.PrepareTrainingAndTestTree("", "nTrain_Signal=150:nTrain_Background=150")

factory = pytmva.Factory("overtraining", "!ModelPersistence")
factory.BookMethod(loader, "MLP", "Last epoch", f"{NETWORK}:ValidationFraction=0")
# These validation events come out of the 300. Test events never decide anything.
factory.BookMethod(loader, "MLP", "Validated", f"{NETWORK}:ValidationFraction=0.3")
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()

report = factory.report(loader)
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(18, 5), layout="constrained")
pytmva.draw_scores(report, "Last epoch", log=True, ax=left)
pytmva.draw_history(report, "Validated", "loss", ax=middle)
middle.set(xlim=(0, 50), ylim=(0, 1.5))
pytmva.draw_scores(report, "Validated", ax=right)
figure.savefig("overtraining.png")
