"""What the public density estimators share."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Float32s, Float64s
from pytmva._threads import serial_blas
from pytmva.errors import DataError, PytmvaError
from pytmva.methods.densities.kernels import spreads
from pytmva.methods.scoring import scores
from pytmva.numerics.search_tree import FURTHEST, MAX_VARIABLES
from pytmva.predictors.base import Predictor

D = TypeVar("D", bound=Predictor)

_FOLDS = 5
_CHECKED = 4000  # events, over all folds
_MOST_FITTED = 20_000


class DensityEstimator(Generic[D]):
    """It works on standardised variables, so that neither units nor offsets cost precision."""

    seed: int
    _origin: Float64s
    _units: Float64s
    _constant: list[int]
    _fitted: D | None = None

    def fit(self, values: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Fit to events of shape (events, variables), or (events,). Weights may be signed."""
        table, sizes, _ = _events(values, weights)
        self._fitted = None
        with serial_blas():
            self._measure(table, sizes)
            self._fitted = self._fit(self._standardised(table, must_fit=True), sizes)
        return self

    def conditional(
        self,
        values: ArrayLike,
        tagged: ArrayLike,
        weights: ArrayLike | None = None,
        tagged_weights: ArrayLike | None = None,
    ) -> "Conditional":
        """Estimate p(T|x) from all events and the tagged ones, with this estimator's settings."""
        table, sizes, total = _events(values, weights)
        part, part_sizes, part_total = _events(tagged, tagged_weights)
        if part.shape[1] != table.shape[1] or part_total > total * (1 + 1e-9):
            raise DataError(
                f"The tagged events ({part.shape[1]} variables, weight {part_total:g}) are not a "
                f"part of all events ({table.shape[1]} variables, weight {total:g})."
            )
        whole = copy.copy(self)
        with serial_blas():
            whole._measure(table, sizes)
            some = copy.copy(whole)
            points, part_points = (whole._standardised(t, must_fit=True) for t in (table, part))
            whole._fitted, some._fitted = whole._fit_pair(points, sizes, part_points, part_sizes)
        return Conditional(whole, some, part_total / total)

    def log_density(self, points: ArrayLike) -> Float64s:
        """Return the density's logarithm at each point. It stays finite far from all events."""
        table = _table(points, "points", self._density.n_inputs)
        finite = np.isfinite(table).all(axis=1)
        logs = np.where(np.isnan(table).any(axis=1), np.nan, -np.inf)
        logs[finite] = scores(self._density, self._standardised(table[finite]))
        return logs - np.log(self._units).sum()

    def density(self, points: ArrayLike) -> Float64s:
        return np.exp(self.log_density(points))

    def sample(self, count: int, seed: int | None = None) -> Float64s:
        """Draw events, of shape (count, variables). Without a seed, each call gives new ones."""
        if not (isinstance(count, int | np.integer) and count >= 0):
            raise DataError(f"The number of events must be a whole number, not {count!r}.")
        return self._draw(count, np.random.default_rng(seed)) * self._units + self._origin

    def projection(self, direction: int | ArrayLike) -> Self:
        """Return the density of one variable, by its index, or of the distance along a ray."""
        count, ray = self._density.n_inputs, np.asarray(direction)
        if ray.ndim == 0 and ray.dtype.kind in "iu" and -count <= ray < count:
            ray = np.eye(count)[ray]
        if not (ray.shape == (count,) and ray.dtype.kind in "iuf" and 0 < abs(ray).max() < np.inf):
            raise DataError(
                f"A projection takes the index of one of the {count} variables, or a direction "
                f"with {count} finite components, not {direction!r}."
            )
        ray = ray / math.hypot(*ray)
        unit = math.hypot(*(ray * self._units))
        result = copy.copy(self)
        result._origin, result._units = np.array([ray @ self._origin]), np.array([unit])
        result._fitted = self._project(ray * self._units / unit)
        return result

    @property
    def _density(self) -> D:
        if self._fitted is None:
            raise PytmvaError(f"This {type(self).__name__} has not been fitted; fit does that.")
        return self._fitted

    def _measure(self, table: Float64s, weights: Float32s) -> None:
        self._origin = np.median(table, axis=0)
        units = spreads(table, weights)
        self._units = np.where(units > 0, units, 1)
        self._constant = np.flatnonzero(units == 0).tolist()

    def _require_spread(self) -> None:
        if self._constant:
            raise DataError(f"Variable {self._constant[0]} is constant, so it has no density.")

    def _standardised(self, table: Float64s, must_fit: bool = False) -> Float32s:
        """With `must_fit`, refuse events where the density has to be 0."""
        with np.errstate(over="ignore"):
            scaled = (table - self._origin) / self._units
        return np.ascontiguousarray(scaled.clip(-FURTHEST, FURTHEST), np.float32)

    def _fit(self, points: Float32s, weights: Float32s) -> D:
        raise NotImplementedError

    def _fit_pair(
        self, points: Float32s, weights: Float32s, part: Float32s, part_weights: Float32s
    ) -> tuple[D, D]:
        raise NotImplementedError

    def _draw(self, count: int, random: np.random.Generator) -> Float64s:
        raise NotImplementedError

    def _project(self, ray: Float64s) -> D:
        raise NotImplementedError


@dataclass(frozen=True)
class Conditional:
    """p(T|x) = p(x|T) p(T) / d(x)."""

    all: DensityEstimator[Any]
    tagged: DensityEstimator[Any]
    share: float
    """p(T), the tagged events' share of the weight."""

    def probability(self, points: ArrayLike) -> Float64s:
        """Return p(T|x), from 0 to 1; NaN where no event can lie."""
        with np.errstate(invalid="ignore"):
            logs = self.tagged.log_density(points) - self.all.log_density(points)
        return np.exp(np.minimum(logs + math.log(self.share), 0))


def held_out_likelihood(
    points: Float32s, weights: Float32s, seed: int, fit: Callable[[Float32s, Float32s], Predictor]
) -> float:
    """Return the mean log density of standardised events under fits that did not see them."""
    order = np.random.default_rng(seed).permutation(len(points))
    size = min(math.ceil(len(points) / _FOLDS), _CHECKED)
    floor = -math.log(len(points)) - 2.5 * points.shape[1]  # so that no outlier decides
    total = 0.0
    for start in range(0, min(len(points), _CHECKED), size):
        checked = order[start : start + size]
        fitted = np.delete(order, slice(start, start + size))[:_MOST_FITTED]
        if weights[fitted].sum(dtype=np.float64) > 0:
            logs = scores(fit(points[fitted], weights[fitted]), points[checked])
            total += weights[checked] @ np.logaddexp(logs, floor)
    return total / min(len(points), _CHECKED)


def _table(values: ArrayLike, name: str, width: int | None = None) -> Float64s:
    """A flat list is one variable's values, or one point if there are known to be several."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        table = np.ma.asarray(values, np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"The {name} are not real numbers: {error}") from None
    shape = table.shape
    if table.ndim < 2:
        table = table.reshape((-1, 1) if width in (None, 1) else (1, -1))
    if table.ndim > 2 or width not in (None, table.shape[1]):
        raise DataError(f"The {name} have the shape {shape}, not (events, {width or 'variables'}).")
    return table


def _events(values: ArrayLike, weights: ArrayLike | None) -> tuple[Float64s, Float32s, float]:
    """Return the events that have weight, their weights with a mean of 1, and the original sum."""
    table = _table(values, "events")
    sizes = np.ones(len(table)) if weights is None else _table(weights, "weights", 1)[:, 0]
    if len(sizes) != len(table):
        raise DataError(f"There are {len(table)} events but {len(sizes)} weights.")
    if not 1 <= table.shape[1] <= MAX_VARIABLES:
        raise DataError(f"There are {table.shape[1]} variables, not from 1 to {MAX_VARIABLES}.")
    if (bad := ~(np.isfinite(table).all(axis=1) & np.isfinite(sizes))).any():
        raise DataError(
            f"{bad.sum()} events have a NaN or infinite value or weight; "
            f"the first is event {bad.argmax()}."
        )
    if not (total := float(sizes.sum())) > 0:
        raise DataError(f"The weights of the {len(table)} events sum to {total:g}.")
    kept = sizes != 0
    return table[kept], (sizes[kept] * (kept.sum() / total)).astype(np.float32), total
