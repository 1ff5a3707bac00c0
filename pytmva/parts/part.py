"""A predictor with its transformations, and the two predictors that are made of such parts."""

from functools import cached_property

import msgspec
import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva.packed import PackedModel, restore_targets
from pytmva.parts.kernels import (
    MAX_WIDTH,
    VOTES,
    PackedBlend,
    PackedChoice,
    PackedPart,
    Vote,
    add_votes,
    find_rows,
    put_rows,
)
from pytmva.parts.linear import FEW_REGIONS, LinearRegions, LinearVotes, regions_scorer
from pytmva.parts.shelves import shelved
from pytmva.predictors.base import Predictor, TableScorer
from pytmva.predictors.kinds import AnyPredictor
from pytmva.predictors.lanewise import lanes_scorer
from pytmva.predictors.linear import Linear
from pytmva.predictors.switch import Switch
from pytmva.transforms.chain import Chain

Settings = dict[str, bool | int | float | str | None]

_MOST_LEVELS = 2  # folds of boosted models


class Part(msgspec.Struct, frozen=True, eq=False, dict=True):
    method: str
    title: str
    columns: tuple[int, ...]
    """Which of the whole's variables it takes."""
    predictor: "AnyPredictor | Blend | Choice"
    transforms: Chain | None = None
    target_transforms: Chain | None = None
    options: Settings = {}

    def __post_init__(self) -> None:
        for name, piece, count in [
            ("predictor", self.predictor, len(self.columns)),
            ("transformation", self.transforms, len(self.columns)),
            ("target transformation", self.target_transforms, self.predictor.n_outputs),
        ]:
            if piece is not None and piece.n_inputs != count:
                raise ValueError(f"the {name} takes {piece.n_inputs} values, not {count}")

    @property
    def packed(self) -> PackedModel:
        return PackedModel(
            len(self.columns),
            self.predictor.n_outputs,
            self.transforms and self.transforms.packed,
            self.predictor.packed,
            self.target_transforms and self.target_transforms.packed,
            self.predictor.switch.packed if isinstance(self.predictor, Choice) else None,
        )

    @property
    def is_bare(self) -> bool:
        return not (self.transforms or self.target_transforms)

    @cached_property
    def _takes_first(self) -> bool:
        return self.columns == tuple(range(len(self.columns)))

    def score(self, values: Float32s, out: Float64s) -> None:
        """Fill `out` (events, outputs) from all of the whole's variables."""
        if not (self._takes_first and len(self.columns) == values.shape[1]):
            values = values.take(self.columns, axis=1)
        self.predictor.score(self.transforms.apply(values) if self.transforms else values, out)
        if self.target_transforms:
            restore_targets(self.target_transforms.packed, out)


class Composite(Predictor, frozen=True):
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if len({part.predictor.n_outputs for part in self.parts}) != 1:
            raise ValueError("there are no parts, or they differ in their number of outputs")
        for part in self.parts:
            if max(len(part.columns), self.n_outputs) > MAX_WIDTH:
                raise ValueError(f"a part has over {MAX_WIDTH} variables or outputs")
            if not all(0 <= column < self.n_inputs for column in part.columns):
                raise ValueError(f"a part takes a variable outside the {self.n_inputs} known")
            if isinstance(part.predictor, Choice) or self.levels > _MOST_LEVELS:
                raise ValueError("a part is itself made of categories or folds")

    @property
    def n_outputs(self) -> int:
        return self.parts[0].predictor.n_outputs

    @cached_property
    def least_task(self) -> int:
        return min(part.predictor.least_task for part in self.parts)

    @cached_property
    def levels(self) -> int:
        return 1 + max(getattr(part.predictor, "levels", 0) for part in self.parts)

    @cached_property
    def _sums(self) -> tuple[Float64s, Float64s] | None:
        """If the parts are bare weighted sums: their coefficients end to end, and offsets."""
        sums = [p.predictor for p in self.parts if p.is_bare and isinstance(p.predictor, Linear)]
        if len(sums) < len(self.parts) or self.n_outputs > 1:
            return None
        return np.hstack([s.coefficients[0] for s in sums]), np.hstack([s.offsets for s in sums])

    @property
    def _packed_parts(self) -> list[PackedPart]:
        return [PackedPart(np.array(part.columns, np.int64), part.packed) for part in self.parts]


class Blend(Composite, frozen=True, tag="blend"):
    """The weighted sum of the parts' votes."""

    ballots: Float64s
    """For each part: its share, its cut, and the side of that on which signal lies."""
    vote: Vote = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite("ballots", self.ballots, np.float64, len(self.parts), 3)

    @cached_property
    def packed(self) -> PackedBlend | LinearVotes:
        return self._linear or PackedBlend(*shelved(self._packed_parts), self.ballots, self._vote)

    @cached_property
    def table_scorer(self) -> TableScorer | None:
        return lanes_scorer(self._linear) if self._linear else None

    def score(self, values: Float32s, out: Float64s) -> None:
        if self.table_scorer:
            self.table_scorer(values, (), out)
            return
        out[:], own = 0, np.empty_like(out)
        for part, ballot in zip(self.parts, self.ballots, strict=True):
            part.score(values, own)
            add_votes(self._vote, ballot, own.reshape(-1), out.reshape(-1))

    @property
    def _vote(self) -> int:
        return VOTES.index(self.vote)

    @cached_property
    def _linear(self) -> LinearVotes | None:
        every = tuple(range(self.n_inputs))
        if not (self._sums and all(part.columns == every for part in self.parts)):
            return None
        coefficients, offsets = self._sums
        return LinearVotes(
            coefficients.reshape(len(offsets), -1), offsets, self.ballots, self._vote
        )


class Choice(Composite, frozen=True, tag="choice"):
    """One part for each event. Its kernel is given that part's number after the variables."""

    switch: Switch

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.switch.n_parts != len(self.parts):
            raise ValueError(f"{len(self.parts)} parts are chosen as {self.switch.n_parts}")
        for program in self.switch.programs:
            program.check(self.n_inputs, self.switch.n_spectators)

    @cached_property
    def packed(self) -> PackedChoice:
        return PackedChoice(*shelved(self._packed_parts))

    @cached_property
    def table_scorer(self) -> TableScorer | None:
        if self.switch.n_folds or not self._sums or len(self.parts) > FEW_REGIONS:
            return None
        starts = np.cumsum([0, *(len(part.columns) for part in self.parts)])
        columns = np.hstack([part.columns for part in self.parts])
        regions = LinearRegions(self.switch.packed, starts, columns, *self._sums)
        return regions_scorer(regions, self.switch)

    def score_chosen(self, values: Float32s, chosen: Integers, out: Float64s) -> None:
        """Give NaN to an event for which no part is chosen."""
        out[:], room = np.nan, np.empty(len(values), np.int64)
        for number, part in enumerate(self.parts):
            if count := find_rows(chosen, number, room):
                own = np.empty((count, self.n_outputs))
                part.score(values.take(room[:count], axis=0), own)
                put_rows(own, room, out)
