import itertools
from array import array

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytmva
from pytmva import weights as native
from pytmva.errors import DataError, OptionError, PytmvaWarning
from tests.training import fit, gaussians, trained

LEVELS = np.arange(1, 101) / 100


@pytest.fixture(scope="module")
def model():
    return fit("Cuts", "", *gaussians(2000))[0]


def kept(passed, y, weights):
    return [np.average(passed[rows], weights=weights[rows]) for rows in (y, ~y)]


def exhaustive(x, y, weights):
    """Return the signal and background efficiency of every box."""
    intervals = [
        [
            (low <= column) & (column <= high)
            for low, high in itertools.combinations_with_replacement(np.unique(column), 2)
        ]
        for column in x.T
    ]
    passed = np.array([np.all(box, axis=0) for box in itertools.product(*intervals)])
    return [passed[:, rows] @ weights[rows] / weights[rows].sum() for rows in (y, ~y)]


@pytest.mark.parametrize(("variables", "values"), [(1, 60), (2, 10), (3, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_small_problems_reach_the_optimum_of_exhaustive_search(variables, values, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(400) % 2 == 0
    x = rng.normal(y[:, None] * 0.5, 1.4 - 0.5 * y[:, None], (400, variables))
    x = np.float32((x + 2) * values / 4).round().clip(0, values - 1)
    weights = np.float32(rng.uniform(0.5, 2, 400)).astype(float)
    signal, background = exhaustive(x, y, weights)
    model = fit("Cuts", "CutPenalty=0", x, y, weights)[0]
    found = np.array([kept(model.predict(x, signal_efficiency=e), y, weights) for e in LEVELS])
    excess = found[:, 1] - [background[signal >= level - 1e-9].min() for level in LEVELS]
    assert (found[:, 0] >= LEVELS - 1e-9).all()
    assert np.mean(excess < 1e-9) >= (0.9 if variables > 1 else 1)
    assert excess.mean() < 0.001

    best = pytmva.best_working_point(model, signal=50, background=1000)
    s, b = 50 * best.signal_efficiency, 1000 * best.background_efficiency
    significances = 50 * signal / np.sqrt(50 * signal + 1000 * background + 1e-9)
    assert s / np.sqrt(s + b) == pytest.approx(significances.max(), rel=0.01)


@given(st.integers(0, 10_000), st.floats(0.001, 1))
def test_the_stated_efficiencies_are_those_of_the_cuts_under_signed_weights(seed, level):
    x, y = gaussians(200, seed)
    weights = np.random.default_rng(seed).choice([1, 2, -0.5], 200)
    point = pytmva.working_point(fit("Cuts", "", x.round(1), y, weights)[0], level)
    assert point[:2] == pytest.approx(kept(point.model.predict(x.round(1)), y, weights))
    assert point.signal_efficiency >= level - 0.0011


def test_a_box_that_no_training_background_reached_is_not_taken_to_have_none(model):
    assert pytmva.working_point(model, 0.01).background_efficiency == 0
    assert pytmva.best_working_point(model, 100, 1e6).signal_efficiency > 0.06


def test_sides_and_ranges_limit_the_cuts():
    x, y = gaussians(2000)
    x[:, 2] *= -1
    options = "VarProp=FSmart:VarProp[0]=FMin:CutRangeMin[1]=-1:CutRangeMax[1]=0:CutPenalty=0"
    with pytest.warns(PytmvaWarning, match="limit the signal efficiency to 9"):
        boxes = fit("Cuts", options, x, y)[0].boxes
    assert np.isinf(boxes.lower[:, [0, 2]]).all()
    assert np.isinf(boxes.upper[:, 1]).all()
    assert np.isfinite(boxes.upper[:, 2]).any()
    assert boxes.lower[:, 1].min() == -1
    assert -0.1 < boxes.lower[:, 1].max() <= 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ("CutRangeMin[1]=2:CutRangeMax[1]=1", OptionError, r"CutRangeMin\[1\]=2 is above"),
        ("CutRangeMin=50", DataError, "No signal lies between"),
        ("VarProp[3]=FMin", OptionError, r"VarProp\[3\] is for a variable that does not exist"),
    ],
)
def test_impossible_limits_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        trained("Cuts", options, *gaussians(400))


def test_the_penalty_keeps_cuts_off_noise():
    x, y = gaussians(4000)
    x[:, 1:] = np.random.default_rng(1).normal(size=(4000, 2))
    free, priced = (fit("Cuts", option, x, y)[0].boxes for option in ("CutPenalty=0", ""))
    on_noise = [np.isfinite([b.lower[:, 1:], b.upper[:, 1:]]).mean() for b in (free, priced)]
    assert on_noise[1] < 0.15 < 0.3 < on_noise[0]


@pytest.mark.parametrize("transformations", ["None", "N", "G", "D", "N+P+U", "S(x1)+D"])
def test_the_formula_selects_the_same_events(transformations):
    x, y = gaussians(1000)
    model = trained("Cuts", f"VarTransform={transformations}", x, y).model
    events = [x, gaussians(2000, 1)[0]]
    if transformations == "None":  # and those exactly on a cut
        on_cuts = np.float32(np.nan_to_num(model.boxes.lower, neginf=0))
        events += [on_cuts, np.nextafter(on_cuts, np.float32(9))]
    events = np.concatenate(events)
    for level in 0.1, 0.5, 0.9, 1:
        formula = pytmva.Formula(pytmva.working_point(model, level).formula)
        selected = formula.evaluate({f"x{j}": events[:, j] for j in range(3)})
        np.testing.assert_array_equal(selected, model.predict(events, signal_efficiency=level))


def test_no_formula_is_given_for_a_mix_of_quantiles():
    model = trained("Cuts", "VarTransform=G+D", *gaussians(400)).model
    assert pytmva.working_point(model, 0.5).formula is None


def test_every_way_to_apply_a_working_point_agrees(model):
    native.save(model, "cuts.npz")
    reader, buffers = pytmva.Reader(), [array("f", [0]) for _ in range(3)]
    for j, buffer in enumerate(buffers):
        reader.AddVariable(f"x{j}", buffer)
    reader.BookMVA("cuts", "cuts.npz")
    compiled = numba.njit(lambda packed, x, level: packed.evaluate(x, level))
    packed, x = model.for_numba(), gaussians(40, 1)[0]
    for level in 0.3, np.float32(0.7):
        expected = model.predict(x, signal_efficiency=level)
        assert set(expected) == {0, 1}
        for event, passed in zip(x, expected, strict=True):
            for buffer, value in zip(buffers, event, strict=True):
                buffer[0] = value
            assert reader.EvaluateMVA("cuts", level) == passed
            assert reader.EvaluateMVA("cuts", aux=level) == passed
            assert reader.EvaluateMVA(event, "cuts", level) == passed
            assert compiled(packed, event, float(level)) == packed.evaluate(event, level) == passed


def test_without_an_efficiency_the_score_is_the_share_of_boxes_passed(model):
    x, boxes = gaussians(200, 1)[0][:, None], model.boxes
    inside = ((boxes.lower < x) & (x <= boxes.upper)).all(axis=2)
    np.testing.assert_allclose(model.predict(x[:, 0]), inside.mean(axis=1))


def test_an_efficiency_must_be_possible_and_for_cuts(model):
    x, y = gaussians(200)
    for level in 0, 70, np.nan:
        with pytest.raises(OptionError, match="above 0 and at most 1"):
            model.predict(x, signal_efficiency=level)
        with pytest.raises(ValueError, match="above 0 and at most 1"):
            model.for_numba().evaluate(x[0], float(level))
    with pytest.raises(OptionError, match="yields"):
        pytmva.best_working_point(model, 0, 10)
    fisher = fit("Fisher", "", x, y)[0]
    with pytest.raises(OptionError, match="Only Cuts"):
        fisher.predict(x, signal_efficiency=0.5)
    with pytest.raises(OptionError, match="Only Cuts"):
        numba.njit(lambda packed, x: packed.evaluate(x, 0.5))(fisher.for_numba(), x[0])


def test_the_roc_curve_joins_the_working_points():
    result = trained("Cuts", "", *gaussians(2000))
    test, roc = result.dataset.test, result.evaluation.test.roc
    passed = result.model.predict(test.values, signal_efficiency=0.7)
    points = np.column_stack([roc.signal_efficiency, roc.background_efficiency])
    assert np.isclose(points, kept(passed, test.classes == 0, test.weights)).all(axis=1).any()
    assert result.evaluation.test.roc_area == roc.area() == pytest.approx(0.78, abs=0.02)


def test_the_log_has_the_cuts_and_names_the_search(capsys):
    x, y = gaussians(400)
    loader, factory = pytmva.DataLoader(), pytmva.Factory("job", "")
    loader.AddVariable("sum := a + b")
    for name, rows in ("Signal", y), ("Background", ~y):
        loader.AddTree({"a": x[rows, 0], "b": x[rows, 1]}, name)
    with pytest.warns(PytmvaWarning, match="no effect in pytmva: PopSize"):
        booked = factory.BookMethod(loader, "Cuts", "Cuts", "FitMethod=GA:EffPDF:PopSize=9")
    factory.TrainAllMethods()
    printed, formula = capsys.readouterr().out, pytmva.working_point(booked.model, 0.5).formula
    assert formula.startswith("(a+b) > ")
    assert all(text in printed for text in (formula, "FitMethod=GA is served", "EffPDF is served"))
