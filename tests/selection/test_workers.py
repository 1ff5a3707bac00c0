"""Methods, folds and trials on threads, spawned processes and a Dask cluster."""

import os

import numpy as np
import pytest

from pytmva import CrossValidation, Factory, PytmvaError, PytmvaWarning, tune
from pytmva._executors import rounds
from tests.choosing import SPLIT, loader_for, tree
from tests.clusters import Traveller, die_once, process_pool

SMALL = "BoostType=Grad:NTrees=10:UseBaggedBoost"


def with_marker(columns):
    return columns | {"x": np.where(columns["w"] < 0.7, -999, columns["x"])}


def test_booked_methods_bring_home_their_models_warnings_and_failures(executor):
    found = []
    for each in None, executor:
        loader, factory = loader_for(test_seed=1, change=with_marker), Factory("job", "Silent")
        factory.BookMethod(loader, "Likelihood", "Broken", "NSmooth[5]=1")
        methods = [factory.BookMethod(loader, "BDT", "BDT", SMALL)]
        methods += [factory.BookMethod(loader, "Fisher", "Fisher")]
        with (
            pytest.warns(PytmvaWarning, match="-999 in 'x'.*harm Fisher"),
            pytest.raises(PytmvaError, match=r"failed for Broken: .* does not exist"),
        ):
            factory.TrainAllMethods(executor=each)
        assert any("harm Fisher" in text for text in factory.report().warnings)
        found.append([np.r_[m.scores.test, m.model.probability(tree(0))] for m in methods])
    assert np.array_equal(*found)


def test_folds_equal_the_serial_ones_and_warn_once(executor):
    found = []
    for each in None, executor:
        loader = loader_for(change=with_marker)
        cv = CrossValidation("job", loader, "Silent:!Report:NumFolds=3", SplitExpr=SPLIT)
        results = [cv.BookMethod("BDT", "BDT", SMALL), cv.BookMethod("Fisher", "Fisher")]
        with pytest.warns(PytmvaWarning, match="harm Fisher") as caught:
            cv.Evaluate(executor=each)
        assert len(caught) == 1
        found.append([np.r_[r.scores, r.model.probability(tree(0))] for r in results])
    assert np.array_equal(*found)


def test_trials_equal_the_serial_ones(executor):
    found = []
    for each in None, executor:
        space = {"MaxDepth": (1, 5), "Shrinkage": (0.01, 1), "VarTransform": ["None", "G_x", "G_z"]}
        with pytest.warns(PytmvaWarning, match="trials of BDT failed"):
            tuning = tune(loader_for(), "BDT", space, SMALL, trials=14, folds=2, executor=each)
        found.append([(trial.options, trial.merit, trial.failure) for trial in tuning.trials])
    assert found[0] == found[1]


def test_a_broken_pool_ends_a_tuning_and_blames_no_trial():
    pool = process_pool(initializer=os._exit, initargs=(1,))
    with pool, pytest.raises(PytmvaError, match="executor has broken down"):
        tune(loader_for(), "BDT", {"MaxDepth": (1, 5)}, SMALL, executor=pool)


def test_what_rounds_share_reaches_a_worker_once(executor, tmp_path):
    (path := tmp_path / "arrivals").touch()
    served = []
    with rounds(die_once, Traveller(tmp_path), executor, 4) as run:
        for _ in range(10):
            run([False] * 4, lambda index, outcome: served.append(outcome.result()))
    assert len(served) == 40
    assert len(path.read_text().split()) <= 4  # a quick worker may take both first items


def test_worker_count_trains_folds_on_threads_with_the_same_result():
    found = []
    for workers in 1, 3:
        cv = CrossValidation("job", loader_for(), "Silent:!Report", NumWorkerProcs=workers)
        result = cv.BookMethod("BDT", "BDT", SMALL)
        cv.Evaluate()
        found.append(result.scores)
    assert np.array_equal(*found)
