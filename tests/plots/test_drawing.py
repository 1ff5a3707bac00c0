import numpy as np
import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace

import pytmva
from pytmva.errors import PytmvaError
from pytmva.predictors.network import Dense, Network
from tests.forests import model_of
from tests.jobs import trained
from tests.networks import random_network

TITLE = "_$^^$"  # matplotlib would hide it from a legend, and fail to read it as mathematics


@pytest.fixture(scope="module")
def report():
    return trained(title=TITLE).report()


def new_axes():
    return Figure().subplots()


def texts(ax):
    ax.figure.savefig("plot.png", dpi=30)
    return " ".join(text.get_text() for text in ax.figure.findobj(lambda a: hasattr(a, "get_text")))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("roc", [True]),
        ("scores", [TITLE]),
        ("scores", [TITLE, True]),
        ("efficiencies", [TITLE]),
        ("significance", [TITLE, "Asimov"]),
        ("sculpting", [TITLE, "mass"]),
    ],
)
def test_titles_stay_text(report, name, arguments):
    assert TITLE in texts(getattr(pytmva, f"draw_{name}")(report, *arguments, ax=new_axes()))


def test_the_drawn_roc_curves_have_their_areas(report):
    lines = pytmva.draw_roc(report, ax=new_axes()).lines
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in lines]
    assert areas == pytest.approx([r.test.roc_area for r in report.results.values()], abs=1e-3)


def test_inputs_are_drawn_where_they_lie(report):
    for shape, mean in zip(
        pytmva.draw_variable(report.inputs, "x", new_axes()).patches, (1, 0), strict=True
    ):
        x, height = shape.get_xy().T
        assert np.average(x, weights=height) == pytest.approx(mean, abs=0.1)
    contours = pytmva.draw_scatter(report.inputs, "x", "wide", new_axes()).collections
    centres = [lines.get_paths()[-1].vertices.mean(axis=0) for lines in contours]
    np.testing.assert_allclose(centres, [[1, 3], [0, 3]], atol=0.5)


def test_matrices_rankings_and_histories_show_their_numbers(report):
    matrix = report.method_correlations.signal
    shown = texts(pytmva.draw_correlations(matrix, ax=new_axes())).split()
    assert {TITLE, str(round(100 * matrix.values[0, 1]))} <= set(shown)
    importance = report.importance("BDT")
    bars = pytmva.draw_ranking(importance, most=3, ax=new_axes()).patches
    assert [bar.get_width() for bar in bars] == [each.value for each in importance.values()][:3]
    (line,) = pytmva.draw_history(report, "BDT", ax=new_axes()).lines
    assert np.array_equal(line.get_ydata(), report.method("BDT").fit.history["loss"])


def test_a_network_shows_its_strongest_nodes_and_the_signs_of_their_weights():
    model = model_of(Network(4, (Dense(np.float32([[0, 5, 0.1, -1, 9]]), "tanh"),)))
    ax = pytmva.draw_network(model, max_nodes=2, ax=new_axes())
    labels = [variable.label for variable in model.variables]
    assert [text.get_text() for text in ax.texts] == ["2 of 4 inputs", "1 tanh", *labels[1::2]]
    strong, weak = sorted(
        (w for w in ax.lines if len(w.get_xdata()) == 3), key=lambda w: w.get_ydata()[0]
    )
    assert strong.get_linewidth() > weak.get_linewidth()
    assert strong.get_color() != weak.get_color()
    wide = replace(model, predictor=random_network([4, 500, 500, 1], "relu"))
    assert "16 of 500 relu" in texts(pytmva.draw_network(wide, ax=new_axes()))


def test_what_cannot_be_drawn_is_refused(report):
    with pytest.raises(PytmvaError, match="has no history"):
        pytmva.draw_history(report, TITLE)
    with pytest.raises(PytmvaError, match="not a single network"):
        pytmva.draw_network(report.method("BDT").model)
    with pytest.raises(PytmvaError, match="not among the spectators"):
        pytmva.draw_sculpting(report, "BDT", "x")
    with pytest.raises(PytmvaError, match="ranking is empty"):
        pytmva.draw_ranking({})
