"""Choosing what the options of an SVM leave open: C and the width of the kernel."""

from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva._arrays import Float64s
from pytmva._threads import parallel_map
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.methods.svm.dual import solve_dual
from pytmva.methods.svm.options import SVMOptions
from pytmva.methods.svm.problem import Events
from pytmva.numerics.kernel_functions import GAUSSIAN, POLYNOMIAL, SIGMOID, Expansion, Kernel
from pytmva.numerics.roc import RocCurve
from pytmva.numerics.statistics import moments
from pytmva.transforms.requests import parse_chain

_EVENTS_PER_CLASS = 4000
_MOST_SPLITS = 8
_COST_STEP, _WIDTH_STEP = 3.0, 2.0
_MOST_STEPS = 4  # either way from the start
_LEAST_GAIN = 2e-4  # in ROC area
_PASSES, _TOLERANCE = 30, 0.05

_Place = tuple[int, int]
"""Steps from the start, in C and in the kernel's sharpness."""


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
    """Climb a grid of C and width by the validation ROC area. Also return the points tried."""
    _, mean, covariance = moments(data.training.values, abs(data.training.weights))

    def at(place: _Place) -> SVMOptions:
        return _completed(options, mean, covariance.diagonal(), place)

    here: _Place = (0, 0)
    moves = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)]
    moves = [
        (c, w)
        for c, w in moves
        if (not c or at((c, 0)) != at(here)) and (not w or at((0, w)) != at(here))
    ]
    splits = _splits(data, options) if moves else []
    if not splits:
        return at(here), {}

    def area(place: _Place) -> float:
        return float(np.mean([_area(at(place), *split, data.signal_class) for split in splits]))

    areas: dict[_Place, float] = {}
    while True:
        near = [here, *((here[0] + c, here[1] + w) for c, w in moves)]
        new = [p for p in near if p not in areas and max(map(abs, p)) <= _MOST_STEPS]
        areas |= zip(new, parallel_map(area, new), strict=True)
        best = max(areas, key=areas.__getitem__)
        if areas[best] < areas[here] + _LEAST_GAIN:
            break
        here = best
    history = {
        "trial": np.arange(1.0, len(areas) + 1),
        "C": np.array([at(place).cost for place in areas]),
        "mean kernel scale": np.array(
            [kernel_of(at(p), len(mean)).scales.mean(dtype=float) for p in areas]
        ),
        "validation ROC area": np.array(list(areas.values())),
    }
    return at(here), history


def _area(options: SVMOptions, events: Events, judged: Sample, signal_class: int) -> float:
    assert options.cost is not None
    function = kernel_of(options, events.values.shape[1])
    with log.styled(log.Style(silent=True)):
        vectors, coefficients, *_ = solve_dual(events, function, options.cost, _TOLERANCE, _PASSES)
    outputs = Expansion.of(function, vectors, coefficients).at(judged.values)
    return RocCurve.of(outputs, judged.classes == signal_class, judged.weights).area()


def _completed(
    options: SVMOptions, mean: Float64s, variance: Float64s, place: _Place
) -> SVMOptions:
    """Fill in what is not given. At the start, typical kernel values and C are near 1."""
    varies, sharpness, cost = variance > 0, _WIDTH_STEP ** place[1], _COST_STEP ** place[0]
    steps = parse_chain(options.transformations)
    normal = len(steps) > 0 and steps[-1].kind in "GDP" and steps[-1].selection == ("_V_",)
    kernel = options.kernel or ("RBF" if normal else "MultiGauss")
    spread = float(variance.sum()) or 1.0
    size = spread + float(mean @ mean)
    chosen = replace(options, kernel=kernel)
    if kernel == "RBF":
        chosen = replace(chosen, gamma=options.gamma or _short(sharpness / spread))
    elif kernel == "MultiGauss":
        gammas = varies * sharpness / np.where(varies, variance * varies.sum(), 1)
        chosen = replace(chosen, gammas=options.gammas or ",".join(f"{g:.7g}" for g in gammas))
    elif kernel == "Sigmoid":
        theta = -1.0 if options.theta is None else options.theta
        chosen = replace(chosen, theta=theta, kappa=options.kappa or _short(sharpness / size / 2))
    elif kernel == "Polynomial":
        theta, order = 1.0 if options.theta is None else options.theta, options.order or 3
        chosen, cost = (
            replace(chosen, theta=theta, order=order),
            cost / (size + abs(theta)) ** order,
        )
    else:
        cost /= spread
    return replace(chosen, cost=options.cost or _short(cost))


def _short(number: float) -> float:
    return float(f"{number:.3g}")


def _splits(data: TrainingData, options: SVMOptions) -> list[tuple[Events, Sample]]:
    """Return events to fit and to judge on. A small sample is split several times, against luck."""
    training, random = (
        data.training[data.training.weights != 0],
        np.random.default_rng(options.seed),
    )

    def limited(sample: Sample) -> Sample:
        members = (np.flatnonzero(sample.classes == number) for number in (0, 1))
        drawn = [random.permutation(rows)[:_EVENTS_PER_CLASS] for rows in members]
        return sample[np.sort(np.concatenate(drawn))]

    pairs = [(limited(training), limited(data.validation))]
    if not len(data.validation):
        repeats = min(1 + _EVENTS_PER_CLASS // len(training), _MOST_SPLITS)
        fraction = options.validation_fraction
        masks = (held_out(training, fraction, options.seed + i) for i in range(repeats))
        pairs = [(limited(training[~held]), limited(training[held])) for held in masks]
    return [
        (Events.of(fitted, data.signal_class), judged)
        for fitted, judged in pairs
        if all((np.bincount(s.classes, s.weights, 2) > 0).all() for s in (fitted, judged))
    ]
