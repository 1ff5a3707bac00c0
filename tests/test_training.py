import warnings
from dataclasses import replace

import numpy as np
import pytest

from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError, PytmvaWarning
from pytmva.methods.base import Fit, Method, MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.predictors.linear import Linear
from pytmva.training import Trainer


def events(signal=1000, background=1000, seed=0):
    classes = np.repeat([0, 1], [signal, background])
    values = np.random.default_rng(seed).normal(size=(len(classes), 3))
    return Sample.of(values + 0.7 * (classes == 0)[:, None], classes)


def dataset(training, test=None, validation=None, names=("Signal", "Background")):
    variables = tuple(map(Variable.parse, "xyz"))
    data = TrainingData(variables, names, training, validation or training[:0])
    return Dataset("d", data, events(seed=1) if test is None else test)


def train(data, kind="LD", **options):
    return Trainer(data).train(kind, "mine", METHODS[kind].options(**options))


def messages(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [str(warning.message) for warning in caught]


@pytest.fixture
def spy(monkeypatch):
    """Register a robust method called Spy, and return the list of the data that it is given."""
    seen = []

    def fit(data, options):
        seen.append(data)
        return Fit(Linear(3, np.ones((1, 3)), np.zeros(1)), options)

    monkeypatch.setitem(METHODS, "Spy", Method(MethodOptions, fit, robust=True))
    return seen


def test_the_model_records_ranges_classes_and_options():
    sample = replace(events(), spectators=(np.append(np.nan, np.arange(1999.0)),))
    given = dataset(sample)
    data = replace(given.data, spectators=(Variable.parse("s"),))
    model = train(replace(given, data=data), "Fisher").model
    assert [v.minimum for v in model.variables] == sample.values.min(axis=0).tolist()
    assert [v.maximum for v in model.variables] == sample.values.max(axis=0).tolist()
    assert (model.spectators[0].minimum, model.spectators[0].maximum) == (0, 1998)
    assert (model.method, model.title, model.classes) == (
        "Fisher",
        "mine",
        ("Signal", "Background"),
    )
    assert model.options["Method"] == "Fisher"


def test_transformations_reach_training_validation_and_the_model(spy):
    data = dataset(events(), validation=events(100, 100, seed=2))
    model = train(data, "Spy", transformations="N").model
    assert np.allclose(np.abs(spy[0].training.values).max(axis=0), 1)
    expected = spy[0].validation.values.sum(axis=1)
    np.testing.assert_allclose(model.predict(data.data.validation.values), expected, atol=1e-5)


def test_test_events_do_not_influence_the_model():
    models = [
        train(dataset(events(), events(seed=seed)), transformations="G,D").model for seed in (1, 2)
    ]
    assert np.array_equal(*(model.predict(events(seed=3).values) for model in models))


def test_methods_never_see_a_common_weight_factor(spy):
    training, validation = events(), events(100, 100)
    training.weights[:], validation.weights[:] = 1e-9, 2e-9
    train(dataset(training, validation=validation), "Spy")
    assert np.allclose(spy[0].training.weights, 1)
    assert np.allclose(spy[0].validation.weights, 2)


def test_negative_weights_are_reported_and_dropped_only_on_request(spy):
    sample = events()
    sample.weights[1000::5] = -1
    with pytest.warns(PytmvaWarning, match=r"class Background, 200 \(20.0%\) have negative"):
        trainer = Trainer(dataset(sample, sample, validation=sample))
    trainer.train("Spy", "signed", MethodOptions())
    trained = trainer.train("Spy", "dropped", MethodOptions(ignore_negative_weights=True))
    assert np.count_nonzero(spy[0].training.weights < 0) == 200
    assert len(spy[1].training) == len(spy[1].validation) == 1800
    assert len(trained.scores.training) == len(trained.scores.test) == 2000


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (lambda x, y, z: 0.1, "Constant in the training sample, and so of no use: 'z'"),
        (lambda x, y, z: x, "'x', 'z' are linearly dependent"),
        (lambda x, y, z: 2e-9 * x, "'x', 'z' are linearly dependent"),
        (lambda x, y, z: x + y, "'x', 'y', 'z' are linearly dependent"),
        (lambda x, y, z: np.append(z[1:], 1e6), "'z' has an outlier: 1e+06"),
        (lambda x, y, z: np.append(z[1:], -999), "'z' has an outlier: -999"),
        (lambda x, y, z: np.where(x > 1.5, -999, z), "the value -999 in 'z'"),
        (lambda x, y, z: np.where(x > -1.5, 9999, 100 * z), "the value 9999 in 'z'"),
        (lambda x, y, z: z + 50 * (np.arange(len(z)) < len(z) / 2), "One cut on 'z'"),
    ],
)
@pytest.mark.parametrize("count", [1000, 30_000])
def test_a_doubtful_variable_is_named(column, expected, count):
    sample = events(count, count)
    sample.values[:, 2] = column(*sample.values.T)
    (message,) = messages(lambda: train(dataset(sample)))
    assert expected in message


@pytest.mark.parametrize(
    "column",
    [
        np.exp,
        np.sign,
        lambda z: z.clip(min=0),
        lambda z: np.floor(np.exp(z)),
        lambda z: z > 3.5,
        lambda z: np.arange(len(z)) == 12345,
        lambda z: 1e-9 * z,
        lambda z: z + 1e4,
    ],
)
def test_ordinary_variables_raise_no_alarm(column):
    sample = events(30_000, 30_000)
    sample.values[:, 2] = column(sample.values[:, 2])
    assert messages(lambda: train(dataset(sample)).evaluation) == []


@pytest.mark.parametrize(
    ("value", "every", "expected"), [(-20, 70, "-20 in"), (200, 10**6, "outlier")]
)
def test_what_is_rare_is_found_in_a_large_sample(value, every, expected):
    sample = events(20_000, 20_000)
    sample.values[1::every, 0] = value
    with pytest.warns(PytmvaWarning, match=expected):
        train(dataset(sample))


def test_a_marker_is_no_concern_to_a_robust_method_unless_it_is_transformed(spy):
    sample = events()
    sample.values[::10, 0] = -999
    assert messages(lambda: train(dataset(sample), "Spy")) == []
    with pytest.warns(PytmvaWarning, match="-999 in 'x'"):
        train(dataset(sample), "Spy", transformations="D")


def test_no_varying_variable_is_an_error():
    sample = events()
    sample.values[:] = 1
    with pytest.raises(DataError, match="No variable varies"):
        Trainer(dataset(sample))


@pytest.mark.parametrize("count", [1, 3, 20])
def test_a_small_class_trains_with_a_warning(count):
    data = dataset(events(count, 20_000), events(count, 20_000, seed=1))
    with pytest.warns(PytmvaWarning, match=f"Signal has few events: {count} for training"):
        trained = train(data, "Fisher")
    assert 0 < trained.evaluation.test.roc_area < 1


def test_one_dominant_weight_is_reported():
    sample = events()
    sample.weights[0] = 1e6
    with pytest.warns(PytmvaWarning, match="Signal .* 1000 training events count as 1.0"):
        Trainer(dataset(sample))


def test_classification_takes_two_classes():
    with pytest.raises(DataError, match="two classes, but there are 3: a, b, c"):
        Trainer(dataset(events(), names=("a", "b", "c")), "Classification")


def test_perfect_separation_is_finite_and_warned_of():
    training, test = events(), events(seed=1)
    for sample in training, test:
        sample.values[:, 0] = sample.classes
    with pytest.warns(PytmvaWarning, match="One cut on 'x'"):
        trained = train(dataset(training, test), "Fisher")
    with pytest.warns(PytmvaWarning, match="mine separates the test classes perfectly"):
        assert trained.evaluation.test.roc_area == 1


def test_a_constant_output_is_warned_of_and_nan_refused(spy):
    test = events(seed=1)
    test.values[:] = 1
    with pytest.warns(PytmvaWarning, match="mine gives every test event the score 3"):
        assert train(dataset(events(), test), "Spy").evaluation.test.roc_area == 0.5
    test.values[:7] = np.nan
    with pytest.raises(DataError, match="mine is NaN or infinite for 7 events"):
        _ = train(dataset(events(), test), "Spy").scores
