"""Random forests, and a plain walk through them as the truth for the fast kernels."""

import numpy as np

from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.predictors.forest import Forest
from pytmva.predictors.trees import LEAF, Trees

CUTS = np.float32([-1.1, -0.3, 0, 0.1, 0.7, 1.3])


def random_forest(seed, n_trees, depth, n_inputs=4, link="sum", n_outputs=1, n_planes=0, **more):
    rng = np.random.default_rng(seed)
    starts, variable, left = [0], [], []
    for _ in range(n_trees * n_outputs):
        depths = [0]
        for level in depths:
            forks = level < depth and rng.random() < (0.95 if level < 3 else 0.6)
            variable.append(rng.integers(n_inputs + n_planes) if forks else LEAF)
            left.append(len(depths) if forks else 0)
            depths += [level + 1] * 2 * forks
        starts.append(len(variable))
    trees = Trees(
        np.int32(starts),
        np.int32(variable),
        rng.choice(CUTS, len(left)),
        np.int32(left),
        np.float32(rng.normal(size=len(left)) / np.sqrt(n_trees)),
        rng.normal(size=(n_planes, n_inputs + 1)),
    )
    offsets = np.zeros(1) if link in ("mean", "median") else rng.normal(size=n_outputs)
    return Forest(n_inputs, trees, rng.uniform(0.1, 1, len(trees)), link, offsets, **more)


def random_events(seed, count, n_inputs=4):
    """A third of the values lie exactly on a cut."""
    rng, shape = np.random.default_rng(seed), (count, n_inputs)
    return np.float32(
        np.where(rng.random(shape) < 0.3, rng.choice(CUTS, shape), rng.normal(size=shape))
    )


def model_of(predictor, **more):
    variables = tuple(Variable.parse(f"x{j}") for j in range(predictor.n_inputs))
    return Model("BDT", "Title", variables, predictor, **more)


def leaf_of(trees, tree, x):
    at = start = trees.starts[tree]
    while (j := trees.variable[at]) != LEAF:
        if j < len(x):
            goes_right = x[j] >= trees.cut[at]
        else:
            goes_right = trees.planes[j - len(x)] @ [*x, 1] > trees.cut[at]
        at = start + trees.left[at] + goes_right
    return at


def responses(trees, events):
    """Return the response of each tree to each event."""
    leaves = [[leaf_of(trees, t, x) for t in range(len(trees))] for x in events]
    return np.float64(trees.value[leaves])
