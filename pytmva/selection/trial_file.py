"""The JSON file that keeps the finished trials of a tuning."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from pytmva._arrays import Array
from pytmva._files import replacing
from pytmva.data.sample import Sample
from pytmva.errors import PytmvaError
from pytmva.selection.trials import Trial


class _Contents(msgspec.Struct, frozen=True):
    format: Literal["pytmva tuning 1"]
    subject: dict[str, str]
    trials: list[Trial]


class TrialFile:
    """`subject` holds all that a figure depends on besides its trial, under names for messages."""

    def __init__(self, path: Path, subject: Mapping[str, str]) -> None:
        self._path, self._subject = path, dict(subject)

    def read(self) -> list[Trial]:
        if not self._path.exists():
            return []
        try:
            contents = msgspec.json.decode(self._path.read_bytes(), type=_Contents)
        except (OSError, msgspec.DecodeError) as error:
            raise PytmvaError(f"{self._path} is not the file of a tuning: {error}") from None
        if changed := [n for n, text in self._subject.items() if contents.subject.get(n) != text]:
            raise PytmvaError(
                f"The tuning in {self._path} cannot be resumed, because these differ: "
                f"{'; '.join(changed)}. Give another file, or remove this one."
            )
        return contents.trials

    def write(self, trials: Iterable[Trial]) -> None:
        """Failures are left out, so that a later run tries them again."""
        contents = _Contents("pytmva tuning 1", self._subject, [t for t in trials if t.merit])
        with replacing(self._path) as temporary:
            temporary.write_bytes(msgspec.json.format(msgspec.json.encode(contents)))


def digest(*arrays: Array) -> str:
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype.str}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array).ravel().data)
    return hasher.hexdigest()


def digest_of(sample: Sample) -> str:
    columns = sample.values, sample.weights, sample.classes, sample.entries, sample.targets
    return digest(*columns, *sample.spectators)
