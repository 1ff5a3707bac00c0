"""Regression and multiclass jobs, from the Factory to their figures, plots and reports."""

import html
import re
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn import metrics

import pytmva
from pytmva import PytmvaError, PytmvaWarning, Types
from pytmva.plots.page import Section
from pytmva.plots.tables import Table
from pytmva.tmva.gui import TMVAMultiClassGui, TMVARegGui
from tests.jobs import class_events, multiclass, regression, regression_events, trained

REPORT = Path("dataset/job.html")


@pytest.fixture(scope="module")
def fitted():
    return regression(("t", "u"))


@pytest.fixture(scope="module")
def many():
    return multiclass()


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    plt.close("all")


def test_a_linear_regression_has_the_errors_that_its_sample_implies(fitted):
    results = fitted.results()
    assert list(results) == ["BDT", "LD"]
    for target, width in ("t", 1.5), ("u", 10):  # b^2 has the variance 2
        found = results["LD"].test[target].rms
        assert found.value == pytest.approx(width, abs=3 * found.error)
    along = fitted.report().residuals("LD", "b", "t")
    assert along.bias[1:-1] == pytest.approx(1 - along.centres[1:-1] ** 2, abs=0.3)


def test_the_ranking_sees_a_dependence_that_is_not_linear():
    factory = regression()
    links = factory.report().inputs.links["t"]
    assert list(factory.ranking()) == list(links) == ["a", "b", "noise"]
    assert links["b"].correlation_ratio == pytest.approx(2 / 6.25, abs=0.1)
    assert abs(links["b"].correlation.value) < 3 * links["b"].correlation.error
    assert links["a"].correlation.value == pytest.approx(2 / 2.5, abs=0.03)


def test_scrambling_a_variable_of_a_linear_fit_adds_twice_its_variance():
    found = regression(["u"]).report().importance("LD")
    for label in "ab":
        rise = (10**2 + 2 * 100**2) ** 0.5 - 10
        assert found[label].value == pytest.approx(rise, abs=3 * found[label].error)
        assert 1 < found[label].error < 5
    assert abs(found["noise"].value) < 0.1


def test_the_roc_calls_take_a_class(many):
    method = many.GetMethod("BDT")
    for kind, outputs, rows in [
        (Types.kTraining, method.scores.training, slice(600)),
        (Types.kTesting, method.scores.test, slice(600, None)),
    ]:
        weights = np.concatenate([class_events(number)["w"][rows] for number in range(3)])
        is_mu = np.repeat([False, True, False], 600)
        area = metrics.roc_auc_score(is_mu, outputs[:, 1], sample_weight=weights)
        found = many.GetROCIntegral("dataset", "BDT", 1, kind)
        assert found == pytest.approx(area, abs=1e-3 if kind == Types.kTraining else 1e-6)
        assert many.GetROCCurve("dataset", "BDT", True, "mu", kind).area() == found
    assert many.GetROCCurve("dataset", iClass=1)["BDT"].area() == method.GetROCIntegral("mu")
    with pytest.raises(PytmvaError, match="no class 3"):
        many.GetROCIntegral("dataset", "BDT", 3)


def test_inputs_and_importances_are_given_for_each_class(many):
    report = many.report()
    inputs, mu = report.inputs, {name: x[:600] for name, x in class_events(1).items()}
    assert inputs.histograms["a"]["mu"].sum(flow=True).value == pytest.approx(mu["w"].sum(), 1e-5)
    covariance = np.cov(mu["a"], mu["b"], aweights=mu["w"])
    correlation = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
    assert inputs.correlations["mu"]["a", "b"].value == pytest.approx(correlation, abs=1e-5)
    assert [next(iter(each)) for each in inputs.separations.values()] == ["a", "b", "b"]
    *useful, (label, noise) = report.importance("BDT").items()
    assert (label, list(many.ranking())[-1]) == ("noise", "noise")
    assert abs(noise.value) < 4 * noise.error < 0.1 < min(each.value for _, each in useful)


def test_the_plots_show_the_figures(fitted, many):
    report = many.report()
    test = report.results["BDT"].test
    image = pytmva.draw_confusion(report, "BDT").images[0].get_array()
    np.testing.assert_allclose(image, 100 * test.confusion.values)
    best, _ = pytmva.draw_roc(report, signal="pi", background="e").lines
    area = np.trapezoid(best.get_ydata(), best.get_xdata())
    assert area == pytest.approx(test.pair("pi", "e").roc_area, abs=0.003)
    assert len(pytmva.draw_roc(report).lines) == 6
    assert pytmva.draw_scores(report, "BDT", output="pi").get_xlabel() == "BDT output for pi"
    for ax in (
        pytmva.draw_variable(report.inputs, "a"),
        pytmva.draw_scatter(report.inputs, "a", "b"),
    ):
        assert [text.get_text() for text in ax.get_legend().get_texts()] == ["e", "mu", "pi"]
    assert len(pytmva.draw_correlations(test.pair_areas).texts) == 6
    assert pytmva.format_tree(report.method("BDT").model, 4).startswith("BDT, tree 4, for mu")

    report = fitted.report()
    for against in "u", "a", "s", "LD":
        points = pytmva.draw_residuals(report, "LD", against, "u").containers[0][0]
        np.testing.assert_array_equal(points.get_ydata(), report.residuals("LD", against, 1).bias)
    assert pytmva.draw_residuals(report, "LD", target="u").get_xlabel() == "Output - u"
    with pytest.raises(PytmvaError, match="Did you mean 'noise'"):
        pytmva.draw_residuals(report, "LD", "nose")


@pytest.mark.parametrize(
    "call",
    [
        lambda method, report: method.GetSeparation(),
        lambda method, report: method.GetSignificance(),
        lambda method, report: method.GetKSTrainingVsTest("s"),
        lambda method, report: pytmva.check_calibration(method),
        lambda method, report: pytmva.compression_efficiency(method, best=method),
        lambda method, report: pytmva.fit_signal_fraction(method, np.zeros(9)),
        lambda method, report: pytmva.verify_discriminant(method),
        lambda method, report: pytmva.cut_uncertainty(method, 0.5),
        lambda method, report: pytmva.draw_efficiencies(report, "BDT"),
        lambda method, report: pytmva.draw_significance(report, "BDT"),
        lambda method, report: pytmva.draw_sculpting(report, "BDT", "s"),
    ],
)
def test_what_is_meant_for_two_classes_refuses_the_others(call, fitted, many):
    for factory, task in (fitted, "regression"), (many, "multiclass"):
        with pytest.raises(PytmvaError, match=f"signal against background, but .* for {task}"):
            call(factory.GetMethod("BDT"), factory.report())


def test_each_plot_refuses_the_tasks_that_it_does_not_suit(fitted, many):
    two = trained().report()
    for call in [
        lambda: fitted.GetROCIntegral("BDT"),
        lambda: pytmva.draw_roc(fitted.report()),
        lambda: pytmva.draw_scores(fitted.report(), "BDT"),
        lambda: pytmva.draw_residuals(many.report(), "BDT"),
        lambda: pytmva.draw_confusion(two, "BDT"),
        lambda: pytmva.draw_roc(two, signal=1),
        lambda: pytmva.draw_scores(two, "BDT", output=0),
    ]:
        with pytest.raises(PytmvaError, match=r"is for .*, but .* is for"):
            call()


def test_a_bootstrap_gives_the_spread_of_each_target(fitted):
    spread = pytmva.bootstrap(fitted.GetMethod("LD"), 40).predict_spread([[0, 0, 0]])
    assert spread[0] == pytest.approx(np.array([1.5, 10]) / 1400**0.5, rel=0.35)


def test_a_regression_is_printed_and_reported(capsys):
    factory = regression(("t", "u"), "out.root", "Correlations:V:Transformations=D")
    factory.EvaluateAllMethods()
    result, printed = factory.results()["LD"], capsys.readouterr().out
    page = html.unescape(REPORT.read_text("utf-8"))
    for text in str(result.test["u"].rms), str(result.merit.estimate), "Dependence of u on each":
        assert text in page
        assert text.replace("±", "+-") in printed
    assert str(result.test["u"].rms) in factory.results()._repr_html_()
    assert "Correlations of the methods, for u" in printed
    assert re.search(r"\n b +\S+ +-(100|99)\.", printed)  # LD's slopes
    assert TMVARegGui("out.root") == [REPORT.absolute()]


def test_a_multiclass_job_is_printed_and_reported_with_its_names_as_text(capsys):
    names = "<script>", "t/t:bar;1", "t_t_bar_1"
    factory = multiclass(names, "out.root", "Correlations:Transformations=G", split="")
    factory.EvaluateAllMethods()
    test, printed = factory.results()["BDT"].test, capsys.readouterr().out
    page = REPORT.read_text("utf-8")
    assert "<script" not in page
    assert "<script> against the rest" in html.unescape(page)
    assert f"{test.log_loss:.3f}" in page
    for figure in test.log_loss, test.confusion[names[:2]], test.pair_areas[names[:2]]:
        assert f"{figure:.3f}".replace("±", "+-") in printed
    assert TMVAMultiClassGui("out.root") == [REPORT.absolute()]


def test_a_report_takes_further_sections(many):
    section = Section("<Ours>", "Some text.", [Table("A table", ["x", "y"], [["one", "two"]])])
    page = replace(many.report(), sections=[section]).html()
    texts = "Results on the", "<h2>&lt;Ours&gt;</h2>", "Some text.", "<td>two</td>", "<h2>Methods"
    assert sorted(texts, key=page.index) == list(texts)


def test_a_constant_target_is_refused_unless_another_varies():
    with pytest.raises(PytmvaError, match="No target varies in the training sample: 'flat'"):
        regression(["flat := 0*t"])
    with pytest.warns(PytmvaWarning, match="targets are constant in the training sample: 'flat'"):
        regression(["t", "flat := 0*t + 3"])


def test_a_target_among_the_variables_is_pointed_out():
    with pytest.warns(PytmvaWarning, match="target 'copy' equals the variable 'b'"):
        factory = regression(["copy := 1*b"])
    with pytest.warns(PytmvaWarning, match="LD finds 'copy' exactly"):
        factory.EvaluateAllMethods()


@pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")
@pytest.mark.parametrize(
    ("targets", "variables", "count", "weights"),
    [
        (["t"], ["a"], 6, 1),
        (["a", "flat := 0*t"], ["a", "0*b"], 200, 1e-30),
        (["t > 0"], ["a > 0"], 200, 1),
        (["1e15*t", "1e-30*u", "1e7 + s"], ["1e30*a", "1e-30*b"], 200, 1e30),
        (["t"], ["a", "b"], 200, np.tile([5, -4], 100)),
    ],
)
def test_awkward_regressions_are_shown_without_a_nan(targets, variables, count, weights, capsys):
    events = regression_events(count) | {"w": weights * np.ones(count)}
    regression(targets, "out.root", "Correlations", events, variables).EvaluateAllMethods()
    shown = REPORT.read_text("utf-8") + capsys.readouterr().out
    assert not re.findall(r".{,30}(?<![a-z])(?:nan|inf)(?![a-z])", shown)
