"""The tables, the charts and the report of a multiclass job."""

from collections.abc import Iterator, Mapping

from pytmva._threads import slices
from pytmva.evaluation.given import name_among
from pytmva.evaluation.multiclass import MulticlassEvaluation
from pytmva.plots import charts, tables
from pytmva.plots.chart import Chart, Line, Points
from pytmva.plots.page import Block, Folded, Row, Section
from pytmva.plots.report import Report, grids
from pytmva.plots.tables import COLUMNS_PER_TABLE, Table
from pytmva.review.multiclass import MOST_PAIRED_CLASSES, MulticlassReview

_DRAWN_CLASSES = 12


class MulticlassReport(MulticlassReview, Report):
    @staticmethod
    def summary(results: Mapping[str, MulticlassEvaluation]) -> list[Table]:
        return [_overall(results), _against_rest(results)]

    def _results(self) -> Section:
        curves = [roc(self, signal=name) for name in self.inputs.class_names[:_DRAWN_CLASSES]]
        return Section("Results on the test sample", "", self.summary(self.results), curves)

    def _method_blocks(self, title: str) -> Iterator[Block]:
        test, names = self.results[title].test, self.inputs.class_names
        yield Row([scores(self, title, name) for name in names[:_DRAWN_CLASSES]])
        matrices = {"Chosen class for each true one (row)": test.confusion}
        paired = len(names) <= MOST_PAIRED_CLASSES
        if paired:
            matrices["ROC area of each class (row) against another"] = test.pair_areas
        yield grids(list(matrices), list(matrices.values()))
        if paired and len(names) > 2:
            curves = [_pair_rocs(self, title, name) for name in names[:_DRAWN_CLASSES]]
            yield Folded("ROC curves of the pairs", [Row(curves)])

    def _input_notes(self) -> Iterator[Table]:
        found, labels = self.inputs.separations, self.inputs.ranking.by_label(self.inputs.columns)
        for part in slices(len(found), COLUMNS_PER_TABLE):
            names = list(found)[part]
            rows = [[x, *(f"{found[name][x]:.3f}" for name in names)] for x in labels]
            yield Table("Separation of each class from the rest", ["Variable", *names], rows)

    def _printed_details(self) -> Iterator[Table]:
        if len(self.inputs.class_names) <= MOST_PAIRED_CLASSES:
            yield from (_pairs(title, result) for title, result in self.results.items())


def roc(
    review: MulticlassReview,
    log: bool = False,
    signal: str | int | None = None,
    background: str | int | None = None,
) -> Chart:
    """With no `signal`, show every class. With no `background`, it is all the other classes."""
    names, curves = review.inputs.class_names, {}
    rest = None if background is None else name_among(names, background, "class")
    chosen = [name for name in names if name != rest]
    if signal is not None:
        chosen = [name_among(names, signal, "class")]
    for title, result in review.results.items():
        for name in chosen:
            found = result.test[name].roc if rest is None else result.test.pair_roc(name, rest)
            curves[f"{title}: {name}" if signal is None else title] = found
    subject = "Each class" if signal is None else chosen[0]
    return charts.roc(curves, log, f"{subject} against {rest or 'the rest'}")


def scores(review: MulticlassReview, title: str, output: str | int = 0, log: bool = False) -> Chart:
    """Show one class's output in every class, and over it that for its own training events."""
    names = review.inputs.class_names
    name = name_among(names, output, "class")
    own = names.index(name)
    test, training = (review.score_histograms(title, name, each) for each in ("test", "training"))
    colours = charts.class_colours(len(names))
    marks: list[Line | Points] = [
        charts.outline(each, names[number], colours[number], filled=number == own)
        for number, each in enumerate(test)
    ]
    marks.append(charts.dots(training[own], f"{name}, training", colours[own]))
    heading = f"KS p-value of {name}: {review.results[title].agreements[name].p_text}"
    return charts.shapes(heading, test[own], marks, log)


def _pair_rocs(review: MulticlassReview, title: str, name: str) -> Chart:
    test = review.results[title].test
    curves = {other: test.pair_roc(name, other) for other in test.class_names if other != name}
    return charts.roc(curves, False, f"{name} against each class")


def _overall(results: Mapping[str, MulticlassEvaluation]) -> Table:
    rows, note = [], ""
    for title, e in results.items():
        pairs = (e.test.log_loss, e.training.log_loss), (e.test.accuracy, e.training.accuracy)
        name, worst = min(e.agreements.items(), key=lambda item: item[1].p_value)
        cells = (tables.with_training(test, training.value) for test, training in pairs)
        rows.append([title, *cells, f"{worst.p_text} ({name})", tables.verdict(worst)])
        note = tables.TRAINING_DIFFERS if worst.differs else note
    checks = "Least KS p-value\nof a class", "Training and\ntest outputs"
    return Table(tables.RESULTS, ["Method", "Log loss", "Accuracy", *checks], rows, note)


def _against_rest(results: Mapping[str, MulticlassEvaluation]) -> Table:
    rows = [
        [f"{title}: {name}", *tables.roc_cells(test, e.training[name])]
        for title, e in results.items()
        for name, test in e.test.against_rest.items()
    ]
    title = "Each class against the rest, in testing (and training)"
    return Table(title, ["Method and class", *tables.ROC_HEADER], rows)


def _pairs(title: str, result: MulticlassEvaluation) -> Table:
    test, rows = result.test, []
    for one in test.class_names:
        for other in test.class_names:
            area = test.pair_areas[one, other]
            cells = f"{test.confusion[one, other]:.3f}", "-" if one == other else f"{area:.3f}"
            rows.append([f"{one}, {other}", *cells])
    header = ["True and other class", "Share taken\nfor the other", "ROC area\nagainst the other"]
    return Table(f"Pairs of classes, by {title}", header, rows)
