"""The tables, the charts and the report of a regression job."""

from collections.abc import Iterator, Mapping

import numpy as np

from pytmva.evaluation.agreement import Agreement
from pytmva.evaluation.distributions import axis_for
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import name_among
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.regression import Deviations, RegressionEvaluation
from pytmva.plots import charts, tables
from pytmva.plots.chart import GREY, INK, SIGNAL, Chart, Line, Points, colour_of, padded
from pytmva.plots.page import SMALL, Block, Row, Section
from pytmva.plots.report import Report
from pytmva.plots.tables import Table
from pytmva.review.regression import RegressionReview

_DRAWN_TARGETS = 6
_DRAWN_VARIABLES = 12


class RegressionReport(RegressionReview, Report):
    @staticmethod
    def summary(results: Mapping[str, RegressionEvaluation]) -> list[Table]:
        return [_figures(results), _without_tails(results), *_together(results)]

    def _results(self) -> Section:
        targets = self.inputs.targets[:_DRAWN_TARGETS]
        plots = [chart(self, t) for t in targets for chart in (_all_deviations, _resolutions)]
        return Section("Results on the test sample", "", self.summary(self.results), plots)

    def _method_blocks(self, title: str) -> Iterator[Block]:
        variables = list(self.importance(title))[:_DRAWN_VARIABLES]
        for target in self.inputs.targets[:_DRAWN_TARGETS]:
            along = [residuals(self, title, against, target) for against in (target, title)]
            yield Row([deviations(self, title, target), *along])
            yield Row([residuals(self, title, label, target) for label in variables], SMALL)

    def _input_notes(self) -> Iterator[Table]:
        header = ["Variable", "Mutual information", "Correlation ratio", "Linear correlation"]
        for target, links in self.inputs.links.items():
            rows = [[label, *(f"{x:z.3f}" for x in link)] for label, link in links.items()]
            yield Table(f"Dependence of {target} on each variable", header, rows)

    def _input_charts(self, inputs: Inputs) -> list[Chart]:
        targets = self.inputs.targets[:_DRAWN_TARGETS]
        return [*(charts.variable(inputs, t) for t in targets), *super()._input_charts(inputs)]


def deviations(review: RegressionReview, title: str, target: str | int = 0) -> Chart:
    """Show the deviations in training over those in testing."""
    test, training = (review.deviation_histogram(title, target, s) for s in ("test", "training"))
    marks = charts.outline(test, "Test", SIGNAL), charts.dots(training, "Training", INK)
    check = review.results[title].agreements[name_among(review.inputs.targets, target, "target")]
    return charts.shapes(f"Deviations of {title}: KS p-value {check.p_text}", test, marks)


def residuals(review: RegressionReview, title: str, against: str, target: str | int = 0) -> Chart:
    found = review.residuals(title, against, target)
    x, low, high = found.centres, found.bias - found.rms, found.bias + found.rms
    ends, band = padded(x), np.append(high, low[::-1])
    marks: list[Line | Points] = [
        Line(np.array(ends), np.zeros(2), GREY, width=1),
        Line(np.append(x, x[::-1]), band, SIGNAL, "± RMS", 1, filled=True),
        Points(x, found.bias, INK, "Bias", found.bias_errors),
    ]
    bottom, top = padded(np.append(band, 0))
    labels = found.label, review.deviation_title(target)
    heights = bottom, top + 0.15 * (top - bottom)
    return Chart(f"Bias and RMS of {title}", marks, ends, heights, labels)


def _all_deviations(review: RegressionReview, target: str) -> Chart:
    titles = list(review.methods)
    typical = review.deviations(titles[len(titles) // 2], target).values
    axis = axis_for(typical, review.score_bins, review.deviation_title(target))
    filled = [review.deviation_histogram(title, target, axis=axis) for title in titles]
    marks = [
        charts.outline(each, title, colour_of(number), filled=False)
        for number, (title, each) in enumerate(zip(titles, filled, strict=True))
    ]
    return charts.shapes("Deviations", filled[0], marks)


def _resolutions(review: RegressionReview, target: str) -> Chart:
    each = {title: review.residuals(title, target, target) for title in review.methods}
    lines = [
        Line(found.centres, np.hypot(found.bias, found.rms), colour_of(number), title)
        for number, (title, found) in enumerate(each.items())
    ]
    top = 1.1 * max(line.y.max() for line in lines) or 1
    labels = next(iter(each.values())).label, "RMS error"
    return Chart("Error along the target", lines, padded(lines[0].x), (0, top), labels)


def _each(
    results: Mapping[str, RegressionEvaluation],
) -> Iterator[tuple[str, Deviations, Deviations, Agreement]]:
    """Yield for each method and target a name, the two samples' deviations, and their check."""
    for title, e in results.items():
        for target, test in e.test.targets.items():
            name = title + f": {target}" * (len(e.test.targets) > 1)
            yield name, test, e.training[target], e.agreements[target]


def _figures(results: Mapping[str, RegressionEvaluation]) -> Table:
    rows, note = [], ""
    for name, test, training, check in _each(results):
        cells = map(_cell, *((each.rms_error, each.bias, each.rms) for each in (test, training)))
        rows.append([name, *cells, check.p_text, tables.verdict(check)])
        note = tables.TRAINING_DIFFERS if check.differs else note
    checks = "KS p-value", "Training and\ntest deviations"
    return Table(tables.RESULTS, ["Method", "RMS error", "Bias", "RMS", *checks], rows, note)


def _without_tails(results: Mapping[str, RegressionEvaluation]) -> Table:
    rows = []
    for name, test, training, _ in _each(results):
        spec = f"z{test.bias.digits or '.4g'}"
        both = ((*each.central[:2], *each.truncated[:2]) for each in (test, training))
        cells = [f"{a:{spec}} ({b:{spec}})" for a, b in zip(*both, strict=True)]
        information = f"{test.mutual_information:.3f} ({training.mutual_information:.3f})"
        rows.append([name, *cells, information])
    header = [
        *("Method", "Bias of the\nbest 90%", "RMS of the\nbest 90%"),
        *("Bias within\n2 RMS", "RMS within\n2 RMS", "Mutual\ninformation"),
    ]
    return Table("Figures that resist tails, in testing (and training)", header, rows)


def _together(results: Mapping[str, RegressionEvaluation]) -> Iterator[Table]:
    rows = [
        [title, _cell(e.test.merit.estimate, e.training.merit.estimate)]
        for title, e in results.items()
        if len(e.test.targets) > 1
    ]
    if rows:
        header = ["Method", "RMS error relative to\nthe targets' widths"]
        yield Table("All targets together, in testing (and training)", header, rows)


def _cell(test: Estimate, training: Estimate) -> str:
    return f"{test} ({training.value:z{test.digits or '.4g'}})"
