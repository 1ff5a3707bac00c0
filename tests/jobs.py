"""Small trained jobs, for the tests of what is shown of them."""

import numpy as np

from pytmva import DataLoader, Factory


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
