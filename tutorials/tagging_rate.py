"""Estimate a b-tagging rate, p(T|x) = p(x|T) p(T) / d(x), from two kernel densities.

For x = (pT, eta, phi), the estimate is about 0.04 (RMS) from the true rate. It is verified twice
on other jets, along each axis and along random rays through the origin. Its projections match the
ratio of tagged to all jets, and all jets weighted by it reproduce the tagged ones (p > 0.05).
Kernels smooth the rate a little, which a much larger sample of other jets would show.
"""

import matplotlib.pyplot as plt
import numpy as np

import pytmva

rng = np.random.default_rng(1)


def true_rate(jets):
    pt, eta, phi = jets.T
    return 0.5 * np.tanh(pt / 60) * (1 - 0.08 * eta**2) * (1 + 0.2 * np.sin(phi))


def generate(count):
    pt, eta = 20 + rng.exponential(35, count), 5 * rng.beta(1.5, 1.5, count) - 2.5
    jets = np.column_stack([pt, eta, rng.uniform(-np.pi, np.pi, count)])
    return jets, rng.random(count) < true_rate(jets)


jets, is_tagged = generate(10_000)
kde = pytmva.KDE(limits={0: (20, None), 1: (-2.5, 2.5)}, periodic={2: (-np.pi, np.pi)})
rate = kde.conditional(jets, jets[is_tagged])

jets, is_tagged = generate(4000)
estimate = rate.probability(jets)
distance = np.sqrt(np.mean((estimate - true_rate(jets)) ** 2))
print(f"RMS distance from the true rate: {distance:.3f}")
verification = pytmva.verify_discriminant(
    estimate, jets, is_tagged, equal_priors=False, labels=["pT", "eta", "phi"]
)
print(verification)

figure, axes = plt.subplots(2, 5, figsize=(17, 7), layout="constrained", sharex="col")
pulls = []
for (above, below), label in zip(axes.T, ["pT", "eta", "phi", "ray 1", "ray 2"], strict=True):
    projection = verification.closure.projections[label]
    along = jets @ projection.direction
    edges = np.linspace(*np.quantile(along, [0.01, 0.99]), 13)
    centres = (edges[:-1] + edges[1:]) / 2
    total, tagged, weighted = (
        np.histogram(along, edges, weights=w)[0] for w in (None, 1.0 * is_tagged, estimate)
    )

    # First: the ratio of the two densities' own projections, against that of the counts.
    numerator, denominator = (
        density.projection(projection.direction).density(centres)
        for density in (rate.tagged, rate.all)
    )
    projected = rate.share * numerator / denominator
    errors = np.sqrt(projected * (1 - projected) / total)
    pulls.extend((tagged / total - projected) / errors)
    above.errorbar(centres, tagged / total, errors, fmt="k.", label="Tagged / all jets")
    above.plot(centres, projected, label="Projected p(T|x)")
    above.set_ylim(0, 0.75)

    # Second: all jets, weighted by the rate, against the tagged ones.
    below.errorbar(centres, tagged, np.sqrt(tagged), fmt="k.", label="Tagged jets")
    below.stairs(weighted, edges, label="All jets, weighted")
    below.set(xlabel=label, title=f"p = {projection.p_value:.2f}")
pull = np.sqrt(np.square(pulls).mean())
print(f"Projected rates: the pulls of {len(pulls)} bins have an RMS of {pull:.2f}")
for ax, label in zip(axes[:, 0], ["Tagging rate", "Jets"], strict=True):
    ax.set_ylabel(label)
    ax.legend()
figure.savefig("tagging_rate.png")
