"""How much worse a model's merit gets when a variable takes the values of other events."""

from dataclasses import replace

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.data.sample import Dataset
from pytmva.data.subsets import some_weighty_rows
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.multiclass import MulticlassPerformance
from pytmva.evaluation.regression import RegressionPerformance
from pytmva.evaluation.scoring import sample_scores
from pytmva.model import Model
from pytmva.numerics.importance import permutation_importance


def importances(model: Model, dataset: Dataset, events: int) -> list[Estimate]:
    """Score about so many test events once as they are, and once for each variable."""
    measure = _of_roc_area if dataset.data.task == "Classification" else _of_loss
    return measure(model, dataset, events)


def _of_roc_area(model: Model, dataset: Dataset, events: int) -> list[Estimate]:
    test = dataset.test
    is_signal = test.classes == dataset.data.signal_class
    values, count = test.values, len(model.variables)
    if model.switch:  # a last column numbers the rows, so that their spectators can be found
        values = np.column_stack([values, np.arange(len(test))])

    def predict(some: Array) -> Float64s:
        if not model.switch:
            return model.predict(some)
        rows, own = some[:, -1].astype(int), some[:, :count].astype(np.float32)
        return sample_scores(model, replace(test[rows], values=own))

    losses = permutation_importance(predict, values, is_signal, test.weights, events)
    return [Estimate(*row) for row in losses[:count].tolist()]


def _of_loss(model: Model, dataset: Dataset, events: int) -> list[Estimate]:
    data, test = dataset.data, dataset.test
    kind = RegressionPerformance if data.task == "Regression" else MulticlassPerformance
    groups = [test.classes == number for number in np.unique(test.classes)]
    groups = groups if data.task == "Multiclass" else [np.ones(len(test), bool)]
    most = max(events // len(groups), 2)
    some = test[np.concatenate([some_weighty_rows(g, test.weights, most) for g in groups])]

    def performance(values: Array) -> RegressionPerformance | MulticlassPerformance:
        return kind.of(
            data, some, np.nan_to_num(sample_scores(model, replace(some, values=values)))
        )

    intact, found = performance(some.values), []
    donors = _donors(intact.shares)
    for column in range(len(data.variables)):
        values = some.values.copy()
        values[:, column] = some.values[donors, column]
        scrambled = performance(values)
        rise = scrambled.merit.value - intact.merit.value
        # Both use the same events, so the error is that of the differences between their losses.
        paired = Estimate.of_mean(scrambled.losses - intact.losses, intact.shares)
        found.append(Estimate(rise, paired.error * abs(rise / paired.value) if paired.value else 0))
    return found


def _donors(shares: Float64s) -> Array:
    """Return a row for each event, in random order, and each as often as its weight says."""
    sizes, count = abs(shares).cumsum(), len(shares)
    return sizes.searchsorted(
        sizes[-1] * (np.random.default_rng(0).permutation(count) + 0.5) / count
    )
