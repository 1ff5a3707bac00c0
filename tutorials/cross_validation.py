"""Train on every event, and still score each with a model that never saw it.

The event number deals the sample into four folds, and one weight file holds a model for each. These
variables are nearly independent, so Likelihood beats the BDT, by about 0.003 in ROC area. That is
within the error of either, but several times the paired error of their difference. The loaded model
picks each event's fold itself, and so repeats the pooled scores.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import pytmva

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "dijets.root"

loader = pytmva.DataLoader("dataset")
for variable in ("mjj", "met", "btag", "deta := abs(eta1 - eta2)", "balance := pt2 / pt1"):
    loader.AddVariable(variable)
loader.AddSpectator("event")
# Only the training sample is folded, so give it every event.
loader.AddSignalTree(f"{SAMPLE}:signal", 1.0, "Training")
loader.AddBackgroundTree(f"{SAMPLE}:background", 1.0, "Training")
loader.SetBackgroundWeightExpression("weight")

options = "NumFolds=4:SplitExpr=int([event])%int([NumFolds])"
cv = pytmva.CrossValidation("folds", loader, "folds.root", options)
bdt = cv.BookMethod("BDT", "BDT")
likelihood = cv.BookMethod("Likelihood", "Likelihood")
cv.Evaluate()

gain = pytmva.compare(bdt, likelihood).difference("Likelihood", "BDT")
print(f"\nThe folds of the BDT have a mean ROC area of {bdt.GetROCAverage():.4f}.")
print(f"Pooled, Likelihood beats it by {gain}.")

# In the analysis: the model reads the event number from the tree, like its variables.
model = pytmva.load("dataset/weights/folds_BDT.weights.npz")
signal_scores = model.predict(f"{SAMPLE}:signal")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
bdt.DrawAvgROCCurve(drawFolds=True, ax=left)
pytmva.draw_roc(cv.report(), log=True, ax=right)
figure.savefig("cross_validation.png")
