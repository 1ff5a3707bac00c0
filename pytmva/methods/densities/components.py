"""The Gaussians of a mixture, from sums over the standardised events that each has claimed."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float64s
from pytmva.numerics.statistics import is_positive

_LEAST_VARIANCE = 1e-4  # of a component in any direction, as a share of the sample's
_LEAST_SHARP_VARIANCE = 1e-6


class Prior(NamedTuple):
    """It keeps components from collapsing."""

    typical: Float64s
    """What a component of a few events would look like."""
    sharp: bool
    suffices: bool
    """It alone keeps every component wide enough, which spares testing them."""

    @classmethod
    def of(cls, overall: Float64s, count: int, most: float, sharp: bool) -> "Prior":
        """A component has at `most` so many events. With signed weights, there is no such limit."""
        width = len(overall)
        shrinking, least_part = count ** (-2 / width), (width + 2) / (most + width + 2)
        narrowest = overall * (shrinking * least_part)
        suffices = not sharp and is_positive(narrowest - _LEAST_VARIANCE * np.eye(width))
        return cls((overall if suffices else _floored(overall)) * shrinking, sharp, suffices)

    def maximised(
        self, totals: Float64s, firsts: Float64s, seconds: Float64s
    ) -> tuple[Float64s, Float64s, Float64s]:
        """Return shares, means and covariances, from sums of weight, of x, and of x xᵀ.

        The last are overwritten.
        """
        if not (kept := totals >= min(0.5, totals.max())).all():  # in events
            totals, firsts, seconds = totals[kept], firsts[kept], seconds[kept]
        means, typical, width = firsts / totals[:, None], self.typical, len(self.typical)
        scatter = np.subtract(seconds, np.einsum("ki,kj->kij", firsts, means), out=seconds)
        prior = width + 2  # events
        least = _LEAST_SHARP_VARIANCE if self.sharp else _LEAST_VARIANCE
        np.einsum("kii->ki", scatter)[:] += 2 * least  # so that few events pass
        scatter = scatter if self.suffices else _floored(scatter, least)
        if self.sharp:
            typical = _narrowed(typical, scatter / totals[:, None, None], totals / prior)
        scatter += prior * typical
        scatter *= 1 / (totals + prior)[:, None, None]
        return totals / totals.sum(), means, scatter if self.suffices else _floored(scatter, least)


def _narrowed(typical: Float64s, own: Float64s, evidence: Float64s) -> Float64s:
    """Return `typical` for each component, but at most about three times as wide as it is itself.

    That is withheld from one whose events are under four times the prior's, lest it collapse.
    """
    root = np.linalg.cholesky(typical)
    whitener = np.linalg.inv(root)
    ratios, axes = np.linalg.eigh(whitener @ own @ whitener.T)
    factors = np.maximum(10 * ratios, (4 / evidence[:, None]) ** 4).clip(max=1)
    axes = root @ axes
    return (axes * factors[:, None, :]) @ axes.swapaxes(-1, -2)


def _floored(matrices: Float64s, least: float = _LEAST_VARIANCE) -> Float64s:
    """Make symmetric matrices positive, which constants and signed weights can prevent."""
    if is_positive(matrices - least * np.eye(matrices.shape[-1])):  # far quicker than eigh
        return (matrices + matrices.swapaxes(-1, -2)) / 2
    variances, axes = np.linalg.eigh(matrices)
    scaled = axes * np.maximum(abs(variances), least)[..., None, :]
    return scaled @ axes.swapaxes(-1, -2)
