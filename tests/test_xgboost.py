"""Imported forests against XGBoost's own predictions, and against real TMVA."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

import pytmva
from pytmva import weights
from pytmva.errors import MissingFileError, OptionError, PytmvaWarning, WeightFileError
from pytmva.tmva.xml.writing import write_xml
from tests.onnx.runtime import assert_same_scores
from tests.tmva.xml.real_tmva import real_scores

RNG = np.random.default_rng(0)
X = np.float32(RNG.normal(size=(600, 3)).round(1))  # XGBoost cuts at values that it has seen
VALUE = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=600)
IS_SIGNAL, CLASS = VALUE > 1, np.digitize(VALUE, [-1, 0.3])
EVENTS = np.concatenate([X, np.nextafter(X, np.float32(-9)), np.nextafter(X, np.float32(9))])
GAPS = np.where((RNG.random(X.shape) < [0, 0.4, 0.2]) & (VALUE > 0)[:, None], np.nan, X)

DART, BAGGED = {"booster": "dart", "rate_drop": 0.3}, {"num_parallel_tree": 3, "subsample": 0.5}
CASES = {
    "binary": (IS_SIGNAL, "binary:logistic", {}),
    "base_score": (IS_SIGNAL, "binary:logistic", {"base_score": 0.9}),
    "dart": (IS_SIGNAL, "binary:logistic", DART),
    "pruned": (IS_SIGNAL, "reg:logistic", {"tree_method": "exact", "gamma": 4}),
    "raw": (IS_SIGNAL, "binary:logitraw", {"base_score": 0.3}),
    "rank": (IS_SIGNAL, "rank:pairwise", {}),
    "regression": (3 * VALUE + 20, "reg:squarederror", BAGGED),
    "deep": (VALUE, "reg:absoluteerror", {"max_depth": 12}),
    "multiclass": (CLASS, "multi:softprob", {"num_class": 3, **BAGGED}),
    "multiclass_dart": (CLASS, "multi:softprob", {"num_class": 3, **DART}),
    "targets": (np.column_stack([VALUE, 5 - VALUE]), "reg:squarederror", {}),
}


def trained(name="binary", events=X, names=None, **more):
    truth, objective, parameters = CASES[name]
    booster = xgboost.train(
        {"objective": objective, "nthread": 1, "max_depth": 4, **parameters, **more},
        xgboost.DMatrix(events, truth, feature_names=names),
        10,
    )
    booster.save_model("model.json")
    return booster


def assert_agrees(model, scores, expected):
    scores = (scores + 1) / 2 if model.task == "Classification" else scores
    np.testing.assert_allclose(scores, expected, rtol=2e-6, atol=2e-6, err_msg=model.title)


@pytest.mark.parametrize("name", CASES)
def test_scores_match_on_and_beside_cuts_and_survive_saving(name):
    expected = trained(name).inplace_predict(EVENTS)
    model = pytmva.from_xgboost("model.json")
    trees = model.predictor.trees
    assert name == "pruned" or np.isin(trees.cut[trees.variable >= 0], X).all()
    assert_agrees(model, model.predict(EVENTS), expected)
    weights.save(model, "model.npz")
    np.testing.assert_array_equal(pytmva.load("model.npz").predict(EVENTS), model.predict(EVENTS))
    assert_same_scores(model, EVENTS)


def test_real_tmva_gives_xgboosts_predictions(run_root):
    cases = []
    for name in CASES.keys() - {"targets"}:  # TMVA's BDT has one target
        booster = trained(name)
        cases.append((pytmva.from_xgboost("model.json"), EVENTS, booster.inplace_predict(EVENTS)))
    for marker in -999, 0:
        booster, marked = trained(events=GAPS), np.nan_to_num(GAPS, nan=marker)
        model = pytmva.from_xgboost("model.json", missing={f"f{j}": marker for j in range(3)})
        cases.append((model, marked, booster.inplace_predict(marked, missing=marker)))
    paths = [f"{index}.xml" for index in range(len(cases))]
    for path, (model, _, _) in zip(paths, cases, strict=True):
        write_xml(model, path)
    results = real_scores(run_root, paths, [events for _, events, _ in cases])
    for (model, _, expected), scores in zip(cases, results, strict=True):
        assert_agrees(model, scores, expected)


def test_softmax_gives_probabilities_whose_largest_is_xgboosts_class():
    expected = trained("multiclass", objective="multi:softmax").inplace_predict(X)
    np.testing.assert_array_equal(pytmva.from_xgboost("model.json").predict(X).argmax(1), expected)


def test_early_stopping_keeps_the_best_rounds_unless_told_otherwise():
    peer = xgboost.XGBClassifier(early_stopping_rounds=3, n_jobs=1, **BAGGED)
    peer.fit(X[:400], CLASS[:400], eval_set=[(X[400:], CLASS[400:])], verbose=False)
    peer.save_model("model.json")
    stored = peer.best_iteration + 4
    with pytest.warns(PytmvaWarning, match=f"the best {stored - 3} of {stored} rounds"):
        model = pytmva.from_xgboost("model.json")
    assert_agrees(model, model.predict(X), peer.predict_proba(X))
    model = pytmva.from_xgboost("model.json", rounds=stored)
    assert_agrees(model, model.predict(X), peer.get_booster().inplace_predict(X))


def test_older_files_are_read():
    """They have one base score, and only best_ntree_limit to tell the trees of a round."""
    booster = trained(objective="binary:logitraw", base_score=0.0, **BAGGED)
    document = json.loads(Path("model.json").read_text())
    learner, document["version"] = document["learner"], [1, 2, 1]
    del learner["gradient_booster"]["model"]["gbtree_model_param"]
    learner["learner_model_param"]["base_score"] = "5E-1"  # then a probability, even for logitraw
    learner["attributes"] = {"best_iteration": "3", "best_ntree_limit": "12"}
    Path("model.json").write_text(json.dumps(document))
    with pytest.warns(PytmvaWarning, match="the best 4 of 10 rounds"):
        model = pytmva.from_xgboost("model.json")
    assert_agrees(model, model.predict(X), booster.inplace_predict(X, iteration_range=(0, 4)))

    del learner["attributes"]["best_ntree_limit"]
    Path("model.json").write_text(json.dumps(document))
    with pytest.raises(OptionError, match="rounds=4 times num_parallel_tree, or rounds=30"):
        pytmva.from_xgboost("model.json")
    assert (pytmva.from_xgboost("model.json", rounds=12).predict(X) == model.predict(X)).all()


def test_nan_scores_nan_and_training_with_missing_values_is_pointed_out():
    booster, complete = trained(events=GAPS), ~np.isnan(GAPS).any(axis=1)
    with pytest.warns(PytmvaWarning, match="missing values of f1, f2. "):
        model = pytmva.from_xgboost("model.json")
    scores = pytmva.from_xgboost("model.json", missing={}).predict(GAPS)
    assert np.isnan(scores[~complete]).all()
    assert_agrees(model, scores[complete], booster.inplace_predict(GAPS[complete]))


@pytest.mark.parametrize("marker", [-999, 999, 0, 0.1, -1])
def test_markers_go_where_xgboost_sends_missing_values(marker):
    booster = trained("multiclass", events=GAPS)
    model = pytmva.from_xgboost("model.json", missing={"f1": marker, "f2": -999})
    markers = np.float32([0, marker, -999])
    events = np.concatenate([EVENTS, np.where(np.isnan(GAPS), markers, X), X * 1000])
    missing = (events == markers) & [False, True, True]
    expected = booster.inplace_predict(np.where(missing, np.nan, events))
    assert_agrees(model, model.predict(events), expected)


def test_variables_come_from_the_file_or_the_caller():
    booster = trained(names=["a", "b", "c"])
    assert [v.expression for v in pytmva.from_xgboost("model.json").variables] == ["a", "b", "c"]
    model = pytmva.from_xgboost("model.json", ["a", "b := half * 2", "other"])
    scores = model.predict({"other": X[:, 2], "half": X[:, 1] / 2, "a": X[:, 0]})
    assert_agrees(model, scores, booster.inplace_predict(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": ["a", "c", "b"]}, "'c' as column 2, not 1"),
        ({"variables": ["a", "b"]}, "3 different formulas"),
        ({"variables": ["x", "x", "y"]}, "3 different formulas"),
        ({"variables": ["x", "", 3]}, "3 different formulas"),
        ({"variables": "xyz"}, "3 different formulas"),
        ({"rounds": 11}, "has 10 rounds"),
        ({"rounds": 0}, "has 10 rounds"),
        ({"missing": -999}, "a marker for each variable"),
        ({"missing": 0}, "a marker for each variable"),
        ({"missing": {"aa": -999}}, "no variable 'aa'. Did you mean 'a'"),
        ({"missing": {"a": np.nan}}, "must be a finite number"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    trained(names=["a", "b", "c"])
    with pytest.raises(OptionError, match=message):
        pytmva.from_xgboost("model.json", **arguments)


@pytest.mark.parametrize(
    ("parameters", "truth", "message"),
    [
        ({"objective": "count:poisson"}, CLASS, "objective is 'count:poisson'"),
        ({"objective": "binary:hinge"}, IS_SIGNAL, "objective is 'binary:hinge'"),
        ({"objective": "binary:logistic"}, X > 0, "several labels"),
        ({"booster": "gblinear"}, VALUE, "'gblinear', which has no trees"),
        ({"multi_strategy": "multi_output_tree"}, X, "leaves are vectors"),
        ({}, VALUE + CLASS * 9, "categorical splits"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(parameters, truth, message):
    types = ["q" if parameters else "c"]
    data = xgboost.DMatrix(CLASS[:, None], truth, feature_types=types, enable_categorical=True)
    xgboost.train({"nthread": 1, **parameters}, data, 2).save_model("model.json")
    with pytest.raises(WeightFileError, match=message):
        pytmva.from_xgboost("model.json")


def test_other_files_are_refused():
    booster = trained()
    booster.save_model("binary.ubj")
    booster.dump_model("dump.json", dump_format="json")
    Path("cut.json").write_bytes(Path("model.json").read_bytes()[:-99])
    Path("nested.json").write_text("[" * 100_000)
    Path("empty.json").touch()
    for name in "binary.ubj", "dump.json", "cut.json", "nested.json", "empty.json":
        with pytest.raises(WeightFileError, match=f"'{name}' .* the JSON that save_model"):
            pytmva.from_xgboost(name)
    with pytest.raises(MissingFileError, match=r"absent\.json"):
        pytmva.from_xgboost("absent.json")


def test_huge_files_and_forests_are_refused(monkeypatch):
    with Path("huge.json").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(WeightFileError, match="larger than 1 GiB"):
        pytmva.from_xgboost("huge.json")
    trained()
    monkeypatch.setattr("pytmva.xgboost.trees.MAX_NODES", 100)
    with pytest.raises(WeightFileError, match="over 100 nodes"):
        pytmva.from_xgboost("model.json")


def places(part):
    """Yield each container in a document, with each of its keys."""
    for key in part if isinstance(part, dict) else range(min(len(part), 2)):
        yield part, key
        if isinstance(part[key], dict | list):
            yield from places(part[key])


def test_any_damage_gives_a_clear_error_or_a_usable_model():
    trained("multiclass_dart", names=["a", "b", "c"], max_depth=2)
    text = Path("model.json").read_text()
    wrong = [None, -2, -1, 0, 1, 10**30, 1e300, np.nan, "-1", "0", "9" * 12, "x", "[]", [], {}]

    @settings(max_examples=300)
    @given(st.randoms(use_true_random=False), st.sampled_from(wrong))
    def damage(random, value):
        document = json.loads(text)
        part, key = random.choice(list(places(document)))
        part[key] = value
        Path("model.json").write_text(json.dumps(document))
        with suppress(WeightFileError):
            model = pytmva.from_xgboost("model.json", missing={})
            assert np.isfinite(model.predict(X)).all()

    damage()


def test_xgboost_is_not_needed():
    trained()
    script = "import sys, pytmva; sys.modules['xgboost'] = None; pytmva.from_xgboost('model.json')"
    subprocess.run([sys.executable, "-c", script], check=True)
