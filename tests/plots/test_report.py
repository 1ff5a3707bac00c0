import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import pytmva
from pytmva import Factory
from pytmva.errors import PytmvaWarning
from pytmva.methods.base import Fit, Method, MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.plots import page as page_module
from pytmva.plots.chart import SIGNAL
from pytmva.plots.svg import Scale
from pytmva.tmva.config import IONames, gConfig
from tests.jobs import events, loader_of, trained
from tests.networks import random_network

REPORT = Path("dataset/job.html")
METHOD_TITLE, VARIABLE_TITLE = '<script>"$x$" {{7*7}} 喷注', "</svg><script>a()</script>"


def browse(path):
    """Return the page as Chromium has parsed it, and a picture of its top."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("put chromium on PATH")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        f"--user-data-dir={Path('profile').absolute()}",
        *("--window-size=1280,900", "--screenshot=page.png", "--dump-dom"),
    ]
    command = [browser, *flags, path.absolute().as_uri()]
    done = subprocess.run(command, capture_output=True, check=True, timeout=180)
    return done.stdout.decode(), imread("page.png")[..., :3]


def test_a_browser_draws_the_report_and_takes_titles_as_text():
    variables = ["x", "y", "wide", "noise"]
    loader = loader_of(events(True), events(False), variables, ["mass"], title=VARIABLE_TITLE)
    factory = Factory("job", "Silent:!ModelPersistence:Transformations=D")
    factory.BookMethod(loader, "BDT", METHOD_TITLE)
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    page, picture = browse(REPORT)

    assert not re.search(r"<script|<link|<img|src=|href=|url\(", page)
    shown = html.unescape(page)
    area = factory.GetROCIntegral(METHOD_TITLE)
    for text in (
        *(f"{METHOD_TITLE} ({area:.3f})", f"{METHOD_TITLE}, tree 0", f"Training of {METHOD_TITLE}"),
        *(f"mass, by {METHOD_TITLE}", VARIABLE_TITLE, "after Deco", "width of wide"),
    ):
        assert text in shown

    # The ROC curve that the browser painted, in the left half above the tables, has the right area.
    rows, columns = np.nonzero((abs(picture[:440, :620] - to_rgb(SIGNAL)) < 0.15).all(axis=2))
    heights = [rows.max() - rows[columns == column].mean() for column in np.unique(columns)]
    assert np.mean(heights) / np.ptp(rows) == pytest.approx(area, abs=0.04)


def test_warnings_reach_both_the_user_and_the_report():
    loader = loader_of(events(True), events(False), ["x", "flat := 0*x"])
    factory = Factory("job", "Silent")
    factory.BookMethod(loader, "LD", "L")
    with pytest.warns(PytmvaWarning, match="Constant in the training sample"):
        factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    assert "Constant in the training sample" in REPORT.read_text("utf-8")


@pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")
@pytest.mark.parametrize(
    ("variables", "count", "weights"),
    [
        (["x"], 2, 1),
        (["x > 0"], 200, 1),
        (["noise > 2", "0*x"], 200, 1e-30),
        (["1e30*x", "1e-30*y", "1e7 + noise"], 200, 1e30),
        (["x + 100*(other > -100)*label"], 200, 1),
        (["x", "y"], 200, np.tile([5, -4], 100)),
    ],
)
def test_awkward_samples_are_shown_without_a_nan(variables, count, weights):
    signal, background = (
        events(label, count) | {"w": weights * np.ones(count), "label": np.full(count, label)}
        for label in (1, 0)
    )
    spectators = ["label", "sqrt(x)", "log(0*x)", "Entry$"]
    loader = loader_of(signal, background, variables, spectators)
    factory = Factory("job", "out.root", "Correlations:Transformations=G:!ModelPersistence")
    for title, kind in {"a:b;1": "Fisher", "..": "BDT", "a_b_1": "Fisher"}.items():
        factory.BookMethod(loader, kind, title, "NTrees=5:BoostType=Grad" * (kind == "BDT"))
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    assert not re.findall(
        r".{30}(?<![a-z])nan(?![a-z])|[MLV ]-?inf[MLVh\"]", REPORT.read_text("utf-8")
    )


def test_a_large_job_has_a_bounded_report(monkeypatch):
    def fit(data, options):
        return Fit(random_network([150, 200, 1], "tanh"), options)

    monkeypatch.setitem(METHODS, "Net", Method(MethodOptions, fit))
    rng, names = np.random.default_rng(0), [f"x{index}" for index in range(150)]
    signal, background = ({name: rng.uniform(size=400) for name in [*names, "w"]} for _ in "sb")
    loader, factory = (
        loader_of(signal, background, names),
        Factory("job", "Silent:!ModelPersistence"),
    )
    factory.BookMethod(loader, "Net", "N")
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    page = REPORT.read_text("utf-8")
    assert all(text in page for text in ("16 of 200 tanh", "24 of 150", "108 more of the 150"))
    assert len(page) < 1e6


def test_a_failed_report_leaves_the_older_one_and_the_output_file(monkeypatch):
    factory = trained("out.root")
    REPORT.parent.mkdir()
    REPORT.write_text("older")
    monkeypatch.setattr(page_module, "render", lambda *_, **__: "text \ud800")
    with pytest.raises(UnicodeError):
        factory.EvaluateAllMethods()
    assert (list(REPORT.parent.iterdir()), REPORT.read_text()) == ([REPORT], "older")
    assert Path("out.root").exists()


def test_the_report_follows_the_weight_files_prefix(monkeypatch):
    monkeypatch.setattr(gConfig(), "fIONames", IONames("runs"))
    trained().EvaluateAllMethods()
    assert list(Path().rglob("*.html")) == ["runs" / REPORT]


def test_the_report_needs_no_matplotlib():
    script = """if True:
        import sys, pytmva
        sys.modules["matplotlib"] = None
        loader, factory = pytmva.DataLoader("dataset"), pytmva.Factory("job", "Silent")
        loader.AddVariable("x")
        loader.SetInputTrees({"x": range(50, 250)}, {"x": range(200)})
        factory.BookMethod(loader, "LD", "LD")
        factory.TrainAllMethods()
        factory.EvaluateAllMethods()
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "<svg" in REPORT.read_text("utf-8")


def test_a_notebook_shows_results_as_html():
    factory = trained(title="<b>")
    report = factory.report()
    assert (
        f"<th>&lt;b&gt;</th><td>{factory.GetROCIntegral('<b>'):.3f} ±"
        in factory.results()._repr_html_()
    )
    assert html.unescape(report._repr_html_().split('"')[3]) == report.html()
    selections = report.selections("BDT")
    table = pytmva.cut_table(selections, [0, 0.999])._repr_html_()
    assert f"<td>{selections.beyond([0])[0].background}</td>" in table
    assert "Too few background events" in table


def test_a_table_of_cuts_prints_as_a_table():
    selections = trained().report().selections("BDT")
    title, header, _, first, _, note = str(pytmva.cut_table(selections, [0, 0.999])).splitlines()
    assert title == "Cuts, of 1000 signal and 1000 background events"
    assert header.split()[-2:] == ["S/sqrt(B)", "Asimov"]
    assert str(selections.beyond([0])[0].background) in first
    assert note.startswith("* Too few background events")


def test_a_small_error_of_a_result_is_not_shown_as_zero():
    signal, background = events(True, 20_000), events(False, 20_000)
    factory = Factory("job", "Silent:!ModelPersistence")
    loader = loader_of(signal | {"x": signal["x"] + 3}, background, ["x"])
    factory.BookMethod(loader, "Fisher", "Fisher")
    factory.TrainAllMethods()
    test = factory.results()["Fisher"].test
    assert 0.0001 < test.errors.roc_area < 0.0005
    assert f"{test.roc_area:.4f} ± {test.errors.roc_area:.4f}" in factory.results()._repr_html_()


@pytest.mark.parametrize("ends", [(0, 1), (-3e-9, 7e-9), (1e7, 1e7 + 3), (-1e30, 0)])
def test_ticks_are_labelled_with_the_values_at_which_they_stand(ends):
    places, labels = zip(*Scale(ends, 0, 1000).ticks(), strict=True)
    assert len(places) >= 2
    np.testing.assert_allclose(np.interp(np.float64(labels), ends, (0, 1000)), places, atol=0.1)
