"""Choosing what the options of an SVM leave open: C, the width of the kernel, and Epsilon."""

import itertools
import math
import operator
from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float64s
from pytmva._threads import parallel_map
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.methods.svm.dual import solve_dual
from pytmva.methods.svm.options import SVMOptions
from pytmva.methods.svm.problem import Events
from pytmva.numerics.kernel_functions import GAUSSIAN, POLYNOMIAL, SIGMOID, Expansion, Kernel
from pytmva.numerics.roc import RocCurve
from pytmva.numerics.statistics import moments
from pytmva.options import given_or, tidy
from pytmva.transforms.requests import AUTOMATIC, parse_chain

_EVENTS_PER_CLASS = 4000
_MOST_SPLITS = 8
_COST_STEP, _WIDTH_STEP, _EPSILON_STEP = 3.0, 2.0, 3.0
_FIRST_EPSILON = 0.1
_MOST_STEPS = 4  # either way from the start
_LEAST_GAIN, _LEAST_TARGET_GAIN = 2e-4, 1e-2  # in ROC area; in the logarithm of the RMS error
_PASSES, _TOLERANCE = 30, 0.05

_Place = tuple[int, ...]
"""Steps from the start, in C, in the kernel's sharpness and in Epsilon."""
_MOVES = [
    (1, 0, 0),
    (-1, 0, 0),
    (0, 1, 0),
    (0, -1, 0),
    (1, -1, 0),
    (-1, 1, 0),
    (0, 0, 1),
    (0, 0, -1),
]


def kernel_of(options: SVMOptions, count: int) -> Kernel:
    """Return the kernel of options that leave nothing open."""
    ones = np.ones(count, np.float32)
    if options.kernel == "MultiGauss":
        return Kernel(GAUSSIAN, np.array(options.listed_gammas(count), np.float32))
    if options.gamma:
        return Kernel(GAUSSIAN, ones * options.gamma)
    if options.kappa:
        return Kernel(SIGMOID, ones * options.kappa, options.theta or 0.0)
    return Kernel(POLYNOMIAL, ones, options.theta or 0.0, options.order or 1)


def tuned(data: TrainingData, options: SVMOptions) -> tuple[SVMOptions, dict[str, Float64s]]:
    """Climb a grid by the validation ROC area or RMS error. Also return the points tried."""
    _, mean, covariance = moments(data.training.values, abs(data.training.weights))
    regression = data.task == "Regression"

    def at(place: _Place) -> SVMOptions:
        chosen = _completed(options, mean, covariance.diagonal(), place)
        if regression and options.epsilon is None:
            return replace(chosen, epsilon=tidy(_FIRST_EPSILON * _EPSILON_STEP ** place[2]))
        return chosen

    here: _Place = (0, 0, 0)
    is_open = [at(step) != at(here) for step in [(1, 0, 0), (0, 1, 0), (0, 0, 1)]]
    moves = [move for move in _MOVES if all(itertools.compress(is_open, move))]
    splits = _splits(data, options) if moves else []
    if not splits:
        return at(here), {}

    def merit(place: _Place) -> float:
        return float(np.mean([_merit(at(place), data, *split) for split in splits]))

    merits: dict[_Place, float] = {}
    while True:
        near = [here, *(tuple(map(operator.add, here, move)) for move in moves)]
        new = [p for p in near if p not in merits and max(map(abs, p)) <= _MOST_STEPS]
        merits |= zip(new, parallel_map(merit, new), strict=True)
        best = max(merits, key=merits.__getitem__)
        if merits[best] < merits[here] + (_LEAST_TARGET_GAIN if regression else _LEAST_GAIN):
            break
        here = best
    tried, found = list(map(at, merits)), np.array(list(merits.values()))
    history = {
        "trial": np.arange(1.0, len(tried) + 1),
        "C": np.array([each.cost for each in tried]),
        "mean kernel scale": np.array(
            [kernel_of(each, len(mean)).scales.mean(dtype=float) for each in tried]
        ),
    }
    if not regression:
        return at(here), history | {"validation ROC area": found}
    epsilons = np.array([each.epsilon for each in tried])
    return at(here), history | {"Epsilon": epsilons, "validation RMS / width": np.exp(-found)}


def _merit(options: SVMOptions, data: TrainingData, fitted: Sample, judged: Sample) -> float:
    function = kernel_of(options, len(data.variables))

    def outputs(events: Events, tolerance: float) -> tuple[Float64s, float]:
        assert options.cost is not None
        with log.styled(log.Style(silent=True)):
            vectors, coefficients, offset, _ = solve_dual(
                events, function, options.cost, tolerance, _PASSES
            )
        return Expansion.of(function, vectors, coefficients).at(judged.values), offset

    if options.epsilon is None:
        scores, _ = outputs(Events.of(fitted, data.signal_class), _TOLERANCE)
        return RocCurve.of(scores, judged.classes == data.signal_class, judged.weights).area()
    tolerance, logs = max(min(_TOLERANCE, options.epsilon / 2), options.tolerance), []
    for j, truth in enumerate(judged.targets.T):
        sums, offset = outputs(Events.of_target(fitted, j, options.epsilon), tolerance)
        square = np.average(np.square(sums + offset - truth), weights=judged.weights)
        logs.append(math.log(max(square, tolerance**2 / 100)))
    return -float(np.mean(logs)) / 2


def _completed(
    options: SVMOptions, mean: Float64s, variance: Float64s, place: _Place
) -> SVMOptions:
    """Fill in what is not given. At the start, typical kernel values and C are near 1."""
    varies, sharpness, cost = variance > 0, _WIDTH_STEP ** place[1], _COST_STEP ** place[0]
    steps = () if options.transformations in AUTOMATIC else parse_chain(options.transformations)
    normal = len(steps) > 0 and steps[-1].kind in "GDP" and steps[-1].selection in ((), ("_V_",))
    kernel = options.kernel or ("RBF" if normal else "MultiGauss")
    spread = float(variance.sum()) or 1.0
    size = spread + float(mean @ mean)
    chosen = replace(options, kernel=kernel)
    if kernel == "RBF":
        chosen = replace(chosen, gamma=options.gamma or tidy(sharpness / spread))
    elif kernel == "MultiGauss":
        gammas = varies * sharpness / np.where(varies, variance * varies.sum(), 1)
        chosen = replace(chosen, gammas=options.gammas or ",".join(f"{g:.7g}" for g in gammas))
    elif kernel == "Sigmoid":
        theta = given_or(options.theta, -1.0)
        chosen = replace(chosen, theta=theta, kappa=options.kappa or tidy(sharpness / size / 2))
    elif kernel == "Polynomial":
        theta, order = given_or(options.theta, 1.0), options.order or 3
        chosen = replace(chosen, theta=theta, order=order)
        cost /= (size + abs(theta)) ** order
    else:
        cost /= spread
    return replace(chosen, cost=options.cost or tidy(cost))


def _splits(data: TrainingData, options: SVMOptions) -> list[tuple[Sample, Sample]]:
    """Return events to fit and to judge on. A small sample is split several times, against luck."""
    training = data.training[data.training.weights != 0]
    random = np.random.default_rng(options.seed)

    def classes(sample: Sample) -> list[Bools]:
        if data.task == "Regression":
            return [np.ones(len(sample), bool)]
        return [sample.classes == number for number in (0, 1)]

    def limited(sample: Sample) -> Sample:
        members = map(np.flatnonzero, classes(sample))
        drawn = [random.permutation(rows)[:_EVENTS_PER_CLASS] for rows in members]
        return sample[np.sort(np.concatenate(drawn))]

    pairs = [(limited(training), limited(data.validation))]
    if not len(data.validation):
        repeats = min(1 + _EVENTS_PER_CLASS // len(training), _MOST_SPLITS)
        fraction = options.validation_fraction
        masks = (held_out(training, fraction, options.seed + i) for i in range(repeats))
        pairs = [(limited(training[~held]), limited(training[held])) for held in masks]
    return [
        pair
        for pair in pairs
        if all(part.weights[rows].sum(dtype=float) > 0 for part in pair for rows in classes(part))
    ]
