"""Search for a rare signal with a (14, 40, 1) Bayesian network, trained on 250 + 250 events.

The variables are (ET, eta, phi) of four jets, and the missing (ET, phi). The output n(x) is the
mean of the last 100 networks kept, every 20th of a chain of 10,000, with 641 weights each.

With signal to background at 1:25000, S/sqrt(B) rises as the cut on n(x) tightens from 0.9 to 0.95
and 0.99. An equal mixture of the classes, weighted by n(x), reproduces the signal's distributions:
along each axis and random ray, under 5% of the weight is misplaced. The p-values are small all
the same, since 4000 events can see the faults of a model that learnt from 500.
"""

import matplotlib.pyplot as plt
import numpy as np

import pytmva

CUTS = [0.9, 0.95, 0.99]
rng = np.random.default_rng(1)


def generate(count, jet_scale, eta_width, met_scale):
    ets = 20 + np.sort(rng.gamma(2, jet_scale, (4, count)), axis=0)[::-1]
    events = {}
    for jet, et in enumerate(ets, 1):
        events[f"et{jet}"] = et
        events[f"eta{jet}"] = rng.normal(0, eta_width, count)
        events[f"phi{jet}"] = rng.uniform(-np.pi, np.pi, count)
    return events | {
        "met": rng.gamma(3, met_scale, count),
        "met_phi": rng.uniform(-np.pi, np.pi, count),
    }


def signal(count):
    return generate(count, jet_scale=45, eta_width=1.1, met_scale=45)


def background(count):
    return generate(count, jet_scale=22, eta_width=1.4, met_scale=20)


loader = pytmva.DataLoader("dataset")
labels = list(signal(1))
for label in labels:
    loader.AddVariable(label)
loader.AddSignalTree(signal(5000))
loader.AddBackgroundTree(background(200_000))  # enough for some to pass the tightest cut
loader.PrepareTrainingAndTestTree("", "nTrain_Signal=250:nTrain_Background=250")
factory = pytmva.Factory("bayesian_14d", "!ModelPersistence")
CHAIN = "NChains=1:ChainLength=10000:Thinning=20:NNetworks=100"
bnn = factory.BookMethod(loader, "BNN", "BNN", f"HiddenLayers=40:LeapfrogSteps=10:{CHAIN}")
factory.TrainAllMethods()
factory.TestAllMethods()

report = factory.report(loader)
selections = report.selections("BNN", signal=1000, background=1000 * 25_000)
print(pytmva.cut_table(selections, CUTS))

# For a ratio k other than 1, the weight would be pytmva.signal_weight(n, k).
mixture = np.hstack([list(signal(2000).values()), list(background(2000).values())]).T
is_signal = np.arange(len(mixture)) < 2000
n = bnn.model.predict(mixture)
verification = pytmva.verify_discriminant(n, mixture, is_signal, labels=labels)
projections = verification.closure.projections
misplaced = max(
    abs(each.expected.values() - each.observed.values()).sum() / 2 / each.observed.values().sum()
    for each in projections.values()
)
print(verification)
print(f"Misplaced weight in the worst projection: {misplaced:.1%}")

figure, axes = plt.subplots(2, 3, figsize=(16, 8.5), layout="constrained")
pytmva.draw_scores(report, "BNN", log=True, ax=axes.flat[0])
values, errors = np.transpose([each.significances["S/sqrt(B)"] for each in selections.beyond(CUTS)])
axes.flat[1].errorbar(CUTS, values, errors, fmt="ko")
axes.flat[1].set(xlabel="Cut on n(x)", ylabel=r"$S / \sqrt{B}$", xticks=CUTS, ylim=(0, None))
for ax, label in zip(axes.flat[2:], ["met", "et1", "eta1", "ray 1"], strict=True):
    observed, expected = projections[label].observed, projections[label].expected
    along = observed.axes[0]
    ax.stairs(expected.values(), along.edges, label="Mixture, weighted by n(x)")
    ax.errorbar(
        along.centers, observed.values(), observed.variances() ** 0.5, fmt="k.", label="Signal"
    )
    ax.set(xlabel=label, ylabel="Events")
axes.flat[2].legend()
figure.savefig("bayesian_14d.png")
