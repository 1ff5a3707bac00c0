"""Small trained jobs, for the tests of what is shown of them."""

import numpy as np

from pytmva import DataLoader, Factory

SMALL_FOREST = "BoostType=Grad:NTrees=60:MaxDepth=3:Shrinkage=0.2"


def events(is_signal, count=2000):
    """x and y differ in mean, wide in width, and noise in nothing. mass follows x."""
    rng = np.random.default_rng(int(is_signal))
    x, y, wide, noise, other, smear = rng.normal(size=(6, count)).astype(np.float32)
    x, y, wide = x + is_signal, (y + x + is_signal) / 2, 3 + wide * (1 + is_signal)
    return {
        "x": x,
        "y": y,
        "wide": wide,
        "noise": noise,
        "mass": x + smear,
        "other": other,
        "w": rng.uniform(0.5, 1.5, count).astype(np.float32),
    }


def loader_of(signal, background, variables, spectators=(), split="", title=""):
    loader = DataLoader("dataset")
    for variable in variables:
        loader.AddVariable(variable, title, "")
    for spectator in spectators:
        loader.AddSpectator(spectator)
    loader.AddSignalTree(signal)
    loader.AddBackgroundTree(background)
    loader.SetWeightExpression("w")
    loader.PrepareTrainingAndTestTree("", f"SplitMode=Block:NormMode=None:{split}")
    return loader


def trained(output=None, options="Silent", title="Fisher", **loading):
    variables, spectators = ["x", "y", "wide", "noise"], ["mass", "other"]
    loader = loader_of(events(True), events(False), variables, spectators, **loading)
    factory = Factory("job", output, f"!ModelPersistence:{options}")
    factory.BookMethod(loader, "Fisher", title)
    factory.BookMethod(loader, "BDT", "BDT")
    factory.TrainAllMethods()
    return factory


def regression_events(count=3000):
    """t is 2 a + b^2 with noise of width 0.5, and u is 100 (a - b) with noise of width 10."""
    rng = np.random.default_rng(0)
    a, b, noise, one, other = rng.normal(size=(5, count)).astype(np.float32)
    t, u, w = 2 * a + b * b + one / 2, 100 * (a - b) + 10 * other, rng.uniform(0.5, 1.5, count)
    return {"a": a, "b": b, "noise": noise, "t": t, "u": u, "w": np.float32(w), "s": a + b}


def regression(targets=("t",), output=None, options="Silent", events=None, variables=None):
    """The first half of the events trains an LD and a BDT."""
    loader = DataLoader("dataset")
    for variable in variables or ("a", "b", "noise"):
        loader.AddVariable(variable)
    for target in targets:
        loader.AddTarget(target)
    loader.AddSpectator("s")
    loader.AddRegressionTree(events or regression_events())
    loader.SetWeightExpression("w", "Regression")
    loader.PrepareTrainingAndTestTree("", "SplitMode=Block:NormMode=None")
    factory = Factory("job", output, f"!ModelPersistence:{options}")
    factory.BookMethod(loader, "LD", "LD")
    factory.BookMethod(loader, "BDT", "BDT", SMALL_FOREST)
    factory.TrainAllMethods()
    return factory


def class_events(number, count=1200):
    """The classes lie on a circle in a and b, and weigh more as their number rises."""
    rng = np.random.default_rng(number)
    a, b, noise = rng.normal(size=(3, count)).astype(np.float32)
    a, b = a + np.float32(np.cos(2 * number)), b + np.float32(np.sin(2 * number))
    w = np.float32(rng.uniform(0.5, 1.5, count) * (1 + number))
    return {"a": a, "b": b, "noise": noise, "w": w}


def multiclass(names=("e", "mu", "pi"), output=None, options="Silent", split="NormMode=None"):
    """The first half of each class trains a BDT, and a poorer one."""
    loader = DataLoader("dataset")
    for variable in "a", "b", "noise":
        loader.AddVariable(variable)
    for number, name in enumerate(names):
        loader.AddTree(class_events(number), name)
        loader.SetWeightExpression("w", name)
    loader.PrepareTrainingAndTestTree("", f"SplitMode=Block:{split}")
    factory = Factory("job", output, f"!ModelPersistence:AnalysisType=Multiclass:{options}")
    factory.BookMethod(loader, "BDT", "Few", "BoostType=Grad:NTrees=3:MaxDepth=1")
    factory.BookMethod(loader, "BDT", "BDT", SMALL_FOREST)
    factory.TrainAllMethods()
    return factory
