"""Fitting a method to plain arrays, and samples whose true discriminant is known."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from pytmva import log
from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.methods.registry import METHODS
from pytmva.model import Model
from pytmva.tmva.option_strings import parse_options
from pytmva.training import Trainer

SHIFT = np.array([1.0, 0.6, 0.3])


def gaussians(count, seed=0):
    """Return three variables and is-signal. The log-odds of signal are `x @ SHIFT`."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2 == 0
    return np.float32(rng.normal(size=(count, 3)) + np.outer(y - 0.5, SHIFT)), y


def true_probability(x):
    return expit(x @ SHIFT)


def _variables(x):
    return tuple(Variable.parse(f"x{j}") for j in range(x.shape[1]))


def _two_classes(x, y, weights, validation=None):
    sample = Sample.of(x, ~y, weights)
    held = sample[:0] if validation is None else Sample.of(validation[0], ~validation[1])
    return TrainingData(_variables(x), ("Signal", "Background"), sample, held)


def _train(kind, options, dataset, task=None):
    with log.styled(log.Style(silent=True)):
        return Trainer(dataset, task).train(
            kind, kind, parse_options(METHODS[kind].options, options)
        )


def fit(kind, options, x, y, weights=None, validation=None, tmva_defaults=False):
    """Return the model and the method's `Fit`. `validation` is (variables, is-signal)."""
    method, data = METHODS[kind], _two_classes(x, y, weights, validation)
    with log.styled(log.Style(silent=True)):
        fitted = method.fit(
            data, parse_options(method.options, options, tmva_defaults=tmva_defaults)
        )
    return Model(kind, kind, data.variables, fitted.predictor), fitted


def trained_for(task, kind, options, x, truth, weights=None):
    """Train on targets (events, targets), or on class numbers. It tests on the same events."""
    if task == "Regression":
        values = np.float32(truth).reshape(len(x), -1)
        sample = replace(Sample.of(x, np.zeros(len(x)), weights), targets=values)
        names, targets = ("Regression",), [Variable.parse(f"t{j}") for j in range(values.shape[1])]
    else:
        sample = Sample.of(x, truth, weights)
        names, targets = tuple(f"c{k}" for k in range(max(truth) + 1)), []
    data = TrainingData(_variables(x), names, sample, sample[:0], tuple(targets))
    return _train(kind, options, Dataset("", data, sample), task)


def trained(kind, options, x, y, weights=None, test=None):
    """Go through the Trainer, which applies VarTransform. `test` is (variables, is-signal)."""
    test_x, test_y = test or gaussians(4000, seed=99)
    dataset = Dataset("", _two_classes(x, y, weights), Sample.of(test_x, ~test_y))
    return _train(kind, options, dataset)
