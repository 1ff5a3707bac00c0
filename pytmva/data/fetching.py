"""Has workers read files and apply the cuts, so that only the selected rows travel."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from pytmva._executors import Executor, Outcome, run_each
from pytmva.data.loading import Input
from pytmva.data.rows import Recipe, Rows, Tally
from pytmva.data.sources import Source
from pytmva.data.sources.combined import Extended
from pytmva.data.sources.source import Origin
from pytmva.data.splits import Role

_Fetched = list[tuple[Rows, Origin, Tally]]


def fetch(inputs: Mapping[str, Sequence[Input]], executor: Executor) -> dict[str, list[Input]]:
    """Return the inputs of each class with their rows. Events in memory are left to be read here.

    A file's error is raised when its rows are asked for, as it would be without an executor.
    """
    recipes: list[Recipe] = []
    tasks: list[tuple[int, Source]] = []
    queues: list[deque[Outcome[_Fetched]]] = []

    def ordered(given: Input) -> Input:
        if not given.source.is_portable:
            return given
        tasks.extend((len(recipes), part) for part in _parts(given))
        recipes.append(given.recipe)
        queues.append(deque())
        return given._replace(fetched=_drained(queues[-1]))

    result = {name: [*map(ordered, own)] for name, own in inputs.items()}
    for (number, _), outcome in zip(tasks, run_each(_read, recipes, tasks, executor), strict=True):
        queues[number].append(outcome)
    return result


def _parts(given: Input) -> Sequence[Source]:
    """Return a source for each file, unless a formula counts entries across the files."""
    parts = given.source.divided()
    catalogue = given.source.catalogue() if len(parts) > 1 else None
    if catalogue is None:
        return [given.source]
    texts = [*(formula.text for formula in given.recipe.formulas), *catalogue.aliases.values()]
    if any("Entry$" in text or "Entries$" in text for text in texts):
        return [given.source]
    return [Extended(part, (), catalogue.aliases) for part in parts]


def _read(recipes: Sequence[Recipe], task: tuple[int, Source]) -> _Fetched:
    number, source = task
    return list(Input(source, recipes[number], 1.0, Role.FREE).rows())


def _drained(outcomes: deque[Outcome[_Fetched]]) -> Iterator[tuple[Rows, Origin, Tally]]:
    """Let go of each file's rows once they are in the table."""
    while outcomes:
        yield from outcomes.popleft().result()
