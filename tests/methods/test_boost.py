"""Boost_Num, which any method takes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import roc_auc_score

import pytmva
from pytmva.errors import DataError, OptionError
from pytmva.methods.base import Booking
from pytmva.methods.fitting import fit_quietly
from pytmva.methods.registry import METHODS
from pytmva.tmva.option_strings import parse_options
from pytmva.tmva.xml.writing import write_xml
from tests.tmva.xml.real_tmva import real_scores
from tests.training import gaussians, trained, trained_for


def ring(count, seed=0):
    x = np.float32(np.random.default_rng(seed).normal(size=(count, 2)))
    return x, (x**2).sum(axis=1) < 1.4


def area(model, x, y):
    return roc_auc_score(y, model.predict(x))


def test_the_first_step_is_adaboost_in_closed_form():
    x, y = gaussians(2000)
    result = trained("Fisher", "Boost_Num=3:Boost_AdaBoostBeta=0.5", x, y)
    blend, errors = result.model.predictor, result.fit.history["training error"]
    first = trained("Fisher", "", x, y).model.predict(x)
    assert errors[0] == pytest.approx(np.mean((first > blend.ballots[0, 1]) != y))
    strengths = np.log(1 / errors - 1)
    assert blend.ballots[:, 0] == pytest.approx(strengths / strengths.sum())


@pytest.mark.parametrize("kind", ["AdaBoost", "RealAdaBoost:Boost_Transform=linear"])
def test_boosted_stumps_separate_as_well_as_scikit_learns(kind):
    (x, y), test = ring(2000), ring(4000, seed=1)
    stumps = "MaxDepth=1:MinNodeSize=1:!UseYesNoLeaf:SkipNormalization"
    model = trained("DT", f"Boost_Num=40:Boost_Type={kind}:{stumps}", x, y).model
    theirs = AdaBoostClassifier(n_estimators=40, random_state=0).fit(x, y)
    assert area(model, *test) > roc_auc_score(test[1], theirs.decision_function(test[0])) - 0.02


def test_bagging_repeats_and_follows_its_seed():
    x, y = gaussians(500)
    same, again, other = (
        trained(
            "LD", f"Boost_Num=4:Boost_Type=Bagging:Boost_Transform=linear{seed}", x, y
        ).model.predict(x)
        for seed in ("", "", ":Boost_RandomSeed=5")
    )
    assert np.array_equal(same, again)
    assert not np.array_equal(same, other)
    assert np.corrcoef(same, trained("LD", "", x, y).model.predict(x))[0, 1] > 0.99


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ("Boost_Type=Bagging:Boost_AdaBoostBeta=2", ["Boost_AdaBoostBeta"]),
        (
            "Boost_BaggedSampleFraction=0.5:Boost_RandomSeed=1",
            ["Boost_BaggedSampleFraction", "Boost_RandomSeed"],
        ),
    ],
)
def test_the_options_of_another_kind_of_boosting_are_reported(options, idle, monkeypatch):
    printed = []
    monkeypatch.setattr(pytmva.log, "info", printed.append)
    model = trained("LD", f"Boost_Num=2:{options}", *gaussians(200)).model
    assert any(line.endswith(f"no effect: {', '.join(idle)}.") for line in printed)
    assert not model.options.keys() & idle


def test_a_bag_that_lacks_a_class_is_refused():
    options = "Boost_Num=2:Boost_Type=Bagging:Boost_BaggedSampleFraction=1e-5"
    with pytest.raises(DataError, match="Raise Boost_BaggedSampleFraction"):
        trained("LD", options, *gaussians(200))


def test_a_perfect_member_ends_the_boosting():
    x, _ = gaussians(400)
    y = x[:, 0] + x[:, 1] > 0
    x[:, 0] += y
    model = trained("LD", "Boost_Num=10", x, y).model
    assert len(model.predictor.parts) == 1
    assert np.array_equal(model.predict(x), np.where(y, 1, -1))


def test_regression_is_bagged():
    x, _ = gaussians(300)
    model = trained_for("Regression", "LD", "Boost_Num=3", x, 2 * x[:, 0] + 1).model
    np.testing.assert_allclose(model.predict(x), 2 * x[:, 0] + 1, 0, 1e-4)
    with pytest.raises(OptionError, match="only Boost_Type=Bagging"):
        trained_for("Regression", "LD", "Boost_Num=3:Boost_Type=AdaBoost", x, 2 * x[:, 0] + 1)


def test_tmva_reads_the_xml(run_root):
    x, y = gaussians(1000)
    bookings = [
        ("Fisher", "Boost_Num=5:Boost_Transform=log:VarTransform=N"),
        ("BDT", "Boost_Num=3:NTrees=3:Boost_Transform=gauss"),
        ("LD", "Boost_Num=4"),
    ]
    models = [trained(*booking, x, y).model for booking in bookings]
    paths, rows = [f"{kind}.xml" for kind, _ in bookings], gaussians(100, seed=3)[0]
    for model, path in zip(models, paths, strict=True):
        write_xml(model, path)
    scores = real_scores(run_root, paths, [rows] * 3)
    for model, path, theirs in zip(models, paths, scores, strict=True):
        np.testing.assert_allclose(theirs, model.predict(rows), 1e-5, 1e-5)
        np.testing.assert_allclose(theirs, pytmva.load(path).predict(rows), 1e-5, 1e-5)


def test_a_bare_value_is_for_the_method_and_not_for_its_boosting():
    options = parse_options(METHODS["BDT"].options, "Bagging").effective()
    assert options["BoostType"] == "Bagging"
    assert "Boost_Type" not in options


def test_a_boosted_method_can_be_trained_again():
    x, y = gaussians(300)
    first = trained("Fisher", "Boost_Num=3", x, y)
    assert np.array_equal(first.retrain(first.dataset.data).predict(x), first.model.predict(x))


@pytest.mark.parametrize(
    ("kind", "options", "harmless", "too_large"),
    [
        ("Fisher", "Boost_Num=5:Boost_", 1.5, 2),
        ("Fisher", "Boost_Num=5:Boost_Type=RealAdaBoost:Boost_", 2, 10),
        ("BDT", "NTrees=5:", 1.5, 2),
        ("BDT", "NTrees=5:BoostType=RealAdaBoost:", 2, 10),
    ],
)
def test_steps_that_do_not_lower_the_loss_warn_once(kind, options, harmless, too_large):
    x, y = gaussians(1000)
    trained(kind, f"{options}AdaBoostBeta={harmless}", x, y)
    with pytest.warns(pytmva.PytmvaWarning, match="overshoots") as caught:
        trained(kind, f"{options}AdaBoostBeta={too_large}", x, y)
    assert len(caught) == 1


def test_bagging_does_not_depend_on_how_many_entries_a_cut_removed():
    x, y = gaussians(200)
    data = trained("LD", "", x, y).dataset.data
    sparse = replace(data.training, entries=np.arange(200) * 10**12)
    method = METHODS["LD"]
    options = parse_options(method.options, "Boost_Num=2:Boost_Type=Bagging:Boost_Transform=linear")
    one, other = (
        fit_quietly(Booking("LD", method, "LD", options), each).predict(x)
        for each in (data, replace(data, training=sparse))
    )
    assert np.array_equal(one, other)
