"""Events in memory, and the three samples that they are split into."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pytmva._arrays import Array, Float32s, Integers
from pytmva.data.variables import Variable

Task = Literal["Classification", "Multiclass", "Regression"]


@dataclass(frozen=True)
class Sample:
    """Rows of events. Values, targets and weights are finite."""

    values: Float32s
    """Shape (rows, variables), in C order."""
    weights: Float32s
    classes: Integers
    """Each row's class number, as uint8."""
    entries: Integers
    """Rows made from one tree entry share a number, and are never split between samples."""
    targets: Float32s
    """Shape (rows, targets)."""
    spectators: tuple[Array, ...] = ()
    """One column each. Integers keep an integer type, so that event numbers stay exact."""

    @classmethod
    def of(cls, values: Array, classes: Array, weights: Array | None = None) -> "Sample":
        """Make a sample of independent events from plain arrays."""
        count = len(values)
        return cls(
            np.ascontiguousarray(values, np.float32),
            np.ones(count, np.float32) if weights is None else np.asarray(weights, np.float32),
            np.asarray(classes, np.uint8),
            np.arange(count, dtype=np.uint32),
            np.empty((count, 0), np.float32),
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Sample":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:  # numpy is slow through a mask
            rows = np.flatnonzero(rows)
        return Sample(
            self.values.take(rows, axis=0) if isinstance(rows, np.ndarray) else self.values[rows],
            self.weights[rows],
            self.classes[rows],
            self.entries[rows],
            self.targets[rows],
            tuple(column[rows] for column in self.spectators),
        )


@dataclass(frozen=True)
class TrainingData:
    """All that a method may learn from. The test sample is deliberately not here."""

    variables: tuple[Variable, ...]
    class_names: tuple[str, ...]
    training: Sample
    validation: Sample
    """Empty unless the user set one aside."""
    targets: tuple[Variable, ...] = ()
    spectators: tuple[Variable, ...] = ()
    task: Task = "Classification"

    @property
    def n_outputs(self) -> int:
        """A model gives one score, one output for each class, or one for each target."""
        sizes = {"Multiclass": len(self.class_names), "Regression": len(self.targets)}
        return sizes.get(self.task, 1)

    @property
    def signal_class(self) -> int:
        """The number of the class called Signal, or else of the first not called Background."""
        names = self.class_names
        return names.index("Signal") if "Signal" in names else int(names[:1] == ("Background",))


@dataclass(frozen=True)
class ClassCounts:
    """What became of one class's events."""

    name: str
    read: int
    selected: int
    training: int
    validation: int
    test: int


@dataclass(frozen=True)
class Dataset:
    """The prepared events of one DataLoader."""

    name: str
    data: TrainingData
    test: Sample
    counts: tuple[ClassCounts, ...] = ()
