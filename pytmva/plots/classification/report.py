"""The report of signal against background."""

from collections.abc import Iterator, Mapping

from pytmva.evaluation.classification import Evaluation
from pytmva.plots.classification import charts, tables
from pytmva.plots.page import Block, Row, Section
from pytmva.plots.report import Report
from pytmva.plots.tables import Table
from pytmva.review.classification import ClassificationReview

_SCULPTING_PLOTS = 6


class ClassificationReport(ClassificationReview, Report):
    @staticmethod
    def summary(results: Mapping[str, Evaluation]) -> list[Table]:
        return [tables.performance(results), tables.shapes(results)]

    def printed_correlations(self) -> Iterator[Table]:
        yield from super().printed_correlations()
        yield from self._by_method("Overlaps", self.overlaps)

    def _results(self) -> Section:
        figures = [*self.summary(self.results), tables.best_cuts(self)]
        curves = [charts.roc(self), charts.roc(self, log=True)]
        return Section("Results on the test sample", "", figures, curves)

    def _method_blocks(self, title: str) -> Iterator[Block]:
        selections = self.selections(title)
        of_cuts = charts.efficiencies(selections, title), charts.significance(selections, title)
        yield Row([charts.scores(self, title), *of_cuts])
        yield tables.cuts(selections)

    def _input_notes(self) -> Iterator[str]:
        yield from tables.width_hints(self.inputs)

    def _printed_details(self) -> Iterator[Table]:
        yield tables.sculpting(self.sculpted)
        yield tables.best_cuts(self)

    def _comparisons(self) -> Iterator[Section]:
        yield from super()._comparisons()
        if found := self.sculpted:
            plots = Row([charts.sculpting(t, each) for t, _, each in found[:_SCULPTING_PLOTS]])
            yield Section("Sculpting of spectators", "", [tables.sculpting(found)], blocks=[plots])
