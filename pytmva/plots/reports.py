"""The kind of report for each task."""

from collections.abc import Mapping
from typing import Any, Self

from pytmva.data.sample import Task
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.plots.classification.report import ClassificationReport
from pytmva.plots.multiclass import MulticlassReport
from pytmva.plots.regression import RegressionReport
from pytmva.plots.report import Report

REPORTS: dict[Task, type[Report]] = {
    "Classification": ClassificationReport,
    "Multiclass": MulticlassReport,
    "Regression": RegressionReport,
}


class Results(dict[str, Any]):
    """Evaluations of one task by title, which a notebook shows as tables."""

    @classmethod
    def best_first(cls, results: Mapping[str, AnyEvaluation]) -> Self:
        return cls(sorted(results.items(), key=lambda item: item[1].merit.cost))

    def _repr_html_(self) -> str:
        tasks = {result.task for result in self.values()}
        return "".join(table._repr_html_() for t in tasks for table in REPORTS[t].summary(self))
