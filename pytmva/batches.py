"""Scoring an array of any size, type and layout, in pieces that stay in the cache."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva._jit import compiled_for
from pytmva._threads import parallel_map, slices, thread_count
from pytmva.numerics.tables import READABLE, as_rows, blank_missing
from pytmva.packed import evaluate_all
from pytmva.parts.part import Choice, Part
from pytmva.predictors.base import TableScorer

_VALUES_PER_TASK = 2**18


class Batches:
    """What can be settled before the events come, since a few take less time than finding it."""

    def __init__(self, whole: Part) -> None:
        self._whole, self._outputs = whole, whole.predictor.n_outputs
        self._least = whole.predictor.least_task
        self._most = min(4 * self._least, math.ceil(_VALUES_PER_TASK / len(whole.columns)))
        self._alone = min(self._least, self._most)
        needs_spectators = isinstance(whole.predictor, Choice) and whole.predictor.switch.needed
        self._plain_width = None if needs_spectators else len(whole.columns)
        self._one_event = 1, self._plain_width

    def scores(self, values: Array, spectators: Sequence[Array]) -> Float64s:
        """Return the scores (events, outputs). `spectators` are the columns that choose a part."""
        count, scores = len(values), np.empty((len(values), self._outputs))

        def score(rows: slice) -> None:
            self._score(values[rows], [column[rows] for column in spectators], scores[rows])

        if count > self._alone:
            size = min(max(count // (8 * thread_count()), self._least), self._most)
            parallel_map(score, slices(count, size))
        elif count:
            score(slice(None))
        return scores

    def few(self, values: Array) -> Float64s | None:
        """Return what `predict` does, if these are a few events that need no other check."""
        shape = values.shape
        if values.dtype not in READABLE:
            return None
        if shape == self._one_event:  # the set-up of a batch would outweigh the work
            is_ready = values.dtype is READABLE[0] and values.flags.carray
            outputs = self._evaluate((values if is_ready else as_rows(values)[0])[0], None)
            return outputs if self._outputs == 1 else outputs[None]
        if len(shape) != 2 or shape[1] != self._plain_width or not 0 < shape[0] <= self._alone:
            return None
        self._score(values, (), scores := np.empty((shape[0], self._outputs)))
        return scores.ravel() if self._outputs == 1 else scores

    def _score(self, values: Array, spectators: Sequence[Array], out: Float64s) -> None:
        """Only a NaN in the input is blanked. One that a transformation makes is scored."""
        if self._fill(values, spectators, out):
            blank_missing(values, out)

    @cached_property
    def _fill(self) -> TableScorer:
        whole = self._whole
        return (whole.is_bare and whole.predictor.table_scorer) or partial(_from_rows, whole)

    @cached_property
    def _evaluate(self) -> Callable[[Array, None], Float64s]:
        packed = self._whole.packed
        return partial(compiled_for(evaluate_all, packed, np.empty(0, np.float32), None), packed)


def _from_rows(whole: Part, values: Array, spectators: Sequence[Array], out: Float64s) -> bool:
    rows, missing = as_rows(values)
    if type(choice := whole.predictor) is Choice:
        choice.score_chosen(rows, choice.switch.choose(rows, spectators), out)
    else:
        whole.score(rows, out)
    return missing
