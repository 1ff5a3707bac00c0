"""Pseudo-experiments on two Gaussians, whose true discriminant is known."""

import numpy as np
from scipy.special import expit
from scipy.stats import kstest

import pytmva

DISTANCE = 1.5
WEIGHTINGS = ["even", "uneven", "signed"]


def draw(random, count, share=0.5, weighting="even", distance=DISTANCE):
    """Return scores, is-signal and weights, which leave the weighted shapes Gaussian."""
    is_signal = random.random(count) < share
    scores = random.normal(size=count)
    weights = np.ones(count)
    if weighting == "uneven":  # drawn too wide, so that the weight depends on the score
        scores *= 1.3
        weights = 1e-6 * np.exp(0.5 * (scores / 1.3) ** 2 - 0.5 * scores**2)
    if weighting == "signed":
        weights = np.where(random.random(count) < 0.15, -1.0, 1.0)
    return scores + distance * (is_signal - 0.5), is_signal, weights


def true_d(scores, distance=DISTANCE):
    return expit(distance * scores)


def assert_uniform(p_values):
    p_values = np.array(p_values)
    assert kstest(p_values, "uniform").pvalue > 0.005
    assert np.mean(p_values < 0.05) < 0.05 + 3 * np.sqrt(0.05 / len(p_values))


def booked(kind, training, test, options="", factory="Silent:!ModelPersistence", validation=None):
    """Train through the Factory. Samples are (variables, is-signal), with spectators by name."""
    loader = pytmva.DataLoader("data")
    names = [f"x{j}" for j in range(training[0].shape[1])]
    loader.SetInputVariables(names)
    for spectator in training[2] if len(training) > 2 else ():
        loader.AddSpectator(spectator)
    samples = {"Training": training, "Test": test, "Validation": validation}
    for use, (x, y, *others) in ((use, sample) for use, sample in samples.items() if sample):
        columns = dict(zip(names, x.T, strict=True)) | dict(*others)
        for name, rows in ("Signal", y), ("Background", ~y):
            loader.AddTree({k: v[rows] for k, v in columns.items()}, name, treetype=use)
    job = pytmva.Factory("job", factory)
    method = job.BookMethod(loader, kind, kind, options)
    job.TrainAllMethods()
    return method
