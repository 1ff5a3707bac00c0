"""Fisher and LD."""

import json
import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.methods.registry import METHODS
from pytmva.tmva.option_strings import parse_options

BOOKINGS = [("Fisher", ""), ("Fisher", "Method=Mahalanobis"), ("LD", "")]
every_booking = pytest.mark.parametrize(("kind", "options"), BOOKINGS)


def fit(kind, values, is_signal, weights=None, options="", names=("Signal", "Background")):
    sample = Sample.of(values, is_signal != (names[0] == "Signal"), weights)
    variables = tuple(Variable.parse(f"x{i}") for i in range(values.shape[1]))
    method = METHODS[kind]
    data = TrainingData(variables, names, sample, sample[:0])
    return method.fit(data, parse_options(method.options, options))


def scores(kind, values, *arguments, **keywords):
    predictor = fit(kind, values, *arguments, **keywords).predictor
    return values.astype(np.float32) @ predictor.coefficients[0] + predictor.offsets[0]


@pytest.fixture
def events():
    rng = np.random.default_rng(4)
    is_signal = np.arange(900) < 350
    values = rng.normal(size=(900, 3)) @ (np.eye(3) + 0.3) * (1 + is_signal[:, None] / 8)
    values += [3, -1, 0] + is_signal[:, None] * np.array([0.9, -0.7, 0.8])
    weights = rng.uniform(0.5, 2, 900) * rng.choice([1, -1], 900, p=[0.85, 0.15])
    return values.astype(np.float32), is_signal, weights.astype(np.float32)


def test_fisher_on_a_worked_example():
    corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * np.sqrt([0.25 / 2, 0.29 / 2])
    values = np.vstack([corners + np.array([-0.9, -1.0]), corners])
    result = fit("Fisher", values, np.arange(8) < 4)
    np.testing.assert_allclose(2 * result.predictor.coefficients[0], [-3.6, -3.448], atol=1e-3)
    between = np.array([0.81, 1.0]) / 4
    expected = between / (between + np.array([0.25, 0.29]))
    np.testing.assert_allclose(result.ranking.scores, expected, rtol=1e-6)


def test_ld_is_least_squares(events):
    values, is_signal, weights = events
    truth = LinearRegression().fit(values.astype(float), is_signal - 0.5, abs(weights))
    result = fit("LD", values, is_signal, abs(weights))
    np.testing.assert_allclose(result.predictor.coefficients[0], truth.coef_, rtol=1e-6)


def test_scores_are_those_of_real_tmva(events, run_root):
    values, is_signal, weights = events
    np.savez("events", values=values, is_signal=is_signal, weights=weights)
    script = f"""
import json, numpy as np, ROOT
from array import array
events, TMVA = np.load("events.npz"), ROOT.TMVA
loader, reader = TMVA.DataLoader("d"), TMVA.Reader("Silent")
buffers = [array("f", [0]) for _ in range(3)]
for name, buffer in zip("xyz", buffers):
    loader.AddVariable(name)
    reader.AddVariable(name, buffer)
rows = [ROOT.std.vector["double"](row) for row in events["values"].tolist()]
for row, is_signal, weight in zip(rows, events["is_signal"], events["weights"].tolist()):
    for sample in TMVA.Types.kTraining, TMVA.Types.kTesting:
        loader.AddEvent("Signal" if is_signal else "Background", sample, row, weight)
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "NormMode=None")
factory = TMVA.Factory("job", "Silent:AnalysisType=Classification")
for number, (kind, options) in enumerate({BOOKINGS}):
    factory.BookMethod(loader, kind, f"m{{number}}", options)
factory.TrainAllMethods()
titles = [f"m{{number}}" for number in range(3)]
for title in titles:
    reader.BookMVA(title, f"d/weights/job_{{title}}.weights.xml")
print(json.dumps([[reader.EvaluateMVA(row, title) for row in rows] for title in titles]))
"""
    theirs = json.loads(run_root(script).splitlines()[-1])
    for (kind, options), expected in zip(BOOKINGS, theirs, strict=True):
        np.testing.assert_allclose(scores(kind, *events, options), expected, atol=1e-5)


@every_booking
def test_useless_variables_change_nothing(events, kind, options):
    values, *rest = events
    x, y, _ = values.T
    padded = np.column_stack([values, x, 2 * x, x + y, np.full(len(x), 0.1)])
    expected = scores(kind, values, *rest, options)
    np.testing.assert_allclose(scores(kind, padded, *rest, options), expected, atol=1e-5)


@every_booking
def test_units_and_a_common_weight_factor_change_nothing(events, kind, options):
    values, is_signal, weights = events
    scaled = values * [1e-9, 1, 1e20], is_signal, weights * 1e-9, options
    np.testing.assert_allclose(scores(kind, *scaled), scores(kind, *events, options), atol=1e-5)
    rankings = fit(kind, *scaled).ranking, fit(kind, *events, options).ranking
    np.testing.assert_allclose(rankings[0].scores, rankings[1].scores, rtol=1e-5)


@every_booking
def test_signal_is_on_the_high_side_whichever_class_comes_first(events, kind, options):
    swapped = scores(kind, *events, options, names=("Background", "Signal"))
    np.testing.assert_allclose(swapped, scores(kind, *events, options))
    assert swapped[events[1]].mean() > swapped[~events[1]].mean()


@every_booking
def test_a_variable_with_no_spread_within_the_classes_separates_them(events, kind, options):
    values, is_signal, weights = events
    output = scores(kind, np.column_stack([values, is_signal]), is_signal, weights, options)
    assert output[is_signal].min() > output[~is_signal].max()


@every_booking
def test_a_variance_made_negative_by_weights_does_not_flip_the_sign(kind, options):
    values = np.array([[1.0], [-9], [11], [0], [-10], [10]])
    output = scores(kind, values, np.arange(6) < 3, [5, -1, -1] * 2, options)
    assert output[0] > output[3]


@pytest.mark.parametrize("kind", ["Fisher", "LD"])
def test_equal_means_with_different_widths_give_no_slope(kind):
    is_signal = np.arange(4000) < 2000
    values = np.random.default_rng(5).normal(size=(4000, 3))
    values[is_signal] = values[is_signal] * [1, 2, 2] + [0, 0, 2]
    values[:, 1] += 10
    assert abs(fit(kind, values, is_signal).predictor.coefficients[0, 1]) < 0.02


def test_the_sample_is_not_copied():
    values = np.random.default_rng(6).standard_normal((100_000, 28), np.float32)
    tracemalloc.start()
    fit("Fisher", values, values[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2
