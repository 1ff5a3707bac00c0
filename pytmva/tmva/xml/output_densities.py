"""The element <MVAPdfs>: each class's density of the output, which is TMVA's calibration."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float64s
from pytmva.errors import warn
from pytmva.model import Model
from pytmva.predictors.calibration import Calibration, settled
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.histograms import check_effort, pdf_lines, read_density, read_recipe
from pytmva.tmva.xml.markup import Lines, element, joined

_BINS = 10_000
_LEAST_HEIGHT = 1e-12  # TMVA raises a lower density to this
_LEAST_SHARE = 1e-3 / _BINS
_TOLERANCE = 0.01


class _Density(NamedTuple):
    """A broken line, and its integral at the same points."""

    scores: Float64s
    heights: Float64s
    below: Float64s


def read_calibration(root: Element) -> Calibration | None:
    """Return what gives TMVA's own GetProba and GetRarity, or None if the file has no densities."""
    pdfs = root.all("MVAPdfs/PDF")
    if not pdfs:
        return None
    if len(pdfs) != 2:
        raise ValueError(f"<MVAPdfs> holds {len(pdfs)} densities, not two")
    check_effort(pdfs)
    densities = [_read(pdf) for pdf in pdfs]
    scores = np.union1d(*(density.scores for density in densities))
    s, b = (np.interp(scores, own.scores, own.heights) for own in densities)
    signal, background = (np.interp(scores, own.scores, own.below).clip(0, 1) for own in densities)
    tallest = max(s.max(), b.max())
    return Calibration(scores, s / tallest, b / tallest, signal, background)


def _read(pdf: Element) -> _Density:
    edges, stored = read_density(pdf)
    heights = stored.clip(min=0).astype(np.float64)
    areas = np.append(0, np.cumsum(heights * np.diff(edges)))
    total = areas[-1] or 1
    if read_recipe(pdf).interpolation == "Spline0":
        scores = np.column_stack([edges[:-1], np.nextafter(edges[1:], -np.inf)]).ravel()
        heights = heights.repeat(2)
    else:
        scores = np.linspace(edges[0], edges[-1], 2 * len(heights) + 1)  # edges and centres
        padded = np.pad(heights, 1, "reflect", reflect_type="odd")
        heights = np.interp(np.arange(len(scores)) / 2 + 0.5, np.arange(len(padded)), padded)
    below = np.interp(scores, edges, areas / total)
    return _Density(scores, (heights / total).clip(min=_LEAST_HEIGHT), below)


def density_lines(model: Model) -> Lines:
    """Write fine, even bins, because TMVA would misjudge the area of uneven ones."""
    wanted = model.options.get("CreateMVAPdfs") is not False
    calibration = settled(model.calibration) if wanted else None
    if calibration is None:
        return element("MVAPdfs")
    scores = calibration.scores
    margin = (scores[-1] - scores[0] or 1 + abs(scores[0])) / (2 * _BINS)
    edges = np.linspace(scores[0] - margin, scores[-1] + margin, _BINS + 1)
    below = (calibration.signal_below + calibration.background_below) / 2
    shares = np.diff(np.interp(edges, scores, below, left=0)).clip(min=0) + _LEAST_SHARE
    d = calibration.probability((edges[:-1] + edges[1:]) / 2)

    coarse = d[(edges.searchsorted(scores, "right") - 1).clip(0, _BINS - 1)]
    error = np.sqrt(np.diff(below, prepend=0) @ np.square(coarse - calibration.probability(scores)))
    if error > _TOLERANCE:
        warn(
            f"The scores of {model.title} crowd into too small a part of their range for TMVA's "
            f"densities, so probabilities from its XML are off by about {error:.2f}. Those from "
            "the .weights.npz file are not."
        )
    # TMVA scales each density to an area of 1, which keeps their ratio only if the areas are equal.
    excess, above = shares * (d - 0.5), d > 0.5
    if (surplus := excess[above].sum()) > 0 > (lack := excess[~above].sum()):
        shares[above] *= -lack / surplus
    pdfs = (
        pdf_lines(f"MVAPdf{side}", edges[[0, -1]], (shares * own * _BINS).astype(np.float32), False)
        for side, own in (("S", d), ("B", 1 - d))
    )
    return element("MVAPdfs", joined(pdfs))
