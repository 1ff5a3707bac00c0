"""Compare a box of cuts with Fisher's plane, and help Fisher with an absolute value.

In x and y, the class means differ by (-0.9, -1.0) and the covariances add up to diag(0.25, 0.29),
so Fisher's slopes are in proportion to (-3.6, -3.448). Its plane beats any box, with a ROC area
of 0.995 against 0.985.

In z, the classes differ only in width. Fisher gives z a slope near 0, and the log points that out.
With abs(z) in its place, the ROC area rises to 0.998.
"""

import matplotlib.pyplot as plt
import numpy as np

import pytmva

EVENTS = 40_000
rng = np.random.default_rng(1)
width_x, width_y = np.sqrt([0.25 / 2, 0.29 / 2])
signal = rng.normal([0, 0, 0], [width_x, width_y, 0.3], (EVENTS, 3))
background = rng.normal([0.9, 1.0, 0], [width_x, width_y, 1.5], (EVENTS, 3))


def loader_of(name, *variables):
    loader = pytmva.DataLoader(name)
    for variable in variables:
        loader.AddVariable(variable)
    loader.AddSignalTree(dict(zip("xyz", signal.T, strict=True)))
    loader.AddBackgroundTree(dict(zip("xyz", background.T, strict=True)))
    return loader


factory = pytmva.Factory("cuts_and_fisher", "!ModelPersistence:!Report")
plane = loader_of("plane", "x", "y")
cuts = factory.BookMethod(plane, "Cuts", "Cuts", "VarProp=FSmart")
fisher = factory.BookMethod(plane, "Fisher", "Fisher")
with_z = factory.BookMethod(loader_of("with_z", "x", "y", "z"), "Fisher", "With z")
with_abs = factory.BookMethod(loader_of("with_abs", "x", "y", "abs(z)"), "Fisher", "With abs(z)")
factory.TrainAllMethods()
factory.TestAllMethods()
factory.EvaluateAllMethods()

# The output is linear, so a unit step along a variable gives its slope.
offset = with_z.model.predict(np.zeros((1, 3)))
slopes = with_z.model.predict(np.eye(3)) - offset
print("Slopes of x, y and z, scaled to -3.6 for x:", (slopes * -3.6 / slopes[0]).round(3))
box = pytmva.best_working_point(cuts.model, signal=1000, background=1000)
print("The box with the highest S/sqrt(S+B):", box.formula)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(16, 4.8), layout="constrained")
pytmva.draw_scatter(factory.report(plane).inputs, "x", "y", ax=left)
x, y = np.meshgrid(np.linspace(*left.get_xlim(), 400), np.linspace(*left.get_ylim(), 400))
grid = {"x": x.ravel(), "y": y.ravel()}
left.contour(x, y, fisher.model.predict(grid).reshape(x.shape), [0], colors="k")
left.contour(x, y, box.model.predict(grid).reshape(x.shape), [0.5], colors="k", linestyles="--")
left.set(xlim=(-1.1, 2.1), ylim=(-1.2, 2.7))
left.set_title("Fisher's plane (solid) and the best box (dashed)")
pytmva.draw_variable(factory.report("with_z").inputs, "z", ax=middle)
for method in (cuts, fisher, with_z, with_abs):
    roc = method.evaluation.test.roc
    label = f"{method.GetName()}: {method.GetROCIntegral():.4f}"
    style = ":" if method is with_z else "-"
    right.plot(roc.signal_efficiency, roc.background_rejection, style, label=label)
right.set(xlim=(0.85, 1), ylim=(0.85, 1), xlabel="Signal efficiency", ylabel="Background rejection")
right.legend(title="ROC area", loc="lower left")
figure.savefig("cuts_and_fisher.png")
