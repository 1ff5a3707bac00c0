"""The review of a regression job."""

from collections.abc import Iterator, Sequence
from typing import Any

import hist
import numpy as np

from pytmva._arrays import Array
from pytmva.errors import PytmvaError, suggest
from pytmva.evaluation.distributions import axis_for, histogram
from pytmva.evaluation.given import name_among
from pytmva.evaluation.inputs import axis_title
from pytmva.evaluation.inputs_by_task import RegressionInputs
from pytmva.evaluation.regression import Deviations, RegressionEvaluation, RegressionPerformance
from pytmva.evaluation.residuals import Residuals
from pytmva.review.base import Compared, Review, SampleName


class RegressionReview(Review):
    """The methods are compared for each target, by their deviations from it."""

    task = "Regression"
    compared = "deviations"
    inputs: RegressionInputs

    @property
    def results(self) -> dict[str, RegressionEvaluation]:
        return {t: each.evaluation_as(RegressionEvaluation) for t, each in self.methods.items()}

    @property
    def compared_names(self) -> Sequence[str]:
        return self.inputs.targets

    def deviations(
        self, title: str, target: str | int = 0, sample: SampleName = "test"
    ) -> Deviations:
        return RegressionPerformance.of(self.dataset.data, *self._scored(title, sample))[target]

    def deviation_title(self, target: str | int = 0) -> str:
        labels = self.inputs.targets
        variable = self.dataset.data.targets[labels.index(name_among(labels, target, "target"))]
        return f"Output - {axis_title(variable)}"

    def deviation_histogram(
        self, title: str, target: str | int = 0, sample: SampleName = "test", axis: Any = None
    ) -> hist.Hist[Any]:
        """Return the sums of weights. The default axis is the same for every sample."""
        if axis is None:
            test = self.deviations(title, target).values
            axis = axis_for(test, self.score_bins, self.deviation_title(target))
        found = self.deviations(title, target, sample)
        return histogram([axis], found.weights, found.values)

    def residuals(
        self, title: str, against: str, target: str | int = 0, sample: SampleName = "test"
    ) -> Residuals:
        """Return the bias and the RMS in bins of a target, a variable or a spectator.

        With the method's own title as `against`, the bins are of its output.
        """
        found, (events, _) = self.deviations(title, target, sample), self._scored(title, sample)
        data = self.dataset.data
        every = zip(
            (*data.spectators, *data.variables, *data.targets),
            (*events.spectators, *events.values.T, *events.targets.T),
            strict=True,
        )
        columns: dict[str, tuple[str, Array]] = {title: (f"{title} output", found.outputs)}
        columns |= {variable.label: (axis_title(variable), x) for variable, x in every}
        if against not in columns:
            raise PytmvaError(
                f"No target, variable or spectator has the label {against!r}."
                f"{suggest(against, columns)}"
            )
        return Residuals.of(*columns[against], found)

    def _compared(self) -> Iterator[Compared]:
        for target in self.inputs.targets:
            own = [result.test[target].values for result in self.results.values()]
            yield Compared(slice(None), np.column_stack(own))
