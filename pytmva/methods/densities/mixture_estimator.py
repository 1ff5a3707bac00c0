"""`pytmva.GaussianMixture`."""

from functools import partial

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva.errors import OptionError
from pytmva.methods.densities.em import MAX_COMPONENTS, fit_mixture
from pytmva.methods.densities.estimator import DensityEstimator, held_out_likelihood
from pytmva.methods.densities.search import best_count
from pytmva.methods.scoring import scores
from pytmva.predictors.mixture_density import MixtureDensity

_CONVERGED, _NEARBY = 1e-4, 3e-3  # gains in the mean log density at which a fit stops
_STARTS, _EVENTS_OF_STARTS = 6, 5000
# No transformation has evened out the events, so a peak can be tiny beside their spread.
_fit_sharp = partial(fit_mixture, sharp=True)


class GaussianMixture(DensityEstimator[MixtureDensity]):
    """A weighted sum of Gaussians: at most `components`, or as many as suit held-out events."""

    def __init__(self, components: int | None = None, *, seed: int = 1) -> None:
        if components is not None and components not in range(1, MAX_COMPONENTS + 1):
            raise OptionError(
                f"The number of components is from 1 to {MAX_COMPONENTS}, not {components!r}."
            )
        self.components, self.seed = components, seed

    @property
    def shares(self) -> Float64s:
        return self._density.shares.copy()

    @property
    def means(self) -> Float64s:
        return self._density.means * self._units + self._origin

    @property
    def covariances(self) -> Float64s:
        return self._density.covariances * np.outer(self._units, self._units)

    def _fit(self, points: Float32s, weights: Float32s) -> MixtureDensity:
        self._require_spread()

        def merit(count: int) -> float:
            return held_out_likelihood(
                points, weights, self.seed, lambda x, w: _fit_sharp(x, w, count, self.seed)
            )

        count = self.components or best_count(merit)
        return _fit_sharp(
            points, weights, self._start(points, weights, count), self.seed, _CONVERGED
        )

    def _start(self, points: Float32s, weights: Float32s, count: int) -> MixtureDensity:
        """Return the likeliest of several fits, since one can end with a cluster unresolved."""
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(weights > 0))
        points, weights = points[rows[:_EVENTS_OF_STARTS]], weights[rows[:_EVENTS_OF_STARTS]]
        seeds = range(self.seed, self.seed + _STARTS)
        fits = (_fit_sharp(points, weights, count, seed, _CONVERGED) for seed in seeds)
        return max(fits, key=lambda fit: float(weights @ scores(fit, points)))

    def _fit_pair(
        self, points: Float32s, weights: Float32s, part: Float32s, part_weights: Float32s
    ) -> tuple[MixtureDensity, MixtureDensity]:
        """The tagged fit starts from the other, so that their accidents cancel in the ratio."""
        whole = self._fit(points, weights)
        return whole, _fit_sharp(part, part_weights, whole, self.seed, _NEARBY)

    def _draw(self, count: int, random: np.random.Generator) -> Float64s:
        mixture = self._density
        chosen = random.choice(len(mixture.shares), count, p=mixture.shares)
        drawn = random.normal(size=(count, mixture.n_inputs))
        for k, root in enumerate(np.linalg.cholesky(mixture.covariances)):
            drawn[chosen == k] = mixture.means[k] + drawn[chosen == k] @ root.T
        return drawn

    def _project(self, ray: Float64s) -> MixtureDensity:
        mixture = self._density
        variances = (mixture.covariances @ ray @ ray).reshape(-1, 1, 1)
        return MixtureDensity(1, mixture.shares, mixture.means @ ray[:, None], variances)
