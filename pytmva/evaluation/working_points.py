"""The working points of the method Cuts: as numbers, as formulas, and as a ROC curve."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context, Decimal
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._threads import serial_blas
from pytmva.data.sample import Sample
from pytmva.errors import OptionError
from pytmva.model import Model
from pytmva.numerics.roc import RocCurve
from pytmva.transforms.chain import Chain
from pytmva.transforms.steps import AnyStep, Flatten, Mix, Normalize

_SINGLE_TERM = re.compile(r"[\w.$]+(\[\d+\])*")
_INFINITY_BITS = 0x7F800000


class WorkingPoint(NamedTuple):
    signal_efficiency: float
    """Like that of the background, in the training sample."""
    background_efficiency: float
    formula: str | None
    """The cuts, for TTree::Draw or pytmva.Formula. None if D or P follows G or U."""
    model: Model
    """Gives 1 for an event that passes, and 0 otherwise."""


def working_point(model: Model, signal_efficiency: float) -> WorkingPoint:
    """Return the cuts that `model.predict` applies for this efficiency."""
    return _point(model.at_efficiency(signal_efficiency))


def best_working_point(model: Model, signal: float, background: float) -> WorkingPoint:
    """Return the cuts with the highest S / sqrt(S + B), given the yields before any cut."""
    if not (0 < signal < math.inf and 0 <= background < math.inf):
        raise OptionError(
            f"The yields must be finite, with the signal above 0 and the background at least 0, "
            f"not {signal} and {background}."
        )
    boxes = model.boxes
    s, b = (boxes.efficiencies.clip(min=0) * [signal, background]).T
    if b.any():  # a box without training background has had luck, which large yields would magnify
        b = b.clip(min=b[b > 0].min())
    found = (boxes.lower < boxes.upper).all(axis=1)  # TMVA leaves some of its boxes empty
    index = int(np.argmax(found * s / np.sqrt(np.where(s > 0, s + b, 1))))
    return _point(msgspec.structs.replace(model, predictor=boxes.only(index)))


@serial_blas()
def working_point_curve(model: Model, sample: Sample, signal_class: int) -> RocCurve:
    """Join the efficiencies of each box in a sample.

    The boxes need not nest, so no score could give this curve. Its thresholds are the boxes' signal
    efficiencies in training.
    """
    boxes, is_signal = model.boxes, sample.classes == signal_class
    values = model.transforms.apply(sample.values) if model.transforms else sample.values
    shares = np.array([is_signal, ~is_signal], np.float64) * sample.weights
    passed, points = np.empty((len(values), 1)), []
    for index in range(len(boxes.lower)):
        boxes.only(index).score(values, passed)
        points.append(shares @ passed[:, 0] / shares.sum(axis=1))
    signal, background = np.array([(0, 0), *points, (1, 1)]).T
    return RocCurve(np.r_[0, boxes.efficiencies[:, 0], 1], signal, background)


def _point(model: Model) -> WorkingPoint:
    signal, background = model.boxes.efficiencies[0].tolist()
    return WorkingPoint(signal, background, _formula(model), model)


def _formula(model: Model) -> str | None:
    """Undo the steps after the last mix on the cuts, and spell out the others."""
    steps = model.transforms.steps if model.transforms else ()
    mixed = max((i + 1 for i, step in enumerate(steps) if isinstance(step, Mix)), default=0)
    if any(isinstance(step, Flatten) for step in steps[:mixed]):
        return None
    names = [variable.expression for variable in model.variables]
    terms = [name if _SINGLE_TERM.fullmatch(name) else f"({name})" for name in names]
    if mixed:
        terms = _linear_terms(terms, steps[:mixed])
    rest = Chain(len(terms), steps[mixed:])
    lower, upper = (_undone(rest, cuts[0]) for cuts in (model.boxes.lower, model.boxes.upper))
    if (lower >= upper).any():
        return "0"
    cuts = [
        f"{term} {relation} {_digits(cut)}"
        for term, *ends in zip(terms, lower, upper, strict=True)
        for relation, cut in zip((">", "<="), ends, strict=True)
        if np.isfinite(cut)
    ]
    return " && ".join(cuts) or "1"


def _linear_terms(terms: list[str], steps: Sequence[AnyStep]) -> list[str]:
    table = np.eye(len(terms) + 1)[:, :-1]  # a column of slopes for each result, then its constant
    for step in steps:
        columns = list(step.columns)
        if isinstance(step, Mix):
            centre, matrix = step.centre, step.matrix
        elif isinstance(step, Normalize) and step.shifts:
            low, high = step.low.astype(np.float64), step.high.astype(np.float64)
            centre, matrix = (low + high) / 2, np.diag(2 / (high - low))
        elif isinstance(step, Normalize):
            sizes = np.abs([step.low, step.high]).max(axis=0)
            centre, matrix = np.zeros(len(columns)), np.diag(1 / sizes)
        table[-1, columns] -= centre
        table[:, columns] = table[:, columns] @ matrix

    def spelt(column: Float64s) -> str:
        factors = zip(column, [*(f"*{term}" for term in terms), ""], strict=True)
        return "".join(f"{number:+.9g}{term}" for number, term in factors if number).lstrip("+")

    return [f"({spelt(column) or 0})" for column in table.T]


def _undone(chain: Chain, cuts: Float64s) -> Float32s:
    """Return the largest float32 that each rising transformation takes to its cut or below."""

    def numbers(ranks: Array) -> Float32s:
        return np.copysign(abs(ranks).astype(np.int32).view(np.float32), ranks, dtype=np.float32)

    below, above = np.full(len(cuts), -_INFINITY_BITS), np.full(len(cuts), _INFINITY_BITS)
    for _ in range(32):
        middle = (below + above) // 2
        fits = chain.apply(numbers(middle)[None])[0] <= cuts
        below, above = np.where(fits, middle, below), np.where(fits, above, middle)
    return numbers(np.where(above == _INFINITY_BITS, above, below))


def _digits(cut: np.float32) -> str:
    """Return the shortest number that parts the float32 values where this one does."""
    exact, following = Decimal(float(cut)), np.nextafter(cut, np.float32(np.inf))
    shortened = (float(Context(digits, ROUND_CEILING).plus(exact)) for digits in count(1))
    return repr(next(number for number in shortened if number < float(following)))
