"""s / (s + b), or each class's share, from a Gaussian mixture for each class."""

import math
from dataclasses import dataclass, replace

from pytmva._memory import require_memory
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method
from pytmva.methods.densities.em import MAX_COMPONENTS, averaged, fit_mixture
from pytmva.methods.densities.search import best_count
from pytmva.methods.densities.trials import Events, LocalOptions, Trials
from pytmva.options import option
from pytmva.predictors.density_ratio import DensityRatio
from pytmva.predictors.mixture_density import MixtureDensity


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

    def build(events: Events, count: int, starts: int = min(2, options.starts)) -> DensityRatio:
        def fitted(part: Events, start: int) -> MixtureDensity:
            seed = options.seed + start
            return fit_mixture(part.values, part.weights, count, seed, centred=start % 2 == 0)

        densities = [averaged([fitted(part, n) for n in range(starts)]) for part in events.classes]
        return trials.ratio(densities, events.box)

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


MIXTURE = Method(MixtureOptions, fit, tasks=("Classification", "Multiclass"))
