"""The review of a job with signal and background."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import hist
import numpy as np

from pytmva._arrays import Array, Bools
from pytmva.data.subsets import some_rows
from pytmva.evaluation.by_class import ByClass, by_class
from pytmva.evaluation.classification import Evaluation
from pytmva.evaluation.distributions import axis_for, histogram
from pytmva.evaluation.inputs import axis_title
from pytmva.evaluation.inputs_by_task import ClassificationInputs
from pytmva.evaluation.matrices import Matrix, overlaps
from pytmva.evaluation.sculpting import Sculpting, sculpting
from pytmva.evaluation.selections import Selections
from pytmva.numerics.roc import CutScan
from pytmva.review.base import Compared, Review, SampleName

T = TypeVar("T")

SCULPTING_BACKGROUND = 0.1
_SCULPTING_EVENTS = 100_000


class ClassificationReview(Review):
    """The methods are compared by their scores, in a `ByClass`."""

    task = "Classification"
    compared = "scores"
    inputs: ClassificationInputs

    @property
    def results(self) -> dict[str, Evaluation]:
        return {title: each.evaluation_as(Evaluation) for title, each in self.methods.items()}

    @property
    def compared_names(self) -> Sequence[str]:
        return ByClass._fields

    def score_histograms(
        self, title: str, sample: SampleName = "test", axis: Any = None
    ) -> ByClass[hist.Hist[Any]]:
        """Return the sums of weights. The default axis is the same for every sample."""
        if axis is None:
            axis = axis_for(self.method(title).scores.test, self.score_bins, f"{title} score")
        scores, is_signal, weights = self._labelled(title, sample)
        return by_class(partial(histogram, [axis]), is_signal, weights, scores)

    def selections(
        self,
        title: str,
        signal: float | None = None,
        background: float | None = None,
        sample: SampleName = "test",
    ) -> Selections:
        """Return the cuts on a method's score, for these yields or else for `yields`."""
        test = self.method(title).evaluation_as(Evaluation).test
        return Selections(
            test.scan if sample == "test" else CutScan.of(*self._labelled(title, sample)),
            self.yields.signal if signal is None else signal,
            self.yields.background if background is None else background,
        )

    def sculpting(self, title: str, cut: float | None = None) -> dict[str, Sculpting]:
        """Return by label what a cut does to the background's spectators, where it divides them.

        The default cut keeps as nearly as possible 10% of the background.
        """
        trained, test = self.method(title), self.dataset.test
        if cut is None:
            scan = self.results[title].test.scan
            kept = scan.background.share
            misses = np.where((kept > 0) & (kept < 1), abs(kept - SCULPTING_BACKGROUND), np.inf)
            cut = scan.round_cut(int(misses.argmin()))
        rows, found = some_rows(self.inputs.members(test)[1], _SCULPTING_EVENTS), {}
        events = trained.scores.test[rows], test.weights[rows]
        # Only the loader's own: a cross-validation adds the fold to those of the dataset.
        for variable, column in zip(self.inputs.data.spectators, test.spectators, strict=False):
            if one := sculpting(axis_title(variable), column[rows], *events, cut, self.inputs.bins):
                found[variable.label] = one
        return found

    @cached_property
    def sculpted(self) -> list[tuple[str, str, Sculpting]]:
        """Each title and spectator with their `sculpting`, the most changed first."""
        found = [(t, *item) for t in self.methods for item in self.sculpting(t).items()]
        return sorted(found, key=lambda each: -each[2].agreement.distance)

    @cached_property
    def overlaps(self) -> Sequence[Matrix]:
        """How often two methods agree, each cut where it is as often right for either class."""
        scans = [evaluation.test.scan for evaluation in self.results.values()]
        cuts = [s.thresholds[abs(s.signal.share + s.background.share - 1).argmin()] for s in scans]
        titles, weights = list(self.methods), self.dataset.test.weights
        return self._for_compared(lambda rows, own: overlaps(titles, own >= cuts, weights[rows]))

    def _compared(self) -> Iterator[Compared]:
        scores = np.column_stack([trained.scores.test for trained in self.methods.values()])
        return (Compared(rows, scores[rows]) for rows in self.inputs.members(self.dataset.test))

    def _named(self, items: Iterable[T]) -> ByClass[T]:
        return ByClass(*items)

    def _labelled(self, title: str, name: SampleName) -> tuple[Array, Bools, Array]:
        sample, scores = self._scored(title, name)
        return scores, self.inputs.members(sample)[0], sample.weights
