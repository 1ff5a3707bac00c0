"""From the trees of every class to split, mixed and normalised samples."""

from collections.abc import Mapping, Sequence

import numpy as np

from pytmva._arrays import Array, Integers
from pytmva._threads import slices
from pytmva.data.loading import Input, LoadedClass, Numbering, expected_rows, load_class
from pytmva.data.sample import ClassCounts, Dataset, Sample, TrainingData
from pytmva.data.shuffling import shuffle
from pytmva.data.splits import Role, Split, deal, index_type, repeated
from pytmva.data.table import Table
from pytmva.data.variables import Variable
from pytmva.errors import DataError

MAX_CLASSES = 256
_ROWS_AT_ONCE = 2**16
_SAMPLES = (Role.TRAINING, Role.VALIDATION, Role.TEST)


def prepare(
    name: str,
    variables: Sequence[Variable],
    targets: Sequence[Variable],
    spectators: Sequence[Variable],
    inputs: Mapping[str, Sequence[Input]],
    split: Split,
) -> Dataset:
    """Read and split the inputs, which are keyed by class in the order of the class numbers."""
    if len(inputs) > MAX_CLASSES:
        raise DataError(f"There are {len(inputs)} classes, and at most {MAX_CLASSES} are possible.")
    table, numbering = Table(len(variables), len(targets), len(spectators)), Numbering()
    table.reserve(expected_rows([given for own in inputs.values() for given in own]))
    classes = [load_class(*item, table, numbering) for item in inputs.items()]

    # Streams of their own, so that neither the mix nor another class changes a class's split.
    mixing, *dealing = np.random.default_rng(split.options.seed or None).spawn(len(classes) + 1)
    roles = _deal_all(classes, table.entries, numbering, split, dealing)
    counts = np.array([[np.count_nonzero(own == role) for role in Role] for own in roles])
    summary = tuple(
        ClassCounts(each.pool.name, each.read, int(row.sum()), *map(int, row[: Role.FREE]))
        for each, row in zip(classes, counts, strict=True)
    )
    _normalise(classes, roles, counts, table.weights, split.options.norm)

    mix = split.options.mode if split.options.mix == "SameAsSplitMode" else split.options.mix
    places = _places(classes, roles, counts, mix, mixing)
    numbers = np.repeat(np.arange(len(classes), dtype=np.uint8), counts.sum(axis=1))
    del classes, roles
    ends = np.cumsum(counts.sum(axis=0)).tolist()
    rows: Sample = table.rearranged(places, numbers, kept=ends[Role.TEST])
    training, validation, test = (rows[a:b] for a, b in zip([0, *ends], ends[:3], strict=False))
    data = TrainingData(
        tuple(variables), tuple(inputs), training, validation, tuple(targets), tuple(spectators)
    )
    return Dataset(name, data, test, summary)


def _deal_all(
    classes: Sequence[LoadedClass],
    entries: Integers,
    numbering: Numbering,
    split: Split,
    randoms: Sequence[np.random.Generator],
) -> list[Integers]:
    """Return each class's roles by row. An entry that serves several classes has one role."""
    owned = [_distinct(each, entries[each.rows], numbering) for each in classes]
    shared = repeated(np.concatenate(owned))
    claims = np.full(len(shared), Role.FREE, np.uint8)
    links = [_find(own, shared) for own in owned]

    for each, (here, there) in zip(classes, links, strict=True):
        given, claimed = each.pool.given[here], claims[there]
        for clash in np.flatnonzero((given != claimed) & (np.maximum(given, claimed) < Role.FREE)):
            raise DataError(
                f"For class {each.pool.name!r}, {numbering.describe(int(shared[there[clash]]))} is "
                f"given for {Role(given[clash]).name.lower()}, and for another class for "
                f"{Role(claimed[clash]).name.lower()}. An entry can be in one sample only."
            )
        claims[there] = np.minimum(given, claimed)

    roles: list[Integers] = [claims] * len(classes)
    # The class with fewest entries goes first: the others can make up for what it takes.
    for number in sorted(range(len(classes)), key=lambda number: len(owned[number])):
        pool, (here, there) = classes[number].pool, links[number]
        taken = np.full(len(pool.given), Role.FREE, np.uint8)
        taken[here] = claims[there]
        dealt = deal(pool, taken, split, randoms[number])
        claims[there] = np.minimum(dealt[here], claims[there])
        roles[number] = dealt if pool.sizes is None else np.repeat(dealt, pool.sizes)
    return roles


def _distinct(loaded: LoadedClass, entries: Integers, numbering: Numbering) -> Integers:
    """Return the number of each of a class's entries, given those of its rows."""
    sizes = loaded.pool.sizes
    own = entries if sizes is None else entries[np.cumsum(sizes) - 1]
    if len(twice := repeated(own)):
        raise DataError(
            f"{len(twice)} entries enter class {loaded.pool.name!r} twice, the first being "
            f"{numbering.describe(int(twice[0]))}. Add a tree to a class once, or with cuts that "
            "do not overlap."
        )
    return own


def _find(entries: Integers, ordered: Integers) -> tuple[Array, Array]:
    """Return where the numbers that two arrays share are in the first, and in the second."""
    here = np.flatnonzero(np.isin(entries, ordered)) if len(ordered) else np.empty(0, np.intp)
    return here, np.searchsorted(ordered, entries[here])


def _normalise(
    classes: Sequence[LoadedClass],
    roles: Sequence[Integers],
    counts: Array,
    weights: Array,
    norm: str,
) -> None:
    """Scale training and validation weights in place, having checked every class and sample."""
    for number, (each, own_roles) in enumerate(zip(classes, roles, strict=True)):
        name, own = each.pool.name, weights[each.rows]
        sums = {}
        for role in _SAMPLES:
            sample = role.name.lower()
            if counts[number, role]:
                sums[role] = float((own * (own_roles == role)).sum(dtype=np.float64))
                if sums[role] <= 0:
                    raise DataError(
                        f"The weights of class {name!r} sum to {sums[role]:g} in the {sample} "
                        "sample. The sum must be positive."
                    )
            elif role == Role.TRAINING or counts[:, role].any():
                raise DataError(
                    f"The {sample} sample has no event of class {name!r}, which has "
                    f"{len(own)} in all. Add events, or change how they are split."
                )
        if norm != "None":
            wanted = counts[number if norm == "NumEvents" else 0, Role.TRAINING]
            factor = wanted / sums[Role.TRAINING]
            for part in slices(len(own), _ROWS_AT_ONCE):
                own[part] *= np.array([factor, factor, 1, 1])[own_roles[part]]


def _places(
    classes: Sequence[LoadedClass],
    roles: Sequence[Integers],
    counts: Array,
    mix: str,
    random: np.random.Generator,
) -> Integers:
    """Return each row's place in a table that has the samples one after another."""
    kind = index_type(counts.sum())
    places = np.empty(counts.sum(), kind)
    start = 0
    for role in Role:
        sizes = counts[:, role]
        slots = np.arange(start, start + sizes.sum(), dtype=kind)
        if role != Role.FREE and mix == "Random":
            shuffle(slots, random)
        elif role != Role.FREE and mix == "Alternate":
            turns = np.concatenate([np.arange(size, dtype=kind) for size in sizes])
            slots[np.argsort(turns, kind="stable")] = slots.copy()
        for each, own_roles, own in zip(
            classes, roles, np.split(slots, np.cumsum(sizes)[:-1]), strict=True
        ):
            places[each.rows][np.flatnonzero(own_roles == role)] = own
        start += sizes.sum()
    return places
