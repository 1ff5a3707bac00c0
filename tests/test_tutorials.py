"""Each tutorial runs, draws its figure, and gives the result that it states."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
TUTORIALS = ROOT / "tutorials"


def run(name):
    """Return the script's variables."""
    try:
        variables = runpy.run_path(str(TUTORIALS / f"{name}.py"), run_name="__main__")
    finally:
        plt.close("all")
    assert plt.imread(f"{name}.png").std() > 0.05
    return SimpleNamespace(**variables)


def test_every_tutorial_is_listed_and_tested():
    names = {script.stem for script in TUTORIALS.glob("*.py")}
    page = (ROOT / "docs" / "tutorials.md").read_text("utf-8")
    assert set(re.findall(r"tutorials/(\w+)\.py\)", page)) == names
    tests = Path(__file__).read_text("utf-8")
    assert set(re.findall(r'\brun\("(\w+)"\)', tests)) == names


def test_classification():
    results = run("classification").factory.results()
    assert list(results) == ["BDT", "AdaBoost", "Fisher"]
    assert results["BDT"].test.roc_area == pytest.approx(0.90, abs=0.006)


def test_application():
    script = run("application")
    assert np.ptp(script.by_columns) > 1
    np.testing.assert_array_equal(script.in_loop, script.by_columns)
    np.testing.assert_array_equal(script.in_numba, script.by_columns)


def test_regression():
    script = run("regression")
    found = {title: result.test[0] for title, result in script.report.results.items()}
    assert found["LD"].target_rms == pytest.approx(0.27, abs=0.005)
    assert found["LD"].rms_error.value == pytest.approx(0.14, abs=0.005)
    along = {title: script.report.residuals(title, "eta") for title in found}
    assert abs(along["LD"].bias).max() > 0.1
    for title in "BDT", "MLP":
        assert found[title].rms_error.value < 0.11
        assert abs(along[title].bias).max() < 0.04
    assert script.correction == pytest.approx(1 / (0.8 * 0.85), abs=0.1)


def test_multiclass():
    script = run("multiclass")
    for result in script.report.results.values():
        assert result.test.accuracy.value == pytest.approx(0.72, abs=0.01)
    assert min(script.areas, key=script.areas.get) == "c"
    assert (sum(script.outputs), np.argmax(script.outputs)) == (pytest.approx(1), 0)


def test_categories():
    script = run("categories")
    areas = script.whole.GetROCIntegral(), script.divided.GetROCIntegral()
    assert areas == pytest.approx((0.93, 0.98), abs=0.005)
    assert np.isfinite(script.scores).all()
    assert "abs(eta) &gt; 1.3" in Path("dataset/categories.html").read_text("utf-8")


def test_cross_validation():
    script = run("cross_validation")
    value, error = script.gain
    assert value == pytest.approx(0.003, abs=0.0015)
    assert 2.5 * error < value < 1.5 * script.bdt.pooled.merit.error
    sample = script.loader.dataset().data.training
    signal = sample.classes == 0
    by_event = script.bdt.scores[signal][sample.spectators[0][signal].argsort()]
    np.testing.assert_array_equal(script.signal_scores, by_event)


def test_tuning():
    script = run("tuning")
    assert script.gain.value == pytest.approx(0.03, abs=0.005)
    assert script.scan.options["Shrinkage"] <= 0.3


def test_cuts_and_fisher(capsys):
    script = run("cuts_and_fisher")
    assert script.slopes[0] < 0
    slopes = script.slopes * -3.6 / script.slopes[0]
    assert slopes == pytest.approx([-3.6, -3.448, 0], abs=0.05)
    assert "differ in the width of z" in capsys.readouterr().out
    methods = script.cuts, script.fisher, script.with_z, script.with_abs
    areas = [method.GetROCIntegral() for method in methods]
    assert areas == pytest.approx([0.985, 0.995, 0.995, 0.998], abs=0.001)


def test_overtraining():
    results = run("overtraining").report.results
    last = results["Last epoch"]
    assert last.training.roc_area > 0.999
    assert last.test.roc_area < 0.8
    assert last.signal_agreement.differs
    assert last.background_agreement.differs
    assert results["Validated"].test.roc_area > 0.83


def test_svm_kernels():
    script = run("svm_kernels")
    assert script.linear.GetROCIntegral() == pytest.approx(0.5, abs=0.06)
    for curved in (script.gaussian, script.square, script.after_map):
        assert curved.GetROCIntegral() > 0.98
    assert script.difference < 0.001


def test_tagging_rate():
    script = run("tagging_rate")
    assert script.distance == pytest.approx(0.04, abs=0.005)
    assert script.pull < 1.3
    assert script.verification.closure.p_value > 0.05


def test_bayesian_1d():
    script = run("bayesian_1d")
    assert script.networks.shape[1] == 20
    np.testing.assert_allclose(script.networks.mean(axis=1), script.mean, atol=1e-6)
    pulls = (np.interp(script.centres, script.x, script.mean) - script.ratio) / script.errors
    assert abs(pulls).max() < 3
    assert script.distance < 0.05


def test_bayesian_14d():
    script = run("bayesian_14d")
    members = script.bnn.model.predictor.members
    assert [sum(layer.weights.size for layer in each.layers) for each in members] == [641] * 100
    rows = script.selections.beyond([0.9, 0.95, 0.99])
    assert all(row.reliable for row in rows)
    loose, medium, tight = (row.significances["S/sqrt(B)"] for row in rows)
    assert loose.value + loose.error < medium.value - medium.error
    assert medium.value + medium.error < tight.value - tight.error
    assert script.misplaced < 0.05


def test_signal_extraction():
    script = run("signal_extraction")
    assert script.fit.fraction.value == pytest.approx(0.2, abs=2 * script.fit.fraction.error)
    # An event is signal with the chance p, so the true count varies by the sum of p (1 - p).
    for name, recovered, variances in [
        ("met", script.met, script.met.values() - script.met.variances()),
        ("mass", script.mass.signal, script.mass.signal.variances()),
    ]:
        truth = np.histogram(script.hidden[name], recovered.axes[0].edges)[0]
        assert (abs(recovered.values() - truth) < 3.5 * np.sqrt(variances + 1)).all()
    peak = slice(110j, 140j, sum)
    share = script.biased_mass[peak].value / script.mass.signal[peak].value
    assert share == pytest.approx(2 / 3, abs=0.06)
