"""Regression and multiclass trees, beside real TMVA."""

import numpy as np
import pytest

from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.methods.trees import tutorials
from tests.tmva.xml.real_tmva import real_scores
from tests.training import trained_for

X = np.float32(np.random.default_rng(0).normal(size=(600, 3)))
TARGET, CLASSES = 50 + X[:, 0] * X[:, 1] + X[:, 2], (X * [1, 2, 3]).argmax(axis=1)


def test_the_tutorials_bookings_do_at_least_as_well(run_root, reference):
    results = list(tutorials.compared())
    assert len(results) == 6
    assert [(work, ours, theirs) for work, ours, theirs in results if ours > theirs] == []


def test_real_tmva_gives_the_same_outputs(run_root):
    bookings = [
        ("Regression", "BDT", "Patience=10:NTrees=90:BoostType=Grad:LeastSquares", TARGET),
        ("Regression", "BDT", "BoostType=Grad:NTrees=30:VarTransform=D", TARGET),
        ("Regression", "BDT", "NTrees=30", TARGET),
        ("Regression", "BDT", "NTrees=3:PruneMethod=CostComplexity:PruneStrength=30", TARGET),
        ("Regression", "BDT", "NTrees=10:BoostType=Bagging", TARGET),
        ("Regression", "RandomForest", "NTrees=10", TARGET),
        ("Regression", "DT", "", TARGET),
        ("Multiclass", "BDT", "NTrees=30:SkipNormalization", CLASSES),
    ]
    models = [trained_for(task, kind, text, X, y).model for task, kind, text, y in bookings]
    paths = [f"{index}.xml" for index in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        write_xml(model, path)
    for model, theirs in zip(models, real_scores(run_root, paths, [X] * len(paths)), strict=True):
        np.testing.assert_allclose(theirs, model.predict(X), 1e-6, 1e-6, err_msg=str(model.options))


@pytest.mark.parametrize(
    ("task", "kind", "truth"),
    [
        ("Regression", "BDT", np.c_[TARGET, X[:, 0] ** 2]),
        ("Regression", "RandomForest", np.c_[TARGET, X[:, 0] ** 2]),
        ("Multiclass", "RandomForest", CLASSES),
    ],
)
def test_what_tmva_cannot_hold_is_not_written(task, kind, truth):
    with pytest.raises(NotExactError, match=f"no {task.lower()} with"):
        write_xml(trained_for(task, kind, "NTrees=3", X, truth).model, "model.xml")
