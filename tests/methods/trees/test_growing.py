"""Single trees, against exhaustive searches and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier

import pytmva
from pytmva.methods.trees.grower import Grower
from pytmva.predictors.trees import LEAF
from tests.forests import leaf_of
from tests.training import fit, gaussians

INDICES = {
    "GiniIndex": lambda s, b: s * b / (s + b) ** 2,
    "RegressionVariance": lambda s, b: s / (s + b) - (s / (s + b)) ** 2,
    "CrossEntropy": lambda s, b: entropy([s, b]),
    "GiniIndexWithLaplace": lambda s, b: (s + 1) * (b + 1) / (s + b + 2) ** 2 if s and b else 0,
    "MisClassificationError": lambda s, b: min(s, b) / (s + b),
    "SDivSqrtSPlusB": lambda s, b: s / np.sqrt(s + b),
}


@pytest.mark.parametrize("separation", INDICES)
@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_the_cut_is_the_best_of_an_exhaustive_search(separation, seed):
    x, y = gaussians(60, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 1.5, 60)
    weights /= weights.mean()

    def remaining(right):
        sides = [(weights[side & y].sum(), weights[side & ~y].sum()) for side in (right, ~right)]
        return sum((s + b) * INDICES[separation](s, b) for s, b in sides)

    options = f"MaxDepth=1:MinNodeSize=0.1:SkipNormalization:SeparationType={separation}"
    trees = fit("DT", options, x, y, weights)[0].predictor.trees
    best = min(remaining(column >= cut) for column in x.T for cut in np.sort(column)[1:])
    assert remaining(x[:, trees.variable[0]] >= trees.cut[0]) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "rounding"),
    [("nCuts=1", 1), ("nCuts=2000", 2), ("nCuts=15000", None), ("nCuts=-1", None)],
)
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_deep_weighted_tree_is_scikit_learns(options, rounding, criterion):
    x, y = gaussians(3000)
    x = x if rounding is None else x.round(rounding)  # few enough values for a bin each
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(x))
    separation = {"gini": "GiniIndex", "entropy": "CrossEntropy"}[criterion]
    options += f":MaxDepth=6:MinNodeSize=1:SkipNormalization:SeparationType={separation}"
    truth = DecisionTreeClassifier(
        criterion=criterion,
        random_state=0,
        max_depth=6,
        min_samples_leaf=30,
        min_weight_fraction_leaf=0.01,
    ).fit(x, y, sample_weight=weights)
    model, _ = fit("DT", options, x, y, weights)
    np.testing.assert_allclose(model.predict(x), truth.predict_proba(x)[:, 1], atol=1e-6)


def test_leaves_vote_by_the_purity_limit():
    x, y = gaussians(2000)
    purity = fit("DT", "", x, y)[0].predict(x)
    votes = fit("DT", "UseYesNoLeaf:NodePurityLimit=0.7", x, y)[0].predict(x)
    np.testing.assert_array_equal(votes, np.where(purity > np.float32(0.7), 1, -1))


@pytest.mark.parametrize("kind", ["DT", "BDT"])
def test_no_leaf_is_too_small_or_too_deep(kind):
    x, y = gaussians(1000)
    options = "MaxDepth=4:MinNodeSize=4%" + ":BoostType=Grad:NTrees=3" * (kind == "BDT")
    trees = fit(kind, options, x, y)[0].predictor.trees
    assert trees.depths.max() == 4
    for tree in range(len(trees)):
        assert np.unique_counts([leaf_of(trees, tree, event) for event in x]).counts.min() >= 40


BOOKINGS = [
    ("BDT", "BoostType=Grad:NTrees=8:MaxDepth=5"),
    ("BDT", "BoostType=Grad:NTrees=3:MaxDepth=10:MinNodeSize=0.02:UseBaggedBoost"),
    ("BDT", "NTrees=8:UseBaggedBoost:UseRandomisedTrees:UsePoissonNvars"),
    ("BDT", "NTrees=3:nCuts=-1:BoostType=RealAdaBoost"),
    ("RandomForest", "NTrees=7"),
    ("DT", ""),
]


def same_trees(first, second):
    return all(
        np.array_equal(getattr(first.predictor.trees, name), getattr(second.predictor.trees, name))
        for name in ("variable", "cut", "left", "value")
    )


@pytest.mark.parametrize(("kind", "options"), BOOKINGS)
@pytest.mark.parametrize("copies", [1, 7])  # few variables divide the rows, many the variables
def test_any_number_of_threads_grows_the_same_trees(kind, options, copies):
    parts = [gaussians(40_000 // copies + 1, seed) for seed in range(copies)]
    x, y = np.hstack([x for x, _ in parts]), parts[0][1]
    weights = np.random.default_rng(0).lognormal(size=len(x))
    models = []
    for threads in 1, 2, 5:
        pytmva.set_threads(threads)
        models.append(fit(kind, options, x, y, weights)[0])
    assert same_trees(models[0], models[1])
    assert same_trees(models[0], models[2])


@pytest.mark.parametrize(("kind", "options"), [b for b in BOOKINGS if "nCuts" not in b[1]])
def test_dense_and_sparse_histograms_grow_the_same_trees(kind, options, monkeypatch):
    x, y = gaussians(3000)
    models = []
    for least_dense in 0, 10**9:
        monkeypatch.setattr(Grower, "_least_dense", lambda *_, least=least_dense: least)
        models.append(fit(kind, options, x, y)[0])
    assert same_trees(*models)


def test_the_seed_decides_the_resamples():
    x, y = gaussians(500)
    models = [fit("RandomForest", f"NTrees=3:Seed={seed}", x, y)[0] for seed in (1, 1, 2)]
    assert same_trees(models[0], models[1])
    assert not same_trees(models[0], models[2])


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ("UseNvars=1", 1 / 3),
        ("UseNvars=2", 2 / 3),
        ("UseNvars=3", 1),
        ("UseNvars=2:UsePoissonNvars", (3 / np.e**2 + 2 * 2 / np.e**2 + 3 * (1 - 5 / np.e**2)) / 3),
    ],
)
def test_a_node_sees_the_best_variable_as_often_as_chance_has_it(options, share):
    x, y = gaussians(4000)
    trees = fit("RandomForest", f"NTrees=1000:MaxDepth=1:{options}", x, y)[0].predictor.trees
    assert np.mean(trees.variable[trees.starts[:-1]] == 0) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("fraction", [0.1, 1, 3])
def test_a_resample_draws_each_event_a_poisson_number_of_times(fraction):
    _, y = gaussians(1000)
    options = f"NTrees=2000:BaggedSampleFraction={fraction}"
    trees = fit("RandomForest", options, np.zeros((1000, 1)), y)[0].predictor.trees
    assert (trees.variable == LEAF).all()
    assert trees.value.std() == pytest.approx(0.5 / np.sqrt(1000 * fraction), rel=0.06)


@pytest.mark.parametrize(("candidates", "is_bolder"), [(2, True), (3, False)])
def test_a_large_random_forest_takes_more_of_the_best_cuts(candidates, is_bolder):
    def spread(events):
        """Return how far the cuts lie from a faint step at 0."""
        x = np.tile(np.linspace(-1, 1, 20_000, dtype=np.float32)[:events, None], 4)
        y = (np.arange(events) % 2 == 0) | ((x[:, 0] > 0) & (np.arange(events) % 20 == 1))
        options = f"NTrees=100:MaxDepth=1:UseNvars={candidates}:CalibrationFraction=0"
        trees = fit("RandomForest", options, x, y)[0].predictor.trees
        return np.abs(trees.cut[trees.starts[:-1]]).mean()

    assert (spread(20_000) < 0.75 * spread(19_999)) == is_bolder


def test_a_fisher_cut_follows_a_slanted_boundary():
    rng = np.random.default_rng(0)
    common, y = rng.normal(size=(4000, 1)) * 10, np.arange(4000) % 2 == 0
    x = np.float32(np.c_[common + rng.normal(size=(4000, 2)), rng.normal(size=4000)])
    x[y, 0] += 8
    x *= np.float32([1e-6, 1e3, 1])

    def accuracy(options):
        model, fitted = fit("DT", f"MaxDepth=1:{options}", x, y)
        return np.mean((model.predict(x) > 0.5) == y), model.predictor.trees.planes, fitted.ranking

    assert accuracy("")[0] < 0.7
    assert accuracy("UseFisherCuts:MinLinCorrForFisher=0.999")[0] < 0.7
    right, (plane,), ranking = accuracy("UseFisherCuts")
    assert right > 0.99
    assert plane[2] == 0
    assert plane[0] * 1e-6 / (plane[1] * 1e3) == pytest.approx(-1, abs=0.03)
    assert ranking.scores == pytest.approx([0.5, 0.5, 0], abs=0.03)


def test_exclusive_variables_are_not_cut_on_alone():
    x, y = gaussians(2000)
    x[:, 1] += 4 * x[:, 0]
    options = "NTrees=30:MaxDepth=1:UseFisherCuts"
    assert 1 in fit("BDT", options, x, y)[0].predictor.trees.variable
    used = fit("BDT", f"{options}:UseExclusiveVars", x, y)[0].predictor.trees.variable
    assert not np.isin(used, [0, 1]).any()


@pytest.mark.parametrize("unit", [2.0**-100, 2.0**100])
def test_the_ranking_of_fisher_cuts_does_not_depend_on_units(unit):
    x, y = gaussians(1000)
    options = "NTrees=5:UseFisherCuts:MinLinCorrForFisher=0"
    plain, scaled = (fit("BDT", options, each, y)[1] for each in (x, x * np.float32(unit)))
    assert len(plain.predictor.trees.planes)
    assert scaled.ranking.scores == pytest.approx(plain.ranking.scores)
