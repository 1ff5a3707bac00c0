"""What the reports of all tasks share."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from pytmva._threads import slices
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.matrices import Matrix
from pytmva.parts.part import Choice
from pytmva.plots import charts, diagrams, tables
from pytmva.plots.chart import Chart
from pytmva.plots.page import SMALL, Bars, Block, Folded, Grid, Page, Row, Section
from pytmva.plots.tables import COLUMNS_PER_TABLE, Table
from pytmva.predictors.forest import Forest
from pytmva.predictors.network import Network
from pytmva.review.base import Review

# What the report shows at most, so that its size and its cost are bounded.
_OPEN_METHODS = 3
_OPEN_VARIABLE_PLOTS = 12
_VARIABLE_PLOTS = 120
_MATRIX_ROWS = 24
_MATRICES = 12
_TREE_DEPTH = 3
_NETWORK_NODES = 16


@dataclass(frozen=True, repr=False, eq=False)
class Report(Review):
    """A review that can show itself."""

    sections: Sequence[Section] = ()
    """Further ones, which follow the results."""

    def page(self) -> Page:
        methods = [self._method(title, n < _OPEN_METHODS) for n, title in enumerate(self.methods)]
        samples = Row([tables.event_counts(self.dataset), tables.weights(self.dataset)])
        sections = [
            self._results(),
            *self.sections,
            Section("Methods", blocks=methods),
            *self._comparisons(),
            *map(self._inputs, (self.inputs, *self.transformed)),
            Section("Samples", blocks=[samples]),
        ]
        return Page(tables.heading(self.job, self.dataset), sections, self.warnings)

    def html(self) -> str:
        return self.page().html()

    def save(self, path: str | PathLike[str]) -> None:
        self.page().save(path)

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()

    @staticmethod
    @abstractmethod
    def summary(results: Mapping[str, Any]) -> list[Table]:
        """Return the tables of the methods' figures, the one that most people look for first."""

    def printed(self) -> Iterator[Table | str]:
        """Yield what the Factory prints, which ends with what most people look for."""
        yield tables.strongest_correlations(self.inputs)
        yield from self._input_notes()
        for part in slices(len(self.methods), COLUMNS_PER_TABLE):
            yield tables.importance(self, list(self.methods)[part])
        yield from self._printed_details()
        yield from reversed(self.summary(self.results))

    def printed_correlations(self) -> Iterator[Table]:
        """Yield what the Factory prints with the option Correlations."""
        yield from self._by_method("Correlations", self.input_correlations)

    @abstractmethod
    def _results(self) -> Section: ...

    @abstractmethod
    def _method_blocks(self, title: str) -> Iterator[Block]: ...

    @abstractmethod
    def _input_notes(self) -> Iterator[Table | str]: ...

    def _printed_details(self) -> Iterator[Table]:
        yield from ()

    def _input_charts(self, inputs: Inputs) -> list[Chart]:
        """Return those of the variables, the most telling first."""
        labels = list(inputs.ranking.by_label(inputs.data.variables))[:_VARIABLE_PLOTS]
        return [charts.variable(inputs, label) for label in labels]

    def _comparisons(self) -> Iterator[Section]:
        if len(self.methods) > 1:
            matrices = grids(self.compared_names, self.method_correlations)
            yield Section(f"Linear correlations of the methods' {self.compared}", blocks=[matrices])

    def _by_method(self, what: str, matrices: Sequence[Matrix]) -> Iterator[Table]:
        count = len(self.methods)
        for name, matrix in zip(self.compared_names, matrices, strict=True):
            columns = range(len(matrix.labels))[-count:]
            for part in slices(count, COLUMNS_PER_TABLE):
                yield tables.matrix(f"{what} of the methods, for {name}", matrix, columns[part])

    def _method(self, title: str, opened: bool) -> Folded:
        trained = self.methods[title]
        model, fit, merit = trained.model, trained.fit, trained.evaluation.merit
        whole = model.predictor
        regions = whole.parts if model.method == "Category" and isinstance(whole, Choice) else ()
        rankings = [Bars(f"{tables.worsening(merit)} when scrambled", self.importance(title))]
        if fit.ranking:
            own = fit.ranking.by_label(model.variables)
            rankings.append(Bars(f"Own ranking: {fit.ranking.measure}", own))
        blocks = [
            Row(tables.of_fit(fit), note=_listed(model.options)),
            *(Row([], note=f"{part.title}: {_listed(part.options)}") for part in regions),
            *self._method_blocks(title),
            Row([*rankings, *charts.histories(title, fit.history).values()]),
        ]
        if isinstance(model.predictor, Forest):
            blocks.append(Row([diagrams.tree(model, 0, _TREE_DEPTH)]))
        elif isinstance(model.predictor, Network):
            blocks.append(Row([diagrams.network(model, _NETWORK_NODES)]))
        note = f"{model.method}, {merit}"
        if not math.isnan(trained.seconds):  # as for a model from a weight file
            note += f", trained in {trained.seconds:.3g} s"
        return Folded(title, blocks, note, opened)

    def _inputs(self, inputs: Inputs) -> Section:
        first, plots, count = inputs is self.inputs, self._input_charts(inputs), len(inputs.labels)
        blocks: list[Block] = [*self._input_notes()] if first else []
        blocks.append(Row(plots[:_OPEN_VARIABLE_PLOTS], SMALL))
        if more := plots[_OPEN_VARIABLE_PLOTS:]:
            title = f"{len(more)} more of the {count} variables, which say less by themselves"
            blocks.append(Folded(title, [Row(more, SMALL)]))
        if len(inputs.columns) > 1:
            names = [f"Linear correlations, {name}" for name in inputs.class_names]
            blocks += [grids(names, inputs.correlations), tables.strongest_correlations(inputs)]
        return Section("Inputs in training" + f", after {inputs.name}" * (not first), blocks=blocks)


def _listed(options: Mapping[str, object]) -> str:
    return ": ".join(f"{name}={value}" for name, value in options.items() if value is not None)


def grids(titles: Sequence[str], matrices: Sequence[Matrix]) -> Row:
    """Of large matrices, keep the rows that hold the largest figures off the diagonal."""
    sizes = np.max([abs(each.values) for each in matrices], axis=0)
    np.fill_diagonal(sizes, 0)
    strengths = np.maximum(sizes, sizes.T).max(axis=0)
    kept = np.sort((-strengths).argsort(kind="stable")[:_MATRIX_ROWS])
    shown = [Grid(title, each.part(kept)) for title, each in zip(titles, matrices, strict=True)]
    note = f"These are the {len(kept)} of {len(sizes)} with the largest figures. "
    rest = f"Only the first {_MATRICES} matrices are shown."
    return Row(
        shown[:_MATRICES], note=note * (len(kept) < len(sizes)) + rest * (len(shown) > _MATRICES)
    )
