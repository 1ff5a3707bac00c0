"""Scoring an array of any size, type and layout, in blocks that stay in the cache."""

import math
from collections.abc import Sequence

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import inner, kernel
from pytmva._threads import parallel_map, slices, thread_count
from pytmva.parts.part import Choice, Part

_VALUES_PER_TASK = 2**18
_FEW_COLUMNS = 8


def score_rows(whole: Part, values: Array, spectators: Sequence[Array]) -> Float64s:
    """Return the scores (events, outputs). `spectators` are the columns that choose a part."""
    count, least = len(values), whole.predictor.least_task
    scores = np.empty((count, whole.predictor.n_outputs))

    def score(rows: slice) -> None:
        _score_block(whole, values[rows], [column[rows] for column in spectators], scores[rows])

    if count > least or values.size > _VALUES_PER_TASK:
        size = min(max(count // (8 * thread_count()), least), 4 * least)
        parallel_map(score, slices(count, min(size, math.ceil(_VALUES_PER_TASK / values.shape[1]))))
    elif count:
        _score_block(whole, values, spectators, scores)
    return scores


def _score_block(whole: Part, values: Array, spectators: Sequence[Array], out: Float64s) -> None:
    if not (values.dtype == np.float32 and values.flags.carray):
        values = _converted(values)
    if type(choice := whole.predictor) is Choice:
        choice.score_chosen(values, choice.switch.choose(values, spectators), out)
    else:
        whole.score(values, out)
    _blank_missing(values, out)


@np.errstate(over="ignore")  # too large for float32 is infinite, as in TMVA
def _converted(values: Array) -> Float32s:
    block = np.empty(values.shape, np.float32)
    if values.shape[1] > _FEW_COLUMNS or values.flags.c_contiguous:
        block[:] = values
    else:  # numpy would start a loop for each row
        for j in range(values.shape[1]):
            block[:, j] = values[:, j]
    return block


@kernel
def _blank_missing(values: Float32s, out: Float64s) -> None:
    """Give NaN to the events that have a NaN."""
    if _has_nan(values.reshape(-1)):
        for i in range(len(values)):
            if _has_nan(values[i]):
                out[i] = math.nan


@inner
def _has_nan(values: Float32s) -> bool:
    found = False
    for j in range(len(values)):
        found |= values[j] != values[j]
    return found
