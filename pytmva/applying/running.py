"""Applies models to many files, none of which can stop the others."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from pytmva import log
from pytmva._executors import Executor, Outcome, run_each
from pytmva._files import remove_leftovers
from pytmva.applying.friends import Branches, Written, write_friends
from pytmva.applying.layout import Pair, lay_out
from pytmva.errors import OptionError, PytmvaError, warn
from pytmva.model import Model


class Applied(NamedTuple):
    """What became of one input file."""

    input: str
    output: Path | None
    """None if it failed."""
    status: Literal["written", "skipped", "failed"]
    entries: int = 0
    error: BaseException | None = None


class ApplyError(PytmvaError):
    """Some files failed. It is raised once all the others are done."""

    results: list[Applied]
    """Of every file."""


def apply_models(
    models: Mapping[str, Model],
    inputs: Iterable[str],
    folder: Path,
    tree: str = "",
    keep: Sequence[str] = (),
    executor: Executor = None,
    overwrite: bool = False,
) -> list[Applied]:
    """Write the scores of each model, under its key, for each file that `inputs` match."""
    if clashes := [name for name in keep if name in models]:
        raise OptionError(f"{clashes[0]!r} is both a model's branch and one to keep.")
    # Scores need no calibration, and one that is still pending would cost a training.
    bare = {name: msgspec.structs.replace(each, calibration=None) for name, each in models.items()}
    branches = Branches(bare, tuple(dict.fromkeys(keep)))
    branches.scorers()  # a mistake in a formula is no fault of each file
    pairs = lay_out(inputs, tree, folder.absolute())
    if not pairs:
        raise OptionError("There are no inputs. Name some, as in 'data/*.root:Events'.")

    results = {
        pair.file: _reported(pair, Outcome(error=pair.error)) for pair in pairs if pair.error
    }
    todo = [pair for pair in pairs if not pair.error]
    is_one = len(todo) == 1 and executor is None
    with log.progress("Files", len(todo), shown=not is_one) as advance:

        def done(index: int, outcome: Outcome[Written]) -> None:
            results[todo[index].file] = _reported(todo[index], outcome)
            advance(1)

        write = functools.partial(write_friends, overwrite=overwrite, show_entries=is_one)
        run_each(write, branches, todo, executor, done)
    remove_leftovers(result.output for result in results.values() if result.output)
    return _concluded([results[pair.file] for pair in pairs])


def _reported(pair: Pair, outcome: Outcome[Written]) -> Applied:
    for message in outcome.warnings:
        warn(message)
    if outcome.value is None:
        log.info(f"Failed on {pair.file}")
        return Applied(pair.file, None, "failed", error=outcome.error)
    entries, skipped = outcome.value
    if skipped:
        log.info(f"Skipped {pair.output}, which is finished")
    else:
        log.info(f"Wrote {pair.output}, with {entries} entries")
    return Applied(pair.file, pair.output, "skipped" if skipped else "written", entries)


def _concluded(results: list[Applied]) -> list[Applied]:
    statuses = [result.status for result in results]
    counts = (f"{statuses.count(each)} {each}" for each in ("written", "skipped", "failed"))
    log.info(f"Files: {', '.join(counts)}")
    failed = [result for result in results if result.error]
    if not failed:
        return results
    lines = [f"{len(failed)} of {len(results)} files failed."]
    for result in failed:
        kind = "" if isinstance(result.error, PytmvaError) else f"{type(result.error).__name__}: "
        lines.append(f"{result.input}: {kind}{result.error}")
    error = ApplyError("\n".join(lines))
    error.results = results
    raise error from failed[0].error
