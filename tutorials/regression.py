"""Correct the momentum of b jets, which lose some of it to neutrinos and in the forward detector.

The target is the factor that takes the measured momentum to the true one. It varies by 0.27 (RMS).
A linear fit leaves an error of about 0.14, and a bias that changes with eta. The BDT and the
network remove that bias, and reach under 0.11.
"""

from pathlib import Path

import matplotlib.pyplot as plt

from pytmva import DataLoader, Factory, Reader, Types, draw_residuals

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "jets.root"

loader = DataLoader("dataset")
loader.AddVariable("pt", "Measured momentum", "GeV")
loader.AddVariable("eta")
loader.AddVariable("lepton", "Lepton's share of the momentum", "")
loader.AddTarget("correction := true_pt / pt")
loader.AddRegressionTree(f"{SAMPLE}:b")
loader.PrepareTrainingAndTestTree("", "SplitMode=Random")

factory = Factory("regression", "TMVAReg.root", "AnalysisType=Regression")
factory.BookMethod(loader, Types.kLD, "LD")
factory.BookMethod(loader, Types.kMLP, "MLP")
factory.BookMethod(loader, Types.kBDT, "BDT")
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()

reader = Reader()
reader.BookMVA("BDT", "dataset/weights/regression_BDT.weights.xml")
(correction,) = reader.EvaluateRegression([60.0, 2.0, 0.2], "BDT")
print(f"A forward jet of 60 GeV with a lepton probably had {60 * correction:.0f} GeV.")

report = factory.report(loader)
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(18, 5), layout="constrained")
draw_residuals(report, "BDT", ax=left)
draw_residuals(report, "LD", "eta", ax=middle)
draw_residuals(report, "BDT", "eta", ax=right)
figure.savefig("regression.png")
