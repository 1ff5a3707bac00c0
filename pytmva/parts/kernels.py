"""One event through a blend of parts, or through the part that is chosen for it."""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numba.extending import overload

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import kernel, reentrant
from pytmva.numerics.stack import stack_array
from pytmva.packed import PackedModel, evaluate_into
from pytmva.parts.shelves import Shelf, taken
from pytmva.predictors.base import scores_events

MAX_WIDTH = 10_000
"""Of a part's inputs, and of its outputs, which kernels keep on the stack."""

Vote = Literal["linear", "step", "log", "gauss"]
VOTES: tuple[Vote, ...] = get_args(Vote)


class PackedPart(NamedTuple):
    columns: Integers
    model: PackedModel


class PackedChoice(NamedTuple):
    shelves: tuple[Shelf, ...]
    places: Integers


class PackedBlend(NamedTuple):
    shelves: tuple[Shelf, ...]
    places: Integers
    ballots: Float64s
    """For each part: its share, its cut, and the side of that on which signal lies."""
    vote: int


def _score_part(shelves: Any, shelf: int, row: int, x: Float32s, out: Float64s) -> None:
    raise NotImplementedError("_score_part is for compiled code")


@overload(_score_part, jit_options={"_nrt": False}, strict=False)
def _try_each_shelf(shelves: Any, shelf: Any, row: Any, x: Any, out: Any) -> Any:
    def first_or_later(shelves: Any, shelf: int, row: int, x: Float32s, out: Float64s) -> None:
        if shelf:
            _score_part(shelves[1:], shelf - 1, row, x, out)
        else:
            example, words, room = shelves[0]
            _score_one(taken(example, words[row], room), x, out)

    return first_or_later if len(shelves) else lambda shelves, shelf, row, x, out: None


@reentrant
def _score_one(part: PackedPart, x: Float32s, out: Float64s) -> None:
    own = stack_array(MAX_WIDTH, len(part.columns), np.float32)
    for j in range(len(own)):
        own[j] = x[part.columns[j]]
    evaluate_into(part.model, own, out)


@reentrant
def _score_choice(choice: PackedChoice, x: Float32s, out: Float64s) -> None:
    part = int(x[-1])
    _score_part(choice.shelves, choice.places[part, 0], choice.places[part, 1], x, out)


@reentrant
def _score_blend(blend: PackedBlend, x: Float32s, out: Float64s) -> None:
    own = stack_array(MAX_WIDTH, len(out), np.float64)
    out[:] = 0.0
    for part in range(len(blend.places)):
        _score_part(blend.shelves, blend.places[part, 0], blend.places[part, 1], x, own)
        add_votes(blend.vote, blend.ballots[part], own, out)


@kernel
def add_votes(vote: int, ballot: Float64s, scores: Float64s, totals: Float64s) -> None:
    share, cut, side = ballot[0], ballot[1], ballot[2]
    if vote <= 1:  # a loop without calls becomes vectors
        for i in range(len(scores)):
            value = scores[i]
            step = 1.0 if (value - cut) * side > 0 else -1.0
            totals[i] += share * (step if (vote == 1) & (value == value) else value)
        return
    for i in range(len(scores)):
        beyond = scores[i] - cut
        if vote == 2:
            totals[i] += share * math.log((0.0 if beyond < 0 else beyond) + 1 / math.e)
        else:
            totals[i] += share * math.exp(-0.5 * (beyond - 1) ** 2)


@kernel
def find_rows(chosen: Integers, number: int, rows: Integers) -> int:
    """List the events of one part, and return how many they are."""
    count = 0
    for i in range(len(chosen)):
        rows[count] = i
        count += chosen[i] == number
    return count


@kernel
def put_rows(scores: Float64s, rows: Integers, out: Float64s) -> None:
    """`out[rows] = scores`, for which numpy starts a loop in each row."""
    for k in range(out.shape[1]):
        for i in range(len(scores)):
            out[rows[i], k] = scores[i, k]


scores_events(PackedChoice, _score_choice)
scores_events(PackedBlend, _score_blend)
