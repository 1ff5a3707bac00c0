"""Cuts: a table of boxes, with one row for each step in signal efficiency."""

import numpy as np

from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from pytmva.tmva.xml.base import Setup, Written
from pytmva.tmva.xml.markup import element, joined

_OPEN = 1e30  # TMVA's bound on a side that is not cut


def read_cuts(setup: Setup) -> Boxes:
    setup.require_classification()
    weights = setup.root.one("Weights")
    rows = sorted(weights.all("Bin"), key=lambda row: row.integer("ibin"))
    numbered = all(row.integer("ibin") == number for number, row in enumerate(rows, 1))
    if not (rows and numbered and len(rows) == weights.integer("nbins")):
        raise ValueError("<Bin> does not come once for each ibin from 1 to nbins")
    lower, upper = (
        np.array(
            [[row.one("Cuts").number(f"{end}_{j}") for j in range(setup.n_inputs)] for row in rows]
        )
        for end in ("cutMin", "cutMax")
    )
    lower[lower <= -_OPEN], upper[upper >= _OPEN] = -np.inf, np.inf
    efficiencies = np.array([[row.number("effS"), row.number("effB")] for row in rows])
    return Boxes.from_table(lower, upper, efficiencies)


def write_cuts(model: Model) -> Written:
    boxes = model.boxes
    bounds = np.stack([boxes.lower, boxes.upper], axis=2).clip(-_OPEN, _OPEN)
    names = [f"{end}_{j}" for j in range(boxes.n_inputs) for end in ("cutMin", "cutMax")]

    cuts = [
        list(element("Cuts", **dict(zip(names, box, strict=True))))
        for box in bounds.reshape(len(bounds), -1).tolist()
    ]
    shares = [{"effS": kept[0], "effB": kept[1]} for kept in boxes.efficiencies.tolist()]
    rows = (
        element("Bin", cuts[box], ibin=number, **shares[box])
        for number, box in enumerate(boxes.rows.tolist(), 1)
    )
    weights = element(
        "Weights", joined(rows), OptimisationMethod=0, FitMethod=0, nbins=len(boxes.rows)
    )
    return Written("Cuts", "Classification", {}, weights)
