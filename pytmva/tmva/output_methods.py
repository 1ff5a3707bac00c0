"""A method's histograms and graphs in the output file, for each task."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from typing import Any

import hist
import numpy as np
import uproot
from uproot.writing.identify import to_TH1x, to_TH2x

from pytmva._arrays import Float64s
from pytmva.data.sample import Task
from pytmva.evaluation.by_class import by_class
from pytmva.evaluation.classification import Performance
from pytmva.evaluation.distributions import axis_for, histogram
from pytmva.evaluation.inputs import axis_title
from pytmva.evaluation.regression import Deviations
from pytmva.numerics.roc import RocCurve
from pytmva.plots.charts import spread
from pytmva.review.base import SampleName
from pytmva.review.classification import ClassificationReview
from pytmva.review.multiclass import MOST_PAIRED_CLASSES, MulticlassReview
from pytmva.review.regression import RegressionReview
from pytmva.tmva.config import gConfig

Objects = Iterator[tuple[str, Any]]
"""Each with what follows `MVA_<title>` in its name."""

_EFFICIENCY_BINS = 10_000
_DEVIATION_BINS = 50
_SQUARE_BINS = 500
_SAMPLES: dict[str, SampleName] = {"Test": "test", "Train": "training"}


def _classification(review: ClassificationReview, title: str) -> Objects:
    trained, result = review.method(title), review.results[title]
    axis = axis_for(trained.scores.test, review.score_bins, title, whole=True)
    fine = hist.axis.Regular(_EFFICIENCY_BINS, axis.edges[0], axis.edges[-1], label=title)
    test, training = (review.score_histograms(title, each, axis) for each in _SAMPLES.values())
    shapes = {"": test, "Train_": training}
    if calibration := trained.asked_calibration:
        sample, unit = review.dataset.test, hist.axis.Regular(review.score_bins, 0, 1, label=title)
        events = sample.classes == review.dataset.data.signal_class, sample.weights
        for prefix, look_up in ("Proba_", calibration.probability), ("Rarity_", calibration.rarity):
            values = look_up(trained.scores.test).clip(0, 1 - 1e-9)  # 1 would overflow
            shapes[prefix] = by_class(partial(histogram, [unit]), *events, values)
    for prefix, pair in shapes.items():
        for name, shape in zip("SB", pair, strict=True):
            yield f"_{prefix}{name}", _density(shape)
    on_test, on_training = _curves(result.test, fine), _curves(result.training, fine)
    yield from ((f"_{name}", curve) for name, curve in on_test.items())
    for name in "effS", "effB", "effBvsS", "rejBvsS":
        yield f"_training{name[0].upper()}{name[1:]}", on_training[name]


def _multiclass(review: MulticlassReview, title: str) -> Objects:
    names, result = review.inputs.class_names, review.results[title]
    paired = len(names) <= MOST_PAIRED_CLASSES
    for prefix, sample in _SAMPLES.items():
        performance = result.test if sample == "test" else result.training
        for output in names:
            for name, shape in zip(
                names, review.score_histograms(title, output, sample), strict=True
            ):
                if paired or name == output:
                    yield f"_{prefix}_{name}_prob_for_{output}", _density(shape)
            yield f"_{prefix}_rejBvsS_{output}", _graph(performance[output].roc)
        for one, other in permutations(names, 2) if paired else ():
            yield f"_{prefix}_1v1rejBvsS_{one}_vs_{other}", _graph(performance.pair_roc(one, other))


def _regression(review: RegressionReview, title: str) -> Objects:
    data = review.dataset.data
    for (prefix, name), sample in zip(
        _SAMPLES.items(), (review.dataset.test, data.training), strict=True
    ):
        across = {"var": (data.variables, sample.values), "tgt": (data.targets, sample.targets)}
        for number in range(len(data.targets)):
            found, start = review.deviations(title, number, name), prefix.lower()
            y = found.values
            up = axis_for(y, _DEVIATION_BINS, review.deviation_title(number), whole=True)
            for kind, (variables, columns) in across.items():
                for place, (variable, x) in enumerate(zip(variables, columns.T, strict=True)):
                    axes = axis_for(x, _DEVIATION_BINS, axis_title(variable), whole=True), up
                    joint = histogram(axes, found.weights, x, y)
                    yield f"{start}_reg_{kind}{place}_rtgt{number}", _single_precision(joint, title)
            for kind, part in ("Deviation", found), ("Dev_best90perc", found[found.is_central]):
                yield f"{start}_Quadr_{kind}_target_{number}_", _squares(part, title)


OF_METHOD: dict[Task, Callable[[Any, str], Objects]] = {
    "Classification": _classification,
    "Multiclass": _multiclass,
    "Regression": _regression,
}


def _density(shape: hist.Hist[Any]) -> hist.Hist[Any]:
    return shape / (shape.sum(flow=True).value * shape.axes[0].widths[0])


def _curves(performance: Performance, cuts: Any) -> dict[str, hist.Hist[Any]]:
    scan, roc = performance.scan, performance.roc
    at = scan.places(cuts.edges[:-1])
    bins = gConfig().fVariablePlotting.fNbinsXOfROCCurve
    levels = hist.axis.Regular(bins, 0, 1, label="Signal efficiency")
    rising = np.maximum.accumulate(roc.signal_efficiency)  # signed weights can turn it back
    kept = np.interp(levels.centers, rising, roc.background_efficiency)
    return {
        "effS": _function(cuts, scan.signal.share[at]),
        "effB": _function(cuts, scan.background.share[at]),
        "effBvsS": _function(levels, kept),
        "rejBvsS": _function(levels, 1 - kept),
        "invBeffvsSeff": _function(levels, np.divide(1, kept, out=0 * kept, where=kept > 0)),
    }


def _function(axis: Any, values: Float64s) -> hist.Hist[Any]:
    return hist.Hist(axis, data=values)


def _squares(found: Deviations, title: str) -> Any:
    """The macro that shows them takes their mean, which must not depend on the bins."""
    squares = np.square(found.values)
    axis = axis_for(np.append(squares, 0), _SQUARE_BINS, "Quadratic deviation", whole=True)
    first, second = (np.sum(found.weights * squares**power) for power in (1, 2))
    filled = histogram([axis], found.weights, squares)
    return _single_precision(filled, title, fEntries=len(squares), fTsumwx=first, fTsumwx2=second)


def _single_precision(filled: hist.Hist[Any], title: str, **members: float) -> Any:
    """Return a TH1F or a TH2F, since TMVA's regression macros pass over any other."""
    names = ["fEntries", "fTsumw", "fTsumw2", "fTsumwx", "fTsumwx2", "fSumw2", "fXaxis"]
    names += ["fTsumwy", "fTsumwy2", "fTsumwxy", "fYaxis"] * (filled.ndim == 2)
    make, double = to_TH2x if filled.ndim == 2 else to_TH1x, uproot.to_writable(filled)
    contents = filled.values(flow=True).T.ravel().astype(np.float32)
    return make(None, f"MVA_{title}", contents, **{n: double.member(n) for n in names} | members)


def _graph(roc: RocCurve) -> Any:
    """Return the ROC curve as a TGraph, of points that are evenly spread along it."""
    _, signal, background = roc
    at = spread(signal + background)
    points = {"x": signal[at], "y": 1 - background[at]}
    return uproot.as_TGraph(points, "", "Signal efficiency", "Background rejection")
