"""The HTML report: one file that needs nothing else, and has no scripts."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytmva import __version__
from pytmva._files import replacing
from pytmva.evaluation.distributions import ByClass, Matrix
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.sculpting import Sculpting
from pytmva.numerics.statistics import effective_count
from pytmva.plots import charts, diagrams, tables
from pytmva.plots.chart import Chart
from pytmva.plots.tables import Table
from pytmva.plots.templating import render
from pytmva.predictors.forest import Forest
from pytmva.predictors.network import Network
from pytmva.review import Review

# What the report shows at most, so that its size and its cost are bounded.
_VARIABLE_PLOTS = 120
_MATRIX_ROWS = 24
_SCULPTING_PLOTS = 6
_TREE_DEPTH = 3
_NETWORK_NODES = 16


class _InputSection(NamedTuple):
    name: str
    charts: list[Chart]
    correlations: ByClass[Matrix]
    strongest: Table


class _MethodSection(NamedTuple):
    title: str
    charts: list[Chart]
    histories: list[Chart]
    cuts: Table
    importance: dict[str, Estimate]
    own_ranking: dict[str, float]
    diagram: Chart | None


class Report(Review):
    """A review that can show itself."""

    def html(self) -> str:
        results, sculpted = self.results, self.sculpted
        return render(
            "report.html",
            report=self,
            version=__version__,
            results=[tables.performance(results), tables.shapes(results), tables.best_cuts(self)],
            roc=[charts.roc(self), charts.roc(self, log=True)],
            samples=[tables.event_counts(self.dataset), self._weights()],
            hints=tables.width_hints(self.inputs),
            inputs=[_input_section(inputs) for inputs in (self.inputs, *self.transformed)],
            method_correlations=_strongest(self.method_correlations),
            methods=[self._method_section(title) for title in self.methods],
            sculpting=tables.sculpting(sculpted),
            sculpted=[charts.sculpting(t, each) for t, _, each in sculpted[:_SCULPTING_PLOTS]],
        )

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as temporary:
            temporary.write_text(self.html(), "utf-8")

    @cached_property
    def sculpted(self) -> list[tuple[str, str, Sculpting]]:
        """Each title and spectator with their `sculpting`, the most changed first."""
        found = [(t, *item) for t in self.methods for item in self.sculpting(t).items()]
        return sorted(found, key=lambda each: -each[2].agreement.distance)

    def _repr_html_(self) -> str:
        return render("frame.html", page=self.html())

    def _weights(self) -> Table:
        data, rows = self.dataset.data, []
        for name, sample in ("training", data.training), ("test", self.dataset.test):
            for number, class_name in enumerate(data.class_names):
                weights = sample.weights[sample.classes == number]
                total, negative = weights.sum(dtype=np.float64), np.mean(weights < 0)
                cells = f"{total:.6g}", f"{effective_count(weights):,.0f}", f"{negative:.1%}"
                rows.append([f"{class_name}, {name}", *cells])
        return Table("Weights", ["Sample", "Sum", "Effective events", "Negative"], rows)

    def _method_section(self, title: str) -> _MethodSection:
        trained, selections = self.methods[title], self.selections(title)
        model, ranking, diagram = trained.model, trained.fit.ranking, None
        if isinstance(model.predictor, Forest):
            diagram = diagrams.tree(model, 0, _TREE_DEPTH)
        elif isinstance(model.predictor, Network):
            diagram = diagrams.network(model, _NETWORK_NODES)
        return _MethodSection(
            title,
            [
                charts.scores(self, title),
                charts.efficiencies(selections, title),
                charts.significance(selections, title),
            ],
            list(charts.histories(title, trained.fit.history).values()),
            tables.cuts(selections),
            self.importance(title),
            ranking.by_label(model.variables) if ranking else {},
            diagram,
        )


def _input_section(inputs: Inputs) -> _InputSection:
    return _InputSection(
        inputs.name,
        [charts.variable(inputs, label) for label in list(inputs.separations)[:_VARIABLE_PLOTS]],
        _strongest(inputs.correlations),
        tables.strongest_correlations(inputs),
    )


def _strongest(pair: ByClass[Matrix]) -> ByClass[Matrix]:
    """Keep the rows that hold the strongest correlations."""
    sizes = np.maximum(*(abs(each.values) for each in pair))
    np.fill_diagonal(sizes, 0)
    kept = np.sort((-sizes.max(axis=0)).argsort(kind="stable")[:_MATRIX_ROWS])
    return ByClass(*(each.part(kept) for each in pair))
