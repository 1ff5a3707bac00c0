"""s / (s + b), or each class's share, from a Gaussian mixture for each class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pytmva._arrays import Float32s
from pytmva._memory import require_memory
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method
from pytmva.methods.densities.em import MAX_COMPONENTS, averaged, fit_mixture
from pytmva.methods.densities.search import best_count
from pytmva.methods.densities.trials import Events, LocalOptions, Trials
from pytmva.options import option
from pytmva.predictors.density_ratio import DensityRatio
from pytmva.predictors.mixture_density import MixtureDensity

_EVENTS_OF_SKETCH = 25_000  # of a large class, which take the first steps for it
_GAIN_OF_SKETCH = 2e-4
_LEAST_SKETCHES = 4


@dataclass(frozen=True, kw_only=True)
class MixtureOptions(LocalOptions):
    components: int | None = option(
        "NComponents",
        None,
        "The number of Gaussians for each class. By default, the best on held-out events.",
        at_least=1,
        at_most=MAX_COMPONENTS,
    )
    starts: int = option(
        "NStarts",
        4,
        "Average this many fits from different starts, which evens out their accidents.",
        at_least=1,
        at_most=100,
    )


def fit(data: TrainingData, options: MixtureOptions) -> Fit:
    options = options.for_task(data.task)
    trials = Trials(data, options.seed)

    def fitted(part: Events, start: int | MixtureDensity, number: int) -> MixtureDensity:
        seed = options.seed + number
        return fit_mixture(part.values, part.weights, start, seed, centred=number % 2 == 0)

    def build(events: Events, count: int, starts: int = min(2, options.starts)) -> DensityRatio:
        parts, box = events.classes, events.box
        firsts: Sequence[Sequence[int | MixtureDensity]] = [[count] * starts] * len(parts)
        if max(len(part.values) for part in parts) > 2 * _EVENTS_OF_SKETCH:
            numbers = range(max(starts, _LEAST_SKETCHES))
            firsts = sketches = [
                [_sketch(part, count, options.seed + n, n % 2 == 0) for n in numbers]
                for part in parts
            ]
            if starts < _LEAST_SKETCHES:
                _sort_sketches(sketches, trials, box)
        densities = [
            averaged([fitted(part, own[n], n) for n in range(starts)])
            for part, own in zip(parts, firsts, strict=True)
        ]
        return trials.ratio(densities, box)

    def merit(count: int) -> float:
        return trials.merit(lambda events: build(events, count))

    count = options.components or best_count(merit)
    gaussians = len(data.class_names) * options.starts * count
    size = 2 * 8 * gaussians * len(data.variables) ** 2  # covariances, and their inverse roots
    require_memory(size, f"{gaussians:,} Gaussians", "Lower NComponents or NStarts.")
    ranking = trials.ranking(lambda events: build(events, count))
    parameters = len(data.class_names) * count * math.comb(len(data.variables) + 2, 2)
    predictor = build(trials.events, count, options.starts)
    return Fit(predictor, replace(options, components=count), ranking, parameters=parameters)


def _sketch(events: Events, count: int, seed: int, centred: bool) -> MixtureDensity:
    """Fit some of a class's events, on which steps cost little."""
    rows = np.flatnonzero(events.weights > 0)
    some = events.at(
        np.random.default_rng(seed).choice(rows, min(len(rows), _EVENTS_OF_SKETCH), False)
    )
    return fit_mixture(some.values, some.weights, count, seed, _GAIN_OF_SKETCH, centred=centred)


def _sort_sketches(sketches: list[list[MixtureDensity]], trials: Trials, box: Float32s) -> None:
    """Put first those of each class that separate best, which need not be the likeliest."""

    def merit(k: int, sketch: MixtureDensity) -> float:
        densities = [sketch if j == k else own[0] for j, own in enumerate(sketches)]
        return trials.merit(lambda _: trials.ratio(densities, box))

    for k, own in enumerate(sketches):
        sketches[k] = sorted(own, key=partial(merit, k), reverse=True)


MIXTURE = Method(MixtureOptions, fit, tasks=("Classification", "Multiclass"))
