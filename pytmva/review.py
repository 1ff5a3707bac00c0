"""All that can be said of the methods that were trained on one dataset, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import hist
import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva.data.sample import Dataset, Sample
from pytmva.errors import OptionError, PytmvaError, suggest
from pytmva.evaluation.classification import Evaluation
from pytmva.evaluation.distributions import (
    ByClass,
    Matrix,
    axis_for,
    by_class,
    correlations,
    histogram,
    overlaps,
)
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs, axis_title, best_first
from pytmva.evaluation.sculpting import Sculpting, sculpting
from pytmva.evaluation.selections import Selections
from pytmva.evaluation.separation import some_rows
from pytmva.numerics.importance import permutation_importance
from pytmva.numerics.roc import CutScan
from pytmva.training import Trained

SampleName = Literal["training", "validation", "test"]

SCULPTING_BACKGROUND = 0.1
_SCULPTING_EVENTS = 100_000
_IMPORTANCE_SCORES = 50_000, 250_000  # the least and the most that one method's may cost
_LEAST_IMPORTANCE_EVENTS = 200


@dataclass(frozen=True, repr=False, eq=False)
class Review:
    """Figures of the methods are of the test sample, and those of `inputs` of the training one."""

    job: str
    dataset: Dataset
    methods: Mapping[str, Trained]
    """By title, best test ROC area first."""
    inputs: Inputs
    transformed: Sequence[Inputs]
    """The inputs after each of the Factory's Transformations."""
    yields: ByClass[float]
    """The events that are expected before any cut."""
    score_bins: int
    warnings: Sequence[str]
    _importances: dict[tuple[str, int], dict[str, Estimate]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(self.methods)} on {self.dataset.name!r}>"

    def method(self, title: str) -> Trained:
        if title not in self.methods:
            raise PytmvaError(
                f"No evaluated method has the title {title!r}.{suggest(title, self.methods)}"
            )
        return self.methods[title]

    @property
    def results(self) -> dict[str, Evaluation]:
        return {title: trained.evaluation for title, trained in self.methods.items()}

    def score_histograms(
        self, title: str, sample: SampleName = "test", axis: Any = None
    ) -> ByClass[hist.Hist[Any]]:
        """Return the sums of weights. The default axis is the same for every sample."""
        if axis is None:
            axis = axis_for(self.method(title).scores.test, self.score_bins, f"{title} score")
        scores, is_signal, weights = self._scored(title, sample)
        return by_class(partial(histogram, [axis]), is_signal, weights, scores)

    def selections(
        self,
        title: str,
        signal: float | None = None,
        background: float | None = None,
        sample: SampleName = "test",
    ) -> Selections:
        """Return the cuts on a method's score, for these yields or else for `yields`."""
        test = self.method(title).evaluation.test
        return Selections(
            test.scan if sample == "test" else CutScan.of(*self._scored(title, sample)),
            self.yields.signal if signal is None else signal,
            self.yields.background if background is None else background,
        )

    def importance(self, title: str, events: int | None = None) -> dict[str, Estimate]:
        """Return the ROC area that is lost when each variable is scrambled, largest first.

        By default it takes about as many scores as testing did, so that slow methods stay usable.
        """
        model, test = self.method(title).model, self.dataset.test
        if events is None:
            scores = int(np.clip(len(test) + len(self.dataset.data.training), *_IMPORTANCE_SCORES))
            events = max(scores // (len(model.variables) + 1), _LEAST_IMPORTANCE_EVENTS)
        if events < 2:
            raise OptionError(f"The importance needs at least 2 events, not {events}.")
        if (title, events) not in self._importances:
            losses = permutation_importance(
                model.predict, test.values, self._is_signal(test), test.weights, events
            )
            estimates = [Estimate(*row) for row in losses.tolist()]
            self._importances[title, events] = best_first(self.inputs.labels, estimates)
        return self._importances[title, events]

    def sculpting(self, title: str, cut: float | None = None) -> dict[str, Sculpting]:
        """Return by label what a cut does to the background's spectators, where it divides them.

        The default cut keeps as nearly as possible 10% of the background.
        """
        trained, test = self.method(title), self.dataset.test
        if cut is None:
            scan = trained.evaluation.test.scan
            kept = scan.background.share
            misses = np.where((kept > 0) & (kept < 1), abs(kept - SCULPTING_BACKGROUND), np.inf)
            cut = scan.round_cut(int(misses.argmin()))
        rows, found = some_rows(~self._is_signal(test), _SCULPTING_EVENTS), {}
        events = trained.scores.test[rows], test.weights[rows]
        for variable, column in zip(self.dataset.data.spectators, test.spectators, strict=True):
            if one := sculpting(axis_title(variable), column[rows], *events, cut, self.inputs.bins):
                found[variable.label] = one
        return found

    @cached_property
    def method_correlations(self) -> ByClass[Matrix]:
        """Of the methods' scores with each other."""
        return self._of_test(correlations, list(self.methods), self._scores)

    @cached_property
    def input_correlations(self) -> ByClass[Matrix]:
        """Of the variables and, after them, the methods' scores."""
        columns = np.hstack([self.dataset.test.values, self._scores], dtype=np.float32)
        return self._of_test(correlations, [*self.inputs.labels, *self.methods], columns)

    @cached_property
    def overlaps(self) -> ByClass[Matrix]:
        """How often two methods agree, each cut where it is as often right for either class."""
        scans = [evaluation.test.scan for evaluation in self.results.values()]
        cuts = [s.thresholds[abs(s.signal.share + s.background.share - 1).argmin()] for s in scans]
        return self._of_test(overlaps, list(self.methods), self._scores >= cuts)

    @property
    def _scores(self) -> Float64s:
        return np.column_stack([trained.scores.test for trained in self.methods.values()])

    def _of_test(self, measure: Any, labels: list[str], columns: Array) -> ByClass[Matrix]:
        test = self.dataset.test
        return by_class(partial(measure, labels), self._is_signal(test), columns, test.weights)

    def _is_signal(self, sample: Sample) -> Bools:
        return sample.classes == self.dataset.data.signal_class

    def _scored(self, title: str, name: SampleName) -> tuple[Float64s, Bools, Array]:
        data = self.dataset.data
        every = {
            "training": data.training,
            "validation": data.validation,
            "test": self.dataset.test,
        }
        samples = {key: sample for key, sample in every.items() if len(sample)}
        if name not in samples:
            raise PytmvaError(f"There is no {name!r} sample; there are {', '.join(samples)}.")
        scores = getattr(self.method(title).scores, name)
        return scores, self._is_signal(samples[name]), samples[name].weights
