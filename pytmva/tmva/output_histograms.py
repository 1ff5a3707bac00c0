"""The histograms of the output file, under the names that TMVA's macros look for."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

import hist
import numpy as np

from pytmva.evaluation.inputs import Inputs
from pytmva.review.base import Review
from pytmva.tmva.config import gConfig
from pytmva.tmva.names import branch_name
from pytmva.tmva.output_methods import OF_METHOD

Named = dict[str, Any]


def histograms_of(review: Review) -> dict[str, Named]:
    """Return the objects of each directory, whose path starts below the loader's."""
    found: dict[str, Named] = {"": dict(_matrices(review.inputs))}
    targets = review.inputs.columns[len(review.inputs.labels) :]
    sole_target = targets[0].label if len(targets) == 1 else None  # TMVA marks none of several
    titles = {column.label: column.title for column in review.inputs.columns}
    names = dict(zip(titles, _numbered(_key(branch_name(x)) for x in titles), strict=True))
    every = review.inputs, *review.transformed
    for inputs, suffix in zip(every, _numbered(each.name for each in every), strict=True):
        found[f"InputVariables_{suffix}"] = {
            f"{names[label]}__{name}{'_target' * (label == sole_target)}_{suffix}": _titled(
                histogram, titles[label]
            )
            for label, each in inputs.histograms.items()
            for histogram, name in zip(each, _class_keys(inputs), strict=True)
        }
        if 1 < len(names) <= gConfig().fVariablePlotting.fMaxNumOfAllowedVariablesForScatterPlots:
            pairs = dict(_pairs(inputs, names, suffix))
            found[f"InputVariables_{suffix}/CorrelationPlots"] = pairs
    # One of TMVA's macros counts the targets by these, in a method's directory.
    counted = {
        f"{names[target.label]}__Regression_target": review.inputs.histograms[target.label][0]
        for target in targets
    }
    for title, name in zip(review.methods, _numbered(map(_key, review.methods)), strict=True):
        endings, objects = zip(*OF_METHOD[review.task](review, title), strict=True)
        keys = _numbered(_key(f"MVA_{name}{ending}") for ending in endings)
        found[f"Method_{review.method(title).model.method}/{name}"] = counted | {
            key: _titled(each, f"MVA_{title}") if isinstance(each, hist.Hist) else each
            for key, each in zip(keys, objects, strict=True)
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
    """Return a name less what ROOT and uproot read as a cycle, a file's name or a path."""
    return re.sub("[;:/]", "_", name) if name.strip(".") else "_"


def _pairs(inputs: Inputs, names: dict[str, str], suffix: str) -> Iterator[tuple[str, Any]]:
    for x, y in combinations(names, 2):
        for kind, pair in ("scat", inputs.scatter(x, y)), ("prof", inputs.profile(x, y)):
            for name, each in zip(_class_keys(inputs), pair, strict=True):
                key = f"{kind}_{names[y]}_vs_{names[x]}_{name}_{suffix}"
                yield key, _titled(each, f"{y} versus {x} ({name})")


def _matrices(inputs: Inputs) -> Iterator[tuple[str, hist.Hist[Any]]]:
    """Yield the correlations of the variables, which leave out the targets."""
    titles = _numbered(variable.title for variable in inputs.data.variables)
    for matrix, name in zip(inputs.correlations, _class_keys(inputs), strict=True):
        ending, title = name, f"Correlation Matrix ({name})"
        if inputs.data.task == "Classification":
            ending, title = name[0], f"Correlation Matrix ({name.lower()})"
        elif len(inputs.class_names) == 1:
            ending, title = "", "Correlation Matrix"
        axes = [hist.axis.StrCategory(titles, label=" ") for _ in "xy"]
        percent = np.round(100 * matrix.values[: len(titles), : len(titles)])
        yield f"CorrelationMatrix{ending}", _titled(hist.Hist(*axes, data=percent), title)


def _class_keys(inputs: Inputs) -> list[str]:
    return _numbered(map(_key, inputs.class_names))


def _titled(histogram: hist.Hist[Any], title: str) -> hist.Hist[Any]:
    histogram.name = title  # which uproot writes as the title
    return histogram
