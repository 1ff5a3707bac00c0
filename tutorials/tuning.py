"""Tune the options that a booking leaves open, and ask whether it helped.

With TMVA's defaults, gradient boosting learns too fast for 3000 events. Tuning it on folds of the
training sample raises the ROC area of the test sample, which took no part, by 0.03. A scan over a
space of your own shows the same: the best learning rate is far below TMVA's 1.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import pytmva

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "dijets.root"
BOOKING = "BoostType=Grad:NTrees=200"

loader = pytmva.DataLoader("dataset")
for variable in ("mjj", "met", "btag", "deta := abs(eta1 - eta2)", "balance := pt2 / pt1"):
    loader.AddVariable(variable)
loader.AddSignalTree(f"{SAMPLE}:signal")
loader.AddBackgroundTree(f"{SAMPLE}:background")
loader.SetBackgroundWeightExpression("weight")
loader.PrepareTrainingAndTestTree("", "nTrain_Signal=1500:nTrain_Background=1500")

factory = pytmva.Factory("tuning", "Defaults=TMVA:!ModelPersistence")
tuned = factory.BookMethod(loader, "BDT", "Tuned", BOOKING)
factory.OptimizeAllMethods(trials=24)
factory.BookMethod(loader, "BDT", "Untuned", BOOKING)  # booked afterwards, so left as it is
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()
gain = factory.comparison().difference("Tuned", "Untuned")

space = {"Shrinkage": [0.003, 0.01, 0.03, 0.1, 0.3, 1.0], "MaxDepth": [2, 5]}
scan = pytmva.tune(loader, "BDT", space, BOOKING, file="scan.json")  # a rerun resumes from it
print(f"\nTuning gained {gain}. To book the best of the scan, give the keywords {scan.options}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained", sharey=True)
areas = [trial.merit.value for trial in tuned.tuning.trials]
left.plot(areas, "o", label="Trials")
left.axhline(areas[0], color="grey", linestyle="--", label="As booked")
left.set(title="OptimizeAllMethods", xlabel="Trial", ylabel="ROC area on the folds")
for depth in space["MaxDepth"]:
    areas = [trial.merit.value for trial in scan.trials if trial.options["MaxDepth"] == depth]
    right.semilogx(space["Shrinkage"], areas, "o-", label=f"MaxDepth={depth}")
right.set(title="A space of your own", xlabel="Shrinkage")
left.legend()
right.legend()
figure.savefig("tuning.png")
