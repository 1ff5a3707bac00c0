"""The kind of report for each task."""

from collections.abc import Mapping
from typing import Any, Self

from pytmva.data.sample import Task
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.plots import tables
from pytmva.plots.report import Report

REPORTS: dict[Task, type[Report]] = dict.fromkeys(
    ("Classification", "Multiclass", "Regression"), Report
)


class Results(dict[str, Any]):
    """Evaluations by title, which a notebook shows as tables."""

    @classmethod
    def best_first(cls, results: Mapping[str, AnyEvaluation]) -> Self:
        return cls(sorted(results.items(), key=lambda item: item[1].merit.cost))

    def _repr_html_(self) -> str:
        return tables.performance(self)._repr_html_() + tables.shapes(self)._repr_html_()
