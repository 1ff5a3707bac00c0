"""Samples for regression and multiclass whose best outputs are known."""

import numpy as np
from scipy.special import softmax

NOISE = np.array([0.1, 20.0])
CENTRES = np.array([[0, 0, 0], [1.5, 0, 0], [0, 1.5, 0]])
FRACTIONS = np.array([0.6, 0.3, 0.1])


def true_targets(x):
    return np.column_stack([np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2, 1000 + 100 * x[:, 0]])


def curved(count, seed=0):
    """Return three variables, of which the last is idle, and two targets with `NOISE`."""
    rng = np.random.default_rng(seed)
    x = np.float32(rng.uniform(-1.5, 1.5, (count, 3)))
    return x, true_targets(x) + NOISE * rng.normal(size=(count, 2))


def blobs(count, seed=0):
    """Return three variables, of which the last is idle, and class numbers with `FRACTIONS`."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(3, count, p=FRACTIONS)
    return np.float32(CENTRES[classes] + rng.normal(size=(count, 3))), classes


def true_shares(x, fractions=FRACTIONS):
    return softmax(np.log(fractions) - np.square(x[:, None] - CENTRES).sum(axis=2) / 2, axis=1)
