from dataclasses import replace
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.metrics import log_loss, roc_auc_score

from pytmva import DataLoader, Factory, PytmvaError, PytmvaWarning, compare
from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.methods.base import Booking
from pytmva.methods.registry import METHODS
from pytmva.selection.comparing import Comparison
from pytmva.selection.cross_validating import CrossValidated, fit_fold
from pytmva.selection.folds import Folds
from tests.choosing import TASKS, loader_for, tree


def toy(task, rng, count):
    """Return two methods' outputs, which share most of their noise, and the truth."""
    shared, own = rng.normal(size=(2, count))
    weights = rng.lognormal(0, 0.6, count) * np.where(rng.random(count) < 0.1, -1, 1)
    if task == "Classification":
        y = np.arange(count) % 3 == 0
        return {"a": y + shared, "b": y + shared + own / 2}, {"is_signal": y, "weights": weights}
    if task == "Regression":
        t = rng.normal(size=count)
        return {"a": t + shared, "b": t + shared + own / 2}, {"targets": t, "weights": weights}
    classes = np.arange(count) % 3
    logits = np.eye(3)[classes] + rng.normal(size=(count, 3))
    outputs = {"a": softmax(logits, 1), "b": softmax(logits + np.outer(own, [1, 0, 0]), 1)}
    return outputs, {"classes": classes, "weights": weights}


def true_difference(task):
    if task == "Classification":
        return norm.cdf(1 / np.sqrt(2)) - norm.cdf(1 / np.sqrt(2.5))
    if task == "Regression":
        return 1 - np.sqrt(1.25)
    outputs, truth = toy(task, np.random.default_rng(0), 900_000)
    return log_loss(truth["classes"], outputs["a"]) - log_loss(truth["classes"], outputs["b"])


@pytest.mark.parametrize("task", TASKS)
def test_the_error_of_a_difference_covers_the_truth_with_signed_weights(task):
    rng, truth, pulls = np.random.default_rng(1), true_difference(task), []
    for _ in range(400):
        outputs, labels = toy(task, rng, 1500)
        found = compare(outputs, **labels)
        value, error = found.difference("a", "b")
        pulls.append((value - truth) / error)
    assert np.mean(np.abs(pulls) < 1) == pytest.approx(0.683, abs=0.06)
    assert np.mean(np.abs(pulls) < 1.96) == pytest.approx(0.95, abs=0.03)
    assert error < 0.6 * np.hypot(*(merit.error for merit in found.merits.values()))


def test_the_error_of_a_difference_of_folds_covers_their_models_true_difference():
    """Both methods are linear, so the true loss of each fold's model has a closed form."""
    rng, pulls, slopes = np.random.default_rng(0), [], np.r_[1.0, np.full(7, 0.08)]
    names = tuple(Variable.parse(f"x{j}") for j in range(8))
    booking = Booking("LD", METHODS["LD"], "LD", METHODS["LD"].options())
    for seed in range(150):
        x = rng.normal(size=(300, 8))
        targets = np.float32(x @ slopes + rng.normal(size=300))[:, None]
        results, truths = {}, []
        for used in 1, 8:
            sample = replace(Sample.of(x[:, :used], np.zeros(300)), targets=targets)
            data = TrainingData(
                names[:used], ("R",), sample, sample[:0], names[:1], (), "Regression"
            )
            folds = Folds.at_random(data, 3, seed)
            fits = [fit_fold(folds, (booking, number)) for number in range(3)]
            results[f"{used}"] = CrossValidated.of(Dataset("", data, sample[:0]), folds, fits, None)
            squares = [
                1
                + p.offsets[0] ** 2
                + np.sum((np.pad(p.coefficients[0], (0, 8 - used)) - slopes) ** 2)
                for p in (fit.model.predictor for fit in fits)
            ]
            truths.append(np.sqrt(np.mean(squares)))
        value, error = Comparison.of(results).difference("1", "8")
        pulls.append((value - truths[0] + truths[1]) / error)
    assert 0.75 < np.std(pulls) < 1.05
    assert np.mean(np.abs(pulls) < 1.96) >= 0.93


def test_roc_areas_with_ties_have_the_error_of_the_jackknife():
    outputs, truth = toy("Classification", np.random.default_rng(2), 150)
    outputs, y, w = {k: v.round() for k, v in outputs.items()}, truth["is_signal"], np.ones(150)

    def difference(rows):
        a, b = (roc_auc_score(y[rows], s[rows], sample_weight=w[rows]) for s in outputs.values())
        return a - b

    left_out = np.array([difference(np.arange(150) != row) for row in range(150)])
    value, error = compare(outputs, is_signal=y).difference("a", "b")
    assert value == pytest.approx(difference(slice(None)))
    assert error == pytest.approx(np.sqrt(149 * left_out.var()), rel=0.02)


def test_methods_that_order_events_alike_do_not_differ():
    outputs, truth = toy("Classification", np.random.default_rng(3), 200)
    found = compare({"a": outputs["a"], "b": np.exp(outputs["a"])}, **truth)
    assert found.difference("a", "b") == pytest.approx((0, 0), abs=1e-9)
    assert found.p_value("a", "b") == 1


def factory_of(loader, options="Silent"):
    factory = Factory("job", f"!ModelPersistence:{options}")
    factory.BookMethod(loader, "BDT", "Stump", "BoostType=Grad:NTrees=1:MaxDepth=1")
    factory.BookMethod(loader, "BDT", "Forest", "BoostType=Grad:NTrees=30:MaxDepth=2")
    factory.TrainAllMethods()
    return factory


@pytest.mark.parametrize("task", TASKS)
def test_a_factory_compares_its_methods_in_the_log_and_the_report(task, capsys):
    factory = factory_of(loader_for(task, test_seed=1), "!Silent")
    factory.EvaluateAllMethods()
    found = factory.comparison()
    assert found.best == "Forest"
    for title, result in factory.results().items():
        assert found.merits[title].estimate == pytest.approx(result.merit.estimate)
    value, error = difference = found.difference("Stump", "Forest")
    assert found.p_value("Stump", "Forest") == pytest.approx(2 * norm.sf(abs(value) / error))
    assert str(difference).replace("±", "+-") in capsys.readouterr().out
    assert str(difference) in Path("dataset/job.html").read_text("utf-8")
    assert str(difference) in str(found)


def test_the_rows_of_one_entry_count_once():
    def compared(copies):
        loader, factory = DataLoader(), Factory("job", "Silent:!ModelPersistence")
        for name in "xy":
            loader.AddVariable(name)
        for number, name in enumerate(["Signal", "Background"]):
            columns = tree(number)
            rows = {k: ak.from_regular(np.tile(columns[k][:, None], copies)) for k in "xy"}
            loader.AddTree(rows, name)
        loader.PrepareTrainingAndTestTree("", "SplitMode=Block")
        factory.BookMethod(loader, "Fisher", "Fisher")
        factory.BookMethod(loader, "DT", "DT", "MaxDepth=1:MinNodeSize=5")
        with pytest.warns(PytmvaWarning, match="is an array"):
            factory.TrainAllMethods()
        return factory.comparison().difference("Fisher", "DT")

    assert compared(4) == pytest.approx(compared(1), rel=1e-3)


def test_methods_of_different_loaders_are_paired_only_on_the_same_events():
    one, same, other = (factory_of(loader_for(test_seed=s)).GetMethod("Stump") for s in (1, 1, 2))
    assert compare({"one": one, "same": same}).difference("one", "same") == (0, 0)
    with pytest.raises(PytmvaError, match="not tested on the same events"):
        compare({"one": one, "other": other})
    with pytest.raises(PytmvaError, match=r"titles .* repeat"):
        compare(one, same)
    with pytest.raises(PytmvaError, match="bring their own events"):
        compare({"one": one, "same": same}, weights=[1])


TWO = {"a": [0.1, 0.9], "b": [0.2, 0.3]}


@pytest.mark.parametrize(
    ("outputs", "truth", "message"),
    [
        ({"a": [1, 2]}, {"is_signal": [0, 1]}, "two methods or more"),
        (TWO, {}, "one of is_signal"),
        (TWO, {"is_signal": [0, 1], "targets": [0, 1]}, "one of is_signal"),
        (TWO, {"is_signal": [1, 1]}, "0 background events"),
        (TWO, {"targets": [[1, 2], [3, 4]]}, "2 targets, but 1 outputs"),
        (TWO, {"classes": [0, 1]}, "probabilities that add up to 1"),
        (dict.fromkeys("ab", np.eye(2)), {"classes": [0, 2]}, "from 0 to 1"),
        ({"a": [1, 2], "b": [1, 2, 3]}, {"targets": [0, 1]}, "same events"),
        ({"a": [1, 2], "b": [1, np.nan]}, {"targets": [0, 1]}, "outputs of b, 1 values are NaN"),
    ],
)
def test_unfit_outputs_are_refused(outputs, truth, message):
    with pytest.raises(PytmvaError, match=message):
        compare(outputs, **truth)
