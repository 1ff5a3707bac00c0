"""Give each region of the detector its own classifier, with the variables that work there.

Beyond |eta| = 1.3 the flight distance is too long and the vertex mass says nothing. One Fisher
discriminant for all jets tells b from light with a ROC area of about 0.93. One for each region
reaches about 0.98, although eta itself is only a spectator.
"""

from pathlib import Path

import matplotlib.pyplot as plt

from pytmva import DataLoader, Factory, Types, draw_roc, draw_variable, load

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "jets.root"

loader = DataLoader("dataset")
for variable in ("mass", "flight", "tracks"):
    loader.AddVariable(variable)
loader.AddSpectator("eta")
loader.AddSignalTree(f"{SAMPLE}:b")
loader.AddBackgroundTree(f"{SAMPLE}:light")
loader.PrepareTrainingAndTestTree("", "SplitMode=Random")

factory = Factory("categories", "TMVACC.root", "AnalysisType=Classification")
whole = factory.BookMethod(loader, Types.kFisher, "Fisher")
divided = factory.BookMethod(loader, Types.kCategory, "By region")
divided.AddMethod("abs(eta) <= 1.3", "mass:flight:tracks", Types.kFisher, "Central", "")
divided.AddMethod("abs(eta) > 1.3", "flight:tracks", Types.kFisher, "Forward", "")
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()

# One weight file holds both regions. Given a tree, the model reads eta from it too.
model = load(divided.weight_file)
scores = model.predict(f"{SAMPLE}:c")
print(f"{(scores > 0).mean():.0%} of the c jets would pass for b jets.")

report = factory.report(loader)
figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.8), layout="constrained")
draw_variable(report.inputs, "flight", ax=left)
draw_roc(report, ax=right)
figure.savefig("categories.png")
