"""Likelihood. TMVA stores raw histograms with a recipe; we store the finished densities."""

import numpy as np

from pytmva.model import Model
from pytmva.predictors.marginals import Marginal, Marginals
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.histograms import check_effort, pdf_lines, read_density, read_recipe
from pytmva.tmva.xml.markup import Lines, element, joined
from pytmva.tmva.xml.read_transforms import read_class_chains
from pytmva.transforms.cumulative import GRID_BINS

_MAX_VARIABLES = 2500  # each takes 160 kB, however short its text in a file
_TALLEST = 1e25  # lifts the faintest bin above TMVA's floor of 1e-12
_LARGEST_LOGARITHM = 500  # of a typical event's density; a float64 ends near 700


def read_likelihood(setup: Setup) -> Marginals:
    setup.require_classification()
    if setup.n_inputs > _MAX_VARIABLES:
        raise ValueError(f"it has {setup.n_inputs} variables; the limit is {_MAX_VARIABLES}")
    pdfs = setup.root.all("Weights/PDFDescriptor/PDF")
    if len(pdfs) != 2 * setup.n_inputs:
        raise ValueError(f"it has {len(pdfs)} densities for {setup.n_inputs} variables")
    check_effort(pdfs)
    marginals = tuple(map(_read_pair, pdfs[::2], pdfs[1::2]))
    logit = setup.flag("TransformOutput", False)
    return Marginals(setup.n_inputs, read_class_chains(setup), marginals, logit)


def _read_pair(signal: Element, background: Element) -> tuple[Marginal, Marginal]:
    interpolated = read_recipe(signal).interpolation != "Spline0"  # TMVA asks only the signal

    def read(pdf: Element) -> Marginal:
        edges, heights = read_density(pdf)
        return Marginal.normalised(edges, heights, interpolated and len(heights) > 1)

    return read(signal), read(background)


def write_likelihood(model: Model) -> Written:
    predictor = model.predictor
    if not isinstance(predictor, Marginals):
        raise NotExactError("TMVA's Likelihood is a product of densities")
    signals = [signal for signal, _ in predictor.marginals]
    for signal, background in predictor.marginals:
        if signal.interpolated and (len(signal.heights) != GRID_BINS or signal.heights.min() <= 0):
            raise NotExactError("TMVA would change a density as it interpolates it again")
        if signal.interpolated != background.interpolated and len(background.heights) > 1:
            raise NotExactError("TMVA interpolates the densities of both classes or of neither")
    if abs(sum(map(_typical_logarithm, signals))) > _LARGEST_LOGARITHM:
        raise NotExactError("TMVA's product of so many densities would leave the range of float64")
    descriptors = (
        element("PDFDescriptor", _pdf(marginal, j, side), VarIndex=j, ClassIndex=side)
        for j, pair in enumerate(predictor.marginals)
        for side, marginal in enumerate(pair)
    )
    weights = element("Weights", joined(descriptors), NVariables=len(signals), NClasses=2)
    return Written("Likelihood", "Classification", {"TransformOutput": predictor.logit}, weights)


def _typical_logarithm(marginal: Marginal) -> float:
    heights = marginal.heights[marginal.heights > 0]
    return float(heights @ np.log(heights) / heights.sum()) if len(heights) else 0.0


def _pdf(marginal: Marginal, variable: int, side: int) -> Lines:
    """The background is written as it is, since the signal decides how TMVA reads both."""
    heights = marginal.heights * (_TALLEST / (marginal.heights.max() or 1))
    interpolated = marginal.interpolated and side == 0
    name = f"Var{variable}_{'SB'[side]}"
    return pdf_lines(name, marginal.edges, heights.astype(np.float32), interpolated)
