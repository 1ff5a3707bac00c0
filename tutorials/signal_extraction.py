"""Count the signal in a mixed sample, and recover its distributions, with no cut.

The sample has 2000 signal events among 10,000, and the fit finds that share within errors.
Weighting by p(S|x) recovers the signal's missing momentum, which is an input. For the mass, which
is not, that weight is biased: it loses a third of the peak. sWeights recover it.
"""

import matplotlib.pyplot as plt
import numpy as np

import pytmva

rng = np.random.default_rng(2)


# sWeights need the mass to be independent of the inputs within each class.
def signal(count):
    met, btag = rng.gamma(4, 22, count), rng.beta(3, 1.2, count)
    return {"met": met, "btag": btag, "mass": rng.normal(125, 8, count)}


def background(count):
    met, btag = rng.gamma(2.2, 20, count), rng.beta(1.3, 2, count)
    return {"met": met, "btag": btag, "mass": 60 + rng.exponential(60, count)}


loader = pytmva.DataLoader("dataset")
loader.AddVariable("met")
loader.AddVariable("btag")
loader.AddSpectator("mass")
loader.AddSignalTree(signal(20_000))
loader.AddBackgroundTree(background(20_000))
factory = pytmva.Factory("signal_extraction", "!ModelPersistence")
bdt = factory.BookMethod(loader, "BDT", "BDT")
factory.TrainAllMethods()
factory.TestAllMethods()

hidden, rest = signal(2000), background(8000)
data = {name: np.append(hidden[name], rest[name]) for name in hidden}
fit = pytmva.fit_signal_fraction(bdt, data)
print(f"Signal fraction {fit.fraction}, yield {fit.signal_yield}, fit p = {fit.p_value:.2f}")

met_edges, mass_edges = np.linspace(0, 250, 26), np.linspace(60, 200, 29)
met = fit.weighted(data["met"], met_edges)
biased_mass = fit.weighted(data["mass"], mass_edges)
mass = fit.sweighted(data["mass"], "mass", mass_edges)
print("p-values that the mass is independent of the score:", mass.independence)


def draw_points(ax, histogram, style, label):
    errors = np.sqrt(histogram.variances())
    ax.errorbar(histogram.axes[0].centers, histogram.values(), errors, fmt=style, label=label)


figure, (left, middle, right) = plt.subplots(1, 3, figsize=(16, 4.8), layout="constrained")
scores = fit.histograms()
edges, below = scores["mixed"].axes[0].edges, scores["background"].values()
left.stairs(below + scores["signal"].values(), edges, fill=True, label="Fitted signal")
left.stairs(below, edges, fill=True, color="mistyrose", label="Fitted background")
draw_points(left, scores["mixed"], "k.", "Mixed sample")
middle.hist(hidden["met"], met_edges, alpha=0.3, label="True signal")
draw_points(middle, met, "k.", "Weighted by p(S|x)")
right.hist(hidden["mass"], mass_edges, alpha=0.3, label="True signal")
draw_points(right, biased_mass, "C3x", "Weighted by p(S|x): biased")
draw_points(right, mass.signal, "k.", "sWeights")
right.set_ylim(top=650)
for ax, label in [(left, "BDT score"), (middle, "Missing momentum [GeV]"), (right, "Mass [GeV]")]:
    ax.set(xlabel=label, ylabel="Events")
    ax.legend()
figure.savefig("signal_extraction.png")
