"""Try SVM kernels on a disc of signal inside a ring of background.

No plane separates them: the linear kernel's ROC area is near 0.5, and the curved ones pass 0.98.
The kernel (x.y)^2 is the dot product after the map to (x1^2, sqrt(2) x1 x2, x2^2), so a linear SVM
on those three variables is the same machine. Their scores agree to 0.001.
"""

import matplotlib.pyplot as plt
import numpy as np

import pytmva

EVENTS = 1000
rng = np.random.default_rng(1)


def ring(radius):
    r, angle = rng.normal(radius, 0.2, EVENTS), rng.uniform(0, 2 * np.pi, EVENTS)
    return {"x1": r * np.cos(angle), "x2": r * np.sin(angle)}


signal, background = ring(0.3), ring(1.0)


def loader_of(name, *variables):
    loader = pytmva.DataLoader(name)
    for variable in variables:
        loader.AddVariable(variable)
    loader.AddSignalTree(signal)
    loader.AddBackgroundTree(background)
    return loader


plain, mapped = loader_of("plain", "x1", "x2"), loader_of("mapped", "x1^2", "sqrt(2)*x1*x2", "x2^2")
factory = pytmva.Factory("svm_kernels", "!ModelPersistence:!Report")
FIXED = "C=1:Tol=1e-4:VarTransform=None"  # a transformation would spoil the identity
linear = factory.BookMethod(plain, "SVM", "Linear", f"Kernel=Linear:{FIXED}")
gaussian = factory.BookMethod(plain, "SVM", "Gaussian")  # chooses its own C and Gamma
square = factory.BookMethod(plain, "SVM", "(x.y)^2", f"Kernel=Polynomial:Order=2:Theta=0:{FIXED}")
after_map = factory.BookMethod(mapped, "SVM", "Linear after the map", f"Kernel=Linear:{FIXED}")
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()

x1, x2 = np.meshgrid(*[np.linspace(-1.6, 1.6, 100)] * 2)
grid = {"x1": x1.ravel(), "x2": x2.ravel()}
difference = abs(square.model.predict(grid) - after_map.model.predict(grid)).max()
print(f"The kernel and the map differ by at most {difference:.1g}")

figure, axes = plt.subplots(1, 4, figsize=(16, 4.4), layout="constrained", sharey=True)
for ax, method in zip(axes, (linear, gaussian, square, after_map), strict=True):
    for label, events, colour in [("Signal", signal, "C0"), ("Background", background, "C3")]:
        ax.scatter("x1", "x2", data=events, s=3, color=colour, label=label)
    scores = method.model.predict(grid).reshape(x1.shape)
    ax.contour(x1, x2, scores, [0.269, 0.5, 0.731], colors="k", linestyles=[":", "-", ":"])
    ax.set(title=f"{method.GetName()}: ROC area {method.GetROCIntegral():.3f}", xlabel="x1")
axes[0].set_ylabel("x2")
axes[0].legend(loc="upper left", markerscale=3, framealpha=1)
figure.suptitle("Each machine's boundary (solid) and margins (dotted)")
figure.savefig("svm_kernels.png")
