"""Dividing the training events into folds. The test sample never comes here."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pytmva._arrays import Array, Integers
from pytmva.composite import fold_numbers
from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.errors import DataError

MAX_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows of one entry share a fold, and every fold has some weight of every class."""

    data: TrainingData
    count: int
    of_training: Integers
    """Each row's fold, from 0."""
    of_validation: Integers
    """A model is not even stopped by the events of its own fold, since it will score them."""

    @classmethod
    def at_random(cls, data: TrainingData, count: int, seed: int, stratified: bool = True) -> Self:
        """Deal the entries out evenly; if `stratified`, those of each class too."""
        random = np.random.default_rng(seed)
        samples = data.training, data.validation
        return cls(data, count, *(_dealt(each, count, random, stratified) for each in samples))

    @classmethod
    def by_formula(cls, data: TrainingData, count: int, split: str) -> Self:
        """Take each row's fold from a formula of its spectators, as a trained model will."""

        def numbers(sample: Sample) -> Integers:
            found = fold_numbers(split, count, data.spectators, sample.spectators)
            _require_whole_entries(sample.entries, found, split)
            return found

        return cls(data, count, numbers(data.training), numbers(data.validation))

    def __post_init__(self) -> None:
        training, validation = self.data.training, self.data.validation
        sums = self._sums(training, self.of_training)
        self._require_weight(sums, "training events in fold")
        if len(validation):
            sums = self._sums(validation, self.of_validation)
            self._require_weight(sums.sum(axis=0) - sums, "validation events outside fold")

    def part(self, fold: int) -> Dataset:
        """Return the other folds to learn from, with this one as the test sample."""
        data, held = self.data, self.of_training == fold
        validation = data.validation[self.of_validation != fold]
        rest = replace(data, training=data.training[~held], validation=validation)
        return Dataset("", rest, data.training[held])

    def _sums(self, sample: Sample, folds: Integers) -> Array:
        """Return the sums of the weights, by fold and class."""
        classes = len(self.data.class_names)
        cells = folds.astype(np.intp) * classes + sample.classes
        return np.bincount(cells, sample.weights, self.count * classes).reshape(-1, classes)

    def _require_weight(self, sums: Array, where: str) -> None:
        for fold, number in np.argwhere(sums <= 0)[:1]:
            total, name = sums[fold, number], self.data.class_names[number]
            problem = f"a weight of {total:g} in its" if total else "no"
            raise DataError(
                f"The class {name} has {problem} {where} {fold}, of the folds 0 to "
                f"{self.count - 1}. Use fewer folds, or divide the events in another way."
            )


def _dealt(sample: Sample, count: int, random: np.random.Generator, stratified: bool) -> Integers:
    entries, entry_of_row = np.unique_inverse(sample.entries)
    queue = random.permutation(len(entries))
    if stratified:
        # An entry that serves several classes goes with the rarest, which has least to spare.
        commonness = np.bincount(sample.classes).argsort(kind="stable").argsort()
        strata = np.full(len(entries), len(commonness))
        np.minimum.at(strata, entry_of_row, commonness[sample.classes])
        queue = queue[strata[queue].argsort(kind="stable")]
    folds = np.empty(len(entries), np.uint16)
    folds[queue] = np.arange(len(entries)) % count
    return folds[entry_of_row]


def _require_whole_entries(entries: Integers, folds: Integers, split: str) -> None:
    order = entries.argsort()
    entries, folds = entries[order], folds[order]
    divided = (entries[1:] == entries[:-1]) & (folds[1:] != folds[:-1])
    if count := len(np.unique(entries[1:][divided])):
        raise DataError(
            f"The SplitExpr {split!r} puts the events of one tree entry in different folds, for "
            f"{count} entries. Use spectators that have one value for each entry."
        )
