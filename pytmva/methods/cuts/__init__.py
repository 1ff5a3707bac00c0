"""Rectangular cuts: for each signal efficiency, the box that lets the least background through."""

from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float64s
from pytmva.data.sample import Sample, TrainingData
from pytmva.errors import DataError, OptionError, warn
from pytmva.methods.base import Fit, Method
from pytmva.methods.cuts.options import CutsOptions
from pytmva.methods.cuts.search import best_boxes
from pytmva.methods.cuts.tally import Tally
from pytmva.methods.shuffling import rank_by_shuffling
from pytmva.numerics.binning import digitise, quantile_edges
from pytmva.predictors.boxes import Boxes

_LEVELS = 100
_PLACES = 1000  # for a cut, in each variable
_ROWS_PER_LEVEL = 10
_WEIGHT_UNITS = 2.0**50  # that each class's unsigned weights add up to


def fit(data: TrainingData, options: CutsOptions) -> Fit:
    if options.fitter:
        log.info(f"FitMethod={options.fitter} is served by pytmva's one search, an annealing.")
    if options.efficiencies == "EffPDF":
        log.info("EffMethod=EffPDF is served by counting events, which heeds correlations.")
    sample = data.training[data.training.weights != 0]
    is_signal = sample.classes == data.signal_class
    movable, ranges = _constraints(sample, is_signal, options)

    sizes = np.bincount(~is_signal, abs(sample.weights))
    weights = np.rint(sample.weights * (_WEIGHT_UNITS / sizes)[1 - is_signal]).astype(np.int64)
    totals = np.array([weights[is_signal].sum(), weights[~is_signal].sum()])
    loosest = np.where(movable, ranges, [-np.inf, np.inf])
    allowed = ((sample.values > loosest[:, 0]) & (sample.values <= loosest[:, 1])).all(axis=1)
    reach = weights[allowed & is_signal].sum() / totals[0]
    if not reach > 0:
        raise DataError("No signal lies between CutRangeMin and CutRangeMax.")
    if reach < 1 - 1 / _LEVELS:
        warn(f"CutRangeMin and CutRangeMax limit the signal efficiency to {reach:.1%}.")

    values, is_signal = sample.values[allowed], is_signal[allowed]
    quantiles = quantile_edges(values, is_signal.view(np.uint8), _PLACES)
    edges = [
        places[(places >= low) & (places <= high)]
        for places, (low, high) in zip(quantiles, ranges, strict=True)
    ]
    binned = digitise(values, [np.nextafter(column, np.inf) for column in edges])
    targets = totals[0] * np.arange(1, _LEVELS + 1) // _LEVELS
    tally = Tally.of(binned, is_signal, weights[allowed])
    boxes, kept = best_boxes(tally, movable, targets, options.penalty, options.seed)

    bounds = np.stack(
        [np.r_[low, edges[j], high][boxes[:, j]] for j, (low, high) in enumerate(loosest)], axis=2
    )
    # The row after that of an efficiency holds the first level that reaches it.
    levels = ((np.arange(_LEVELS * _ROWS_PER_LEVEL) - 2) // _ROWS_PER_LEVEL).clip(min=0)
    predictor = Boxes.from_table(bounds[levels, 0], bounds[levels, 1], kept[levels] / totals)
    used = replace(options, fitter=None, efficiencies=None)
    return Fit(predictor, used, rank_by_shuffling(predictor, data))


def _constraints(sample: Sample, is_signal: Bools, options: CutsOptions) -> tuple[Bools, Float64s]:
    """Return for each variable which of its two cuts may move, and the range that they lie in."""
    movable, ranges = [], []
    for j, column in enumerate(sample.values.T):
        own = options.within(j)
        sides = own.sides
        if sides == "FSmart":
            signal, background = (
                np.average(column[rows].astype(np.float64), weights=sample.weights[rows])
                for rows in (is_signal, ~is_signal)
            )
            sides = "FMax" if signal > background else "FMin"
        low = -np.inf if own.range_low is None else own.range_low
        high = np.inf if own.range_high is None else own.range_high
        if low > high:
            raise OptionError(f"CutRangeMin[{j}]={low:g} is above CutRangeMax[{j}]={high:g}.")
        movable.append((sides != "FMin", sides != "FMax"))
        ranges.append((-np.inf, np.inf) if low == high else (low, high))
    return np.array(movable), np.array(ranges)


CUTS = Method(CutsOptions, fit, robust=True, mixes_within="signal")
