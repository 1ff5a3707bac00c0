"""Draw (1, 15, 1) networks from their posterior, given 500 events in one variable.

Of a chain of 10,000 networks, every 20th is kept and the last 20 are used. Their mean follows the
histogram ratio H_S / (H_S + H_B), and lies within 0.05 (RMS) of the true D(x) = s / (s + b).
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

import pytmva

rng = np.random.default_rng(1)
s, b = norm(0.8, 0.7), norm(-0.5, 1.3)
signal, background = s.rvs(250, rng), b.rvs(250, rng)

loader = pytmva.DataLoader("dataset")
loader.AddVariable("x")
loader.AddSignalTree({"x": signal}, 1.0, "train")
loader.AddBackgroundTree({"x": background}, 1.0, "train")
factory = pytmva.Factory("bayesian_1d", "!ModelPersistence")
CHAIN = "NChains=1:ChainLength=10000:Thinning=20:NNetworks=20"
bnn = factory.BookMethod(loader, "BNN", "BNN", f"HiddenLayers=15:VarTransform=None:{CHAIN}")
factory.TrainAllMethods()

x = np.linspace(-3, 3, 200)
networks, mean = bnn.model.predict_members({"x": x}), bnn.model.predict({"x": x})
truth = s.pdf(x) / (s.pdf(x) + b.pdf(x))
distance = np.sqrt(np.average((mean - truth) ** 2, weights=s.pdf(x) + b.pdf(x)))
print(f"RMS distance from the true D(x), over the events' density: {distance:.3f}")

edges = np.linspace(-3, 3, 16)
h_s, h_b = np.histogram(signal, edges)[0], np.histogram(background, edges)[0]
centres, ratio = (edges[:-1] + edges[1:]) / 2, h_s / (h_s + h_b)
errors = np.sqrt((h_s + 0.5) * (h_b + 0.5) / (h_s + h_b + 1) ** 3)  # not 0 where a class is absent

figure, ax = plt.subplots(layout="constrained")
ax.plot(x, networks, color="C0", alpha=0.3, linewidth=0.8)[0].set_label("Single networks")
ax.plot(x, mean, color="navy", linewidth=2.5, label="Their mean")
ax.plot(x, truth, "C3--", label="True D(x)")
ax.errorbar(centres, ratio, errors, fmt="ko", label="$H_S / (H_S + H_B)$")
ax.set(xlabel="x", ylabel="Probability of signal", ylim=(-0.03, 1))
ax.legend(loc="upper left")
figure.savefig("bayesian_1d.png")
