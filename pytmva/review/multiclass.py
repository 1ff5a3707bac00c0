"""The review of a multiclass job."""

from collections.abc import Iterator, Sequence
from typing import Any

import hist
import numpy as np

from pytmva.evaluation.distributions import histogram
from pytmva.evaluation.given import name_among
from pytmva.evaluation.inputs_by_task import MulticlassInputs
from pytmva.evaluation.matrices import Matrix
from pytmva.evaluation.multiclass import MulticlassEvaluation, MulticlassPerformance
from pytmva.review.base import Compared, Review, SampleName

MOST_PAIRED_CLASSES = 20
"""With more, nothing is printed, drawn or written for each pair of classes unless asked for."""

_ABOVE_ONE = 1 + 1e-6  # an upper edge is exclusive


class MulticlassReview(Review):
    """The methods are compared in each class, by their outputs for that class."""

    task = "Multiclass"
    compared = "outputs for the true class"
    inputs: MulticlassInputs

    @property
    def results(self) -> dict[str, MulticlassEvaluation]:
        return {t: each.evaluation_as(MulticlassEvaluation) for t, each in self.methods.items()}

    def score_histograms(
        self, title: str, output: str | int = 0, sample: SampleName = "test", axis: Any = None
    ) -> Sequence[hist.Hist[Any]]:
        """Return by class the sums of weights over the output for one class."""
        names = self.dataset.data.class_names
        name, (events, outputs) = name_among(names, output, "class"), self._scored(title, sample)
        if axis is None:
            axis = hist.axis.Regular(
                self.score_bins, 0, _ABOVE_ONE, label=f"{title} output for {name}"
            )
        column, members = outputs[:, names.index(name)], self.inputs.members(events)
        return self._named(histogram([axis], events.weights[m], column[m]) for m in members)

    def confusion(self, title: str, sample: SampleName = "test") -> Matrix:
        """Return for each true class, in a row, the share whose largest output is each class's."""
        return MulticlassPerformance.of(self.dataset.data, *self._scored(title, sample)).confusion

    def _compared(self) -> Iterator[Compared]:
        for number, rows in enumerate(self.inputs.members(self.dataset.test)):
            own = [trained.scores.test[rows, number] for trained in self.methods.values()]
            yield Compared(rows, np.column_stack(own))
