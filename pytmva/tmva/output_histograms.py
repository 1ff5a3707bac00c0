"""The histograms of the output file, under the names that TMVA's macros look for."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import hist
import numpy as np

from pytmva._arrays import Float64s
from pytmva.evaluation.classification import Performance
from pytmva.evaluation.distributions import Matrix, axis_for, by_class, histogram
from pytmva.evaluation.inputs import Inputs
from pytmva.review import Review
from pytmva.tmva.config import gConfig
from pytmva.tmva.names import branch_name

Named = dict[str, Any]

_CLASSES = "Signal", "Background"
_EFFICIENCY_BINS = 10_000


def histograms_of(review: Review) -> dict[str, Named]:
    """Return the objects of each directory, whose path starts below the loader's."""
    titles = [variable.title for variable in review.dataset.data.variables]
    found: dict[str, Named] = {
        "": {
            f"CorrelationMatrix{name[0]}": _matrix(matrix, titles, name)
            for matrix, name in zip(review.inputs.correlations, _CLASSES, strict=True)
        }
    }
    every = review.inputs, *review.transformed
    for inputs, suffix in zip(every, _numbered(each.name for each in every), strict=True):
        names = dict(
            zip(
                inputs.labels,
                _numbered(_key(branch_name(label)) for label in inputs.labels),
                strict=True,
            )
        )
        found[f"InputVariables_{suffix}"] = {
            f"{names[label]}__{name}_{suffix}": _titled(histogram, title)
            for (label, pair), title in zip(inputs.histograms.items(), titles, strict=True)
            for histogram, name in zip(pair, _CLASSES, strict=True)
        }
        if 1 < len(names) <= gConfig().fVariablePlotting.fMaxNumOfAllowedVariablesForScatterPlots:
            pairs = dict(_pairs(inputs, names, suffix))
            found[f"InputVariables_{suffix}/CorrelationPlots"] = pairs
    for title, name in zip(review.methods, _numbered(map(_key, review.methods)), strict=True):
        found[f"Method_{review.method(title).model.method}/{name}"] = {
            f"MVA_{name}_{suffix}": _titled(histogram, f"MVA_{title}")
            for suffix, histogram in _of_method(review, title)
        }
    return found


def _numbered(names: Iterable[str]) -> list[str]:
    """Give a name that is taken its place in the list as a suffix."""
    taken: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        while name in taken:
            name = f"{name}_{place}"
        taken[name] = None
    return list(taken)


def _key(name: str) -> str:
    """Return a name less what ROOT and uproot read as a cycle, a file's name or a parent."""
    return name.replace(";", "_").replace(":", "_") if name.strip(".") else "_"


def _of_method(review: Review, title: str) -> Iterator[tuple[str, hist.Hist[Any]]]:
    trained = review.method(title)
    axis = axis_for(trained.scores.test, review.score_bins, title, whole=True)
    fine = hist.axis.Regular(_EFFICIENCY_BINS, axis.edges[0], axis.edges[-1], label=title)
    test, training = (
        review.score_histograms(title, "test", axis),
        review.score_histograms(title, "training", axis),
    )
    shapes = {"": test, "Train_": training}
    if calibration := trained.asked_calibration:
        sample, unit = review.dataset.test, hist.axis.Regular(review.score_bins, 0, 1, label=title)
        events = sample.classes == review.dataset.data.signal_class, sample.weights
        for prefix, look_up in ("Proba_", calibration.probability), ("Rarity_", calibration.rarity):
            values = look_up(trained.scores.test).clip(0, 1 - 1e-9)  # 1 would overflow
            shapes[prefix] = by_class(partial(histogram, [unit]), *events, values)
    for prefix, pair in shapes.items():
        for name, shape in zip("SB", pair, strict=True):
            yield prefix + name, shape / (shape.sum(flow=True).value * shape.axes[0].widths[0])
    on_test, on_training = (
        _curves(trained.evaluation.test, fine),
        _curves(trained.evaluation.training, fine),
    )
    yield from on_test.items()
    for name in "effS", "effB", "effBvsS", "rejBvsS":
        yield f"training{name[0].upper()}{name[1:]}", on_training[name]


def _curves(performance: Performance, cuts: Any) -> Named:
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


def _pairs(inputs: Inputs, names: dict[str, str], suffix: str) -> Iterator[tuple[str, Any]]:
    for x, y in combinations(names, 2):
        for kind, pair in ("scat", inputs.scatter(x, y)), ("prof", inputs.profile(x, y)):
            for name, each in zip(_CLASSES, pair, strict=True):
                key = f"{kind}_{names[y]}_vs_{names[x]}_{name}_{suffix}"
                yield key, _titled(each, f"{y} versus {x} ({name})")


def _matrix(matrix: Matrix, titles: list[str], name: str) -> hist.Hist[Any]:
    axes = [hist.axis.StrCategory(_numbered(titles), label=" ") for _ in "xy"]
    histogram: hist.Hist[Any] = hist.Hist(*axes, data=np.round(100 * matrix.values))
    return _titled(histogram, f"Correlation Matrix ({name.lower()})")


def _function(axis: Any, values: Float64s) -> hist.Hist[Any]:
    return hist.Hist(axis, data=values)


def _titled(histogram: hist.Hist[Any], title: str) -> hist.Hist[Any]:
    histogram.name = title  # which uproot writes as the title
    return histogram
