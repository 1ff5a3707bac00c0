"""The element <PDF>, which holds a histogram."""

from typing import get_args

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import Lines, digits, element, joined
from pytmva.transforms.histogram_pdf import (
    MAX_SMOOTHING,
    Border,
    Interpolation,
    Recipe,
    density,
    effort,
)

_MAX_EFFORT = 10**10


def read_histogram(pdf: Element) -> tuple[Float64s, Float32s]:
    """Return the edges and the heights."""
    histogram = pdf.one("Histogram")
    heights = histogram.numbers(histogram.integer("NBins")).astype(np.float32)
    if histogram.integer("HasEquidistantBins"):
        ends = histogram.number("XMin"), histogram.number("XMax")
        return np.linspace(*ends, len(heights) + 1), heights
    return pdf.one("HistogramBinning").numbers(len(heights) + 1), heights


def check_effort(pdfs: list[Element]) -> None:
    sizes = (abs(pdf.one("Histogram").integer("NBins")) for pdf in pdfs)
    if sum(map(effort, sizes, map(read_recipe, pdfs))) > _MAX_EFFORT:
        raise ValueError("its densities would take minutes to rebuild")


def read_density(pdf: Element) -> tuple[Float64s, Float32s]:
    """Return the edges and the heights, not normalised, of what TMVA makes of the histogram."""
    edges, counts = read_histogram(pdf)
    if not edges[0] < edges[-1]:
        raise ValueError("a histogram has no range")
    heights = density(edges, counts, read_recipe(pdf), as_tmva=True)
    if len(heights) != len(counts):
        edges = np.linspace(edges[0], edges[-1], len(heights) + 1)
    return edges, heights


def read_recipe(pdf: Element) -> Recipe:
    interpolations = dict(enumerate(get_args(Interpolation)))
    borders = dict(enumerate(get_args(Border), 1))
    interpolation, border = pdf.integer("InterpolMethod"), pdf.integer("KDE_border")
    least, most = pdf.integer("MinNSmooth"), pdf.integer("MaxNSmooth")
    if interpolation not in interpolations or border not in borders:
        raise ValueError("a density's InterpolMethod or KDE_border is not one of TMVA's")
    if max(least, most) > MAX_SMOOTHING:
        raise ValueError(f"a density is smoothed over {MAX_SMOOTHING} times")
    adaptive, factor = pdf.integer("KDE_iter") == 2, pdf.number("KDE_finefactor")
    if adaptive and interpolations[interpolation] == "KDE" and factor <= 0:
        raise ValueError("a density's KDE_finefactor is not positive")
    return Recipe(interpolations[interpolation], least, most, adaptive, borders[border], factor)


def pdf_lines(name: str, edges: Float64s, heights: Float32s, interpolated: bool) -> Lines:
    """Write a histogram that is not to be smoothed. For even bins, the two ends will do."""
    bins, even = len(heights), len(edges) == 2
    histogram = element(
        "Histogram",
        digits(heights),
        Name=f"{name}_original",
        NBins=bins,
        XMin=edges[0],
        XMax=edges[-1],
        HasEquidistantBins=int(even),
    )
    binning = () if even else element("HistogramBinning", digits(edges), NBins=bins)
    return element(
        "PDF",
        joined([histogram, binning]),
        Name=name,
        MinNSmooth=0,
        MaxNSmooth=0,
        InterpolMethod=int(interpolated),
        KDE_type=0,
        KDE_iter=1,
        KDE_border=1,
        KDE_finefactor=0,
    )
