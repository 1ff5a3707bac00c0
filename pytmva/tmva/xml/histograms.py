"""The element <PDF>, which holds a histogram."""

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import Lines, digits, element, joined


def read_histogram(pdf: Element) -> tuple[Float64s, Float32s]:
    """Return the edges and the heights."""
    histogram = pdf.one("Histogram")
    heights = histogram.numbers(histogram.integer("NBins")).astype(np.float32)
    if histogram.integer("HasEquidistantBins"):
        ends = histogram.number("XMin"), histogram.number("XMax")
        return np.linspace(*ends, len(heights) + 1), heights
    return pdf.one("HistogramBinning").numbers(len(heights) + 1), heights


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
