"""Models of every kind that XML holds, made without training."""

import msgspec
import numpy as np

from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.predictors.forest import Forest
from pytmva.predictors.linear import Linear
from pytmva.predictors.trees import LEAF, Trees
from pytmva.transforms.fitting import fit_chain

VARIABLES = tuple(map(Variable.parse, ["a", "sum := a + b", "c[1]", "n"]))


def events(count, seed=0):
    """Correlated, skewed and spiked variables, and an integer one."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, count))
    spiked = np.where(rng.random(count) < 0.1, -999, np.exp(c))
    return np.column_stack([a, a + b, spiked, rng.poisson(2, count)]).astype(np.float32)


def chain(text, values=None):
    values = events(3000) if values is None else values
    weights = np.random.default_rng(1).uniform(-0.2, 1, len(values))
    sample = Sample.of(values, values[:, 0] < 0, weights)
    variables = VARIABLES[: values.shape[1]]
    return fit_chain(text, TrainingData(variables, ("Signal", "Background"), sample, sample[:0]))


def trees(count, leaves=None, planes=0, transforms=None, seed=0):
    """Grow uneven trees, the first a lone leaf, that cut exactly at values of `events(300, 5)`."""
    rng = np.random.default_rng(seed)
    values = transforms.apply(events(300, 5)) if transforms else events(300, 5)
    starts, nodes = [0], []
    for tree in range(count):
        depths = [0]
        for depth in depths:
            if (tree or count == 1) and rng.random() < 1 - depth / 5:
                variable = rng.integers(4 + planes)
                cut = rng.choice(values[:, variable]) if variable < 4 else rng.normal()
                nodes.append((variable, cut, len(depths), 0))
                depths += [depth + 1] * 2
            else:
                nodes.append((LEAF, 0, 0, rng.choice(leaves) if leaves else rng.normal(0, 0.2)))
        starts.append(len(nodes))
    variable, cut, left, value = np.transpose(nodes)
    return Trees(
        np.int32(starts),
        np.int32(variable),
        np.ascontiguousarray(cut, np.float32),
        np.int32(left),
        np.ascontiguousarray(value, np.float32),
        rng.normal(size=(planes, 5)),
    )


def model(method, predictor, **fields):
    fields = {"variables": VARIABLES, "classes": ("Signal", "Background"), **fields}
    return Model(method=method, title=fields.pop("title", method), predictor=predictor, **fields)


def forest(link, count=12, leaves=None, planes=0, offsets=(0.0,), preselections=(), **fields):
    grown = trees(count, leaves, planes, fields.get("transforms"))
    weights = np.arange(1, count + 1) / 8 if link in ("mean", "median") else np.ones(count)
    predictor = Forest(4, grown, weights, link, np.array(offsets), preselections)
    return model(fields.pop("method", "BDT"), predictor, **fields)


def linear(coefficients=((0.3, -1 / 3, 1e-3, 0.1),), method="Fisher", offset=0.25, **fields):
    predictor = Linear(4, np.array(coefficients, float), np.full(len(coefficients), offset))
    return model(method, predictor, **fields)


def with_predictor(source, **changes):
    predictor = msgspec.structs.replace(source.predictor, **changes)
    return msgspec.structs.replace(source, predictor=predictor)
