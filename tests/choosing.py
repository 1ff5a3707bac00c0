"""Small loaders for each task, for the tests of folds and tuning."""

import numpy as np

from pytmva import DataLoader

TASKS = "Classification", "Multiclass", "Regression"
SPLIT = "int([event])%int([NumFolds])"
FIRST_EVENT = 2**60  # a double cannot tell these numbers apart


def tree(number, count=300, seed=0):
    """The classes differ in the means of x and y. t is x + y^2, with noise."""
    rng = np.random.default_rng([number, seed])
    x, y, noise = rng.normal(size=(3, count)).astype(np.float32)
    x, y = x + (number == 0), y + (number == 1)
    return {
        "x": x,
        "y": y,
        "t": x + y * y + noise / 2,
        "w": rng.uniform(0.5, 1.5, count).astype(np.float32),
        "event": FIRST_EVENT + 10**6 * number + np.arange(count),
    }


def class_names(task):
    names = {"Classification": ["Signal", "Background"], "Multiclass": ["A", "B", "C"]}
    return names.get(task, ["Regression"])


def loader_for(task="Classification", split="", test_seed=None, change=lambda columns: columns):
    """Every event is for training, unless `test_seed` adds others for testing."""
    loader = DataLoader("dataset")
    loader.AddVariable("x")
    loader.AddVariable("y")
    loader.AddSpectator("event")
    if task == "Regression":
        loader.AddTarget("t")
    for number, name in enumerate(class_names(task)):
        loader.AddTree(change(tree(number)), name, 1.0, "", "Training")
        if test_seed is not None:
            loader.AddTree(tree(number, seed=test_seed), name, 1.0, "", "Test")
        loader.SetWeightExpression("w", name)
    loader.PrepareTrainingAndTestTree("", f"NormMode=None:MixMode=Block:{split}")
    return loader
