"""Which rows go to which sample. All the rows of one tree entry always go to the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pytmva._arrays import Array, Bools, Integers
from pytmva.data.sample import Sample
from pytmva.data.shuffling import shuffle
from pytmva.errors import DataError, OptionError
from pytmva.options import Options, option


class Role(IntEnum):
    TRAINING = 0
    VALIDATION = 1
    TEST = 2
    FREE = 3
    """Not given to a sample yet; after the split, unused."""


@dataclass(frozen=True, kw_only=True)
class SplitOptions(Options):
    without_effect = (
        "V",
        "Verbose",
        "VerboseLevel",
        "EqualTrainSample",
        "Correlations",
        "CalcCorrelations",
    )

    mode: Literal["Random", "Alternate", "Block"] = option(
        "SplitMode", "Random", "How events are dealt to the training and test samples."
    )
    mix: Literal["SameAsSplitMode", "Random", "Alternate", "Block"] = option(
        "MixMode", "SameAsSplitMode", "The order of the classes' events within each sample."
    )
    seed: int = option("SplitSeed", 100, "Fixes the split; 0 gives a new one each run.", at_least=0)
    norm: Literal["EqualNumEvents", "NumEvents", "None"] = option(
        "NormMode",
        "EqualNumEvents",
        "Scale each class's training weights to sum to the first class's number of training "
        "events, or to its own, or not at all.",
    )
    validation_fraction: float = option(
        "ValidationFraction",
        0.0,
        "The part of each class's training share that is set aside for validation.",
        at_least=0,
        below=1,
    )
    scale_with_efficiency: bool = option(
        "ScaleWithPreselEff", False, "The requested counts mean events before the cut."
    )


@dataclass(frozen=True, kw_only=True)
class ClassRequest(Options):
    """The options that are given for one class, as in `nTrain_Signal`."""

    training: int = option("nTrain", 0, "Training events, validation included.", at_least=0)
    test: int = option("nTest", 0, "Test events.", at_least=0)
    validation: int = option("nValid", 0, "Validation events.", at_least=0)
    training_fraction: float = option(
        "TrainTestSplit", 0.0, "The training share, in place of both counts.", at_least=0, below=1
    )


@dataclass(frozen=True)
class Split:
    options: SplitOptions = field(default_factory=SplitOptions)
    requests: Mapping[str, ClassRequest] = field(default_factory=dict)
    """By class name."""


class Pool(NamedTuple):
    """The selected entries of one class."""

    name: str
    given: Integers
    """Each entry's role as the user gave it, with its tree."""
    sizes: Integers | None
    """Each entry's number of rows, or None if each has one."""
    efficiency: float
    """Of the class's cut."""

    def rows(self, marked: Bools) -> int:
        return _rows(marked, self.sizes)


class _Quota(NamedTuple):
    rows: int
    is_binding: bool
    """The user asked for it, so falling short is an error and a surplus stays unused."""


_Order: TypeAlias = Literal["Random", "Alternate", "Block", "Middle", "Last"]


def deal(pool: Pool, taken: Integers, split: Split, random: np.random.Generator) -> Integers:
    """Give each entry of a class a role. `taken` holds those that entries have in other classes."""
    options = split.options
    request = split.requests.get(pool.name, ClassRequest())
    scale = pool.efficiency if options.scale_with_efficiency else 1.0
    training, test = _quotas(pool, request, scale)
    bound = np.where(pool.given == Role.FREE, taken, pool.given)
    free = bound == Role.FREE

    def fill(what: str, quota: _Quota, own: Bools, spare: Bools, order: _Order) -> Bools:
        available = pool.rows(own | spare)
        # Whole entries cannot always make up a count of rows, so only asking too much is an error.
        if quota.is_binding and quota.rows > available:
            raise DataError(
                f"{quota.rows} {what} events of class {pool.name!r} are requested, but only "
                f"{available} are available for that."
            )
        if quota.is_binding:
            own = _choose(
                own, pool.sizes, quota.rows, "Random" if order == "Random" else "Block", random
            )
        return own | _choose(spare, pool.sizes, quota.rows - pool.rows(own), order, random)

    inherited = (bound == Role.VALIDATION) & (pool.given == Role.FREE)
    learning = fill("training", training, (bound == Role.TRAINING) | inherited, free, options.mode)
    test_order: _Order = "Middle" if options.mode == "Block" and test.is_binding else options.mode
    test_order = "Block" if test_order == "Alternate" else test_order
    testing = fill("test", test, bound == Role.TEST, free & ~learning, test_order)

    set_aside = pool.given == Role.VALIDATION
    if request.validation:
        validation = _Quota(_part(request.validation, scale), True)
    else:
        validation = _Quota(round(options.validation_fraction * pool.rows(learning)), False)
    spare = learning & (taken != Role.TRAINING) & (bound != Role.VALIDATION)
    order: _Order = "Last" if options.mode == "Block" else "Random"
    validating = fill("validation", validation, set_aside | (learning & inherited), spare, order)

    # Later samples have lower numbers, and arithmetic is faster than assigning through a mask.
    training_only = learning & ~validating & ~inherited
    used = 3 * training_only.view(np.uint8) + 2 * validating.view(np.uint8) + testing.view(np.uint8)
    return np.uint8(Role.FREE) - used


def _quotas(pool: Pool, request: ClassRequest, scale: float) -> tuple[_Quota, _Quota]:
    """Return how many rows go to training and validation together, and how many to the test."""
    training, test = _part(request.training, scale), _part(request.test, scale)
    total = pool.rows(pool.given == Role.FREE)
    if not total:  # the trees say where their events go
        if request.training_fraction:
            raise OptionError(
                f"TrainTestSplit_{pool.name} cannot apply to trees added for training or test only."
            )
        return _Quota(training, request.training > 0), _Quota(test, request.test > 0)
    if request.training_fraction:
        training = _part(total, request.training_fraction)
        return _Quota(training, False), _Quota(total, False)
    if training + test > total:
        asked = {"training": training, "test": test}
        what = " and ".join(f"{count} {name}" for name, count in asked.items() if count)
        raise DataError(
            f"{what} events of class {pool.name!r} are requested, but it has only {total}."
        )
    if not (request.training or request.test):
        # TMVA leaves an odd event unused. Whole entries do not make equal halves in any case.
        test = total // 2 if pool.sizes is None else total
        return _Quota(total // 2, False), _Quota(test, False)
    return (
        _Quota(training, True) if request.training else _Quota(total - test, False),
        _Quota(test, True) if request.test else _Quota(total, False),
    )


def _part(count: int, fraction: float) -> int:
    """Round down in single precision, as TMVA does: 0.29 of 100 is 29 there, and 28 in double."""
    return count if fraction == 1 else int(np.float32(fraction) * np.float32(count))


def _rows(marked: Bools, sizes: Integers | None = None) -> int:
    return int(np.count_nonzero(marked) if sizes is None else sizes[marked].sum())


def _choose(
    candidates: Bools,
    sizes: Integers | None,
    wanted: int,
    order: _Order,
    random: np.random.Generator,
) -> Bools:
    """Mark as many of the candidates as have `wanted` rows at most, but one at least."""
    available = _rows(candidates, sizes)
    if wanted >= available:
        return candidates
    chosen = np.zeros_like(candidates)
    if wanted <= 0:
        return chosen
    queue: Array = np.flatnonzero(candidates).astype(index_type(len(candidates)))
    if order == "Random":
        shuffle(queue, random)
    elif order == "Alternate":
        queue = np.concatenate([queue[::2], queue[1::2]])
    elif order == "Middle":
        queue = queue[len(queue) * (available - wanted) // available // 2 :]
    elif order == "Last":
        queue = queue[::-1]
    if sizes is not None:
        wanted = max(1, int(np.searchsorted(np.cumsum(sizes[queue]), wanted, "right")))
    chosen[queue[:wanted]] = True
    return chosen


def index_type(count: int) -> type[np.uint32 | np.int64]:
    return np.uint32 if count <= np.iinfo(np.uint32).max else np.int64


def repeated(entries: Integers) -> Integers:
    """Return, in order, the numbers that occur more than once."""
    if (entries[1:] > entries[:-1]).all():  # as they usually are when just read
        return entries[:0].copy()
    ordered = np.sort(entries)
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


def held_out(sample: Sample, fraction: float, seed: int) -> Bools:
    """Mark about `fraction` of each class's entries, with all their rows, for validation.

    A class with two entries or more has one at least on each side.
    """
    random = np.random.default_rng(seed)
    count, entry_of_row = len(sample), None
    if len(repeated(sample.entries)):
        distinct, entry_of_row = np.unique(sample.entries, return_inverse=True)
        count = len(distinct)
    held, free = np.zeros(count, bool), np.ones(count, bool)
    numbers = range(int(sample.classes.max(initial=0)) + 1)
    # A rare class has least to spare, so it goes first.
    for number in sorted(numbers, key=lambda number: _rows(sample.classes == number)):
        members = sample.classes == number
        if entry_of_row is not None:
            members = np.bincount(entry_of_row[members], minlength=count) > 0
        total = _rows(members)
        wanted = min(max(round(fraction * total), 1), total - 1) - _rows(members & held)
        held |= _choose(members & free, None, wanted, "Random", random)
        free &= ~members
    return held if entry_of_row is None else held[entry_of_row]
