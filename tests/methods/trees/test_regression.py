import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

import pytmva
from pytmva import PytmvaError
from pytmva.methods.bdt_options import BDTOptions
from pytmva.tmva.option_strings import parse_options
from tests.training import trained_for

pytestmark = pytest.mark.filterwarnings("ignore:.*(have negative weights|has few events)")

RANDOM = np.random.default_rng(0)
X, TEST = np.float32(RANDOM.uniform(-1, 1, (2, 3000, 3)))
NOISE, WEIGHTS = RANDOM.normal(size=len(X)), RANDOM.uniform(0.5, 1.5, len(X))
WEIGHTS /= WEIGHTS.mean()
GRAD = "BoostType=Grad:NTrees=60:RegressionLossFunctionBDTG="
BOOKINGS = [
    ("BDT", GRAD + "LeastSquares"),
    ("BDT", GRAD + "Huber:UseBaggedBoost"),
    ("BDT", GRAD + "AbsoluteDeviation"),
    ("BDT", "NTrees=12"),
    ("BDT", "NTrees=12:BoostType=Bagging"),
    ("RandomForest", "NTrees=12"),
    ("DT", ""),
]


def truth(x):
    return 2 * x[:, 0] + x[:, 1] ** 2


Y = np.float32(truth(X) + 0.3 * NOISE)


def train(kind, options, y=Y, weights=None, x=X):
    return trained_for("Regression", kind, options, x, y, weights)


def predicted(*arguments, **keywords):
    return train(*arguments, **keywords).model.predict(TEST)


def error(outputs):
    return np.sqrt(np.mean((outputs - truth(TEST)) ** 2))


def test_least_squares_is_scikit_learns():
    x = X.round(1)
    options = "NTrees=20:MaxDepth=3:MinNodeSize=2:Shrinkage=0.3:L2Regularisation=2:nCuts=-1"
    model = train("BDT", f"BoostType=Grad:LeastSquares:{options}", Y, WEIGHTS, x).model
    theirs = HistGradientBoostingRegressor(
        learning_rate=0.3, max_iter=20, max_depth=3, min_samples_leaf=60, l2_regularization=2
    ).fit(x, Y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(model.predict(x), theirs.predict(x), atol=1e-5)


@pytest.mark.parametrize(
    ("ours", "loss"),
    [("Huber:HuberQuantile=0.6", "huber"), ("AbsoluteDeviation", "absolute_error")],
)
def test_the_robust_losses_are_scikit_learns(ours, loss):
    x, y, weights = X[:1000], Y[:1000], WEIGHTS[:1000].copy()
    # The two libraries give a residual of exactly 0 different signs, so let that event be light.
    order = y.argsort()
    weights[order[500]] = 1e-4
    weights[order[:500]] *= weights[order[501:]].sum() / weights[order[:500]].sum()
    options = "NTrees=8:MaxDepth=2:MinNodeSize=5:Shrinkage=0.3:L2Regularisation=0:nCuts=-1"
    model = train("BDT", f"BoostType=Grad:{ours}:{options}", y, weights, x).model
    theirs = GradientBoostingRegressor(
        loss=loss, alpha=0.6, learning_rate=0.3, n_estimators=8, max_depth=2, min_samples_leaf=50
    ).fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(x), theirs.predict(x), atol=1e-5)


def their_tree(depth):
    return DecisionTreeRegressor(
        max_depth=depth, min_samples_leaf=60, min_weight_fraction_leaf=0.02, random_state=0
    )


def test_a_single_tree_is_scikit_learns():
    model = train("DT", "MaxDepth=5:MinNodeSize=2:nCuts=-1", Y, WEIGHTS).model
    theirs = their_tree(5).fit(X, Y, WEIGHTS)
    np.testing.assert_allclose(model.predict(X), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "loss"),
    [("Linear", abs), ("Quadratic", np.square), ("Exponential", lambda x: 1 - np.exp(-x))],
)
def test_adaboost_r2_follows_its_formulas(name, loss):
    options = f"NTrees=4:MaxDepth=3:MinNodeSize=2:nCuts=-1:AdaBoostR2Loss={name}"
    weights, strengths = WEIGHTS.copy(), []
    for _ in range(4):
        misses = abs(their_tree(3).fit(X, Y, weights).predict(X) - Y)
        misses /= misses.max()
        mean = np.average(loss(misses), weights=weights)
        strengths.append(np.log((1 - mean) / mean))
        weights *= (mean / (1 - mean)) ** (1 - misses)
    forest = train("BDT", options, Y, WEIGHTS).model.predictor
    np.testing.assert_allclose(forest.weights, strengths, rtol=1e-4)


def test_adaboost_r2_starts_again_when_its_trees_are_too_weak():
    options = "NTrees=60:MaxDepth=1:AdaBoostR2Loss=Linear"
    strengths = train("BDT", options, X[:, 0] + 1).model.predictor.weights
    assert len(strengths) == 60
    assert strengths.min() > 0
    assert np.count_nonzero(strengths == strengths[0]) > 1


@pytest.mark.parametrize(("loss", "centre"), [("LeastSquares", 1), ("AbsoluteDeviation", 0.693)])
def test_the_loss_decides_between_mean_and_median(loss, centre):
    skewed = truth(X) + np.random.default_rng(1).exponential(size=len(X))
    shift = np.mean(predicted("BDT", GRAD + loss, skewed) - truth(TEST))
    assert shift == pytest.approx(centre, abs=0.06)


def test_with_no_options_it_stops_at_the_least_validation_loss():
    result = train("BDT", "")
    assert error(result.model.predict(TEST)) < 0.07
    assert result.model.options["RegressionLossFunctionBDTG"] == "LeastSquares"
    assert list(np.argsort(-result.fit.ranking.scores)) == [0, 1, 2]
    (rows, forest), history = result.fit.held_out, result.fit.history
    assert len(forest.trees) == history["trees"][history["loss"].argmin()] < history["trees"][-1]
    forest.score(X[rows], outputs := np.empty((rows.sum(), 1)))
    assert history["loss"].min() == pytest.approx(np.mean((outputs[:, 0] - Y[rows]) ** 2), 1e-5)


@pytest.mark.parametrize(
    ("kind", "options"),
    [*BOOKINGS, ("BDT", "Patience=20"), ("BDT", "NTrees=100:MaxDepth=4:Patience=1:!Refit")],
)
def test_each_target_gets_the_model_that_it_would_get_alone(kind, options):
    targets = Y, 1e-6 * (5 + NOISE + X[:, 2])
    both = train(kind, options, np.column_stack(targets))
    for outputs, target, unit in zip(both.model.predict(TEST).T, targets, (1, 1e-6), strict=True):
        np.testing.assert_allclose(outputs, predicted(kind, options, target), atol=2e-6 * unit)
    if "Patience" in options:
        assert list(both.fit.history) == ["trees", "loss of t0", "loss of t1"]


@pytest.mark.parametrize(("kind", "options"), BOOKINGS)
class TestAwkwardInput:
    @pytest.mark.parametrize("unit", [2.0**-80, 2.0**80])
    def test_units_and_a_common_weight_factor_change_nothing(self, kind, options, unit):
        scaled = predicted(kind, options, Y * unit, WEIGHTS * 2.0**-30)
        np.testing.assert_array_equal(scaled / unit, predicted(kind, options, Y, WEIGHTS))

    def test_a_large_offset_costs_nothing(self, kind, options):
        shifted = predicted(kind, options, Y + 1e5) - 1e5
        assert error(shifted) < 1.1 * error(predicted(kind, options)) < 0.25

    def test_threads_change_nothing(self, kind, options):
        x, y, outputs = (
            np.float32(np.random.default_rng(1).normal(size=(6000, 6))),
            np.tile(Y, 2),
            [],
        )
        for threads in 1, 2:
            pytmva.set_threads(threads)
            outputs.append(train(kind, options, y, x=x).model.predict(x))
        np.testing.assert_array_equal(*outputs)

    def test_negative_weights_cancel_their_events(self, kind, options):
        x, y = np.concatenate([X, X[:1000], X[:1000]]), np.r_[Y, Y[:1000] + 1, Y[:1000] + 1]
        weights = np.repeat([1, 1, -1], [3000, 1000, 1000])
        bias = np.mean(predicted(kind, options, y, weights, x) - truth(TEST))
        assert abs(bias) < 0.08  # without the negative events, it would be 0.25

    def test_an_event_of_no_weight_changes_nothing(self, kind, options):
        weights = np.r_[0, WEIGHTS[1:]]
        wild = predicted(kind, options, np.r_[1e25, Y[1:]], weights)
        np.testing.assert_array_equal(wild, predicted(kind, options, Y, weights))

    def test_a_constant_target_is_returned(self, kind, options):
        with pytest.warns(pytmva.PytmvaWarning, match="t1"):
            outputs = predicted(kind, options, np.c_[Y, np.full(len(X), 7.5)])
        np.testing.assert_allclose(outputs[:, 1], 7.5, rtol=1e-6)

    def test_a_target_that_is_mostly_zero_is_learnt(self, kind, options):
        outputs = predicted(kind, options, 3.0 * (X[:, 0] > 0.9))
        assert np.mean(abs(outputs - 3 * (TEST[:, 0] > 0.9))) < 0.03

    def test_three_events_are_enough(self, kind, options):
        outputs = predicted(kind, options, [1, 2, 4], x=X[:3, :1].repeat(3, axis=1) ** [1, 2, 3])
        assert 0 < outputs.min() <= outputs.max() < 5


@pytest.mark.parametrize(("kind", "options"), [*BOOKINGS[1:3], *BOOKINGS[4:]])
def test_a_huge_outlier_spoils_only_its_neighbourhood(kind, options):
    plain, spoilt = (
        np.median(abs(predicted(kind, options, y) - truth(TEST))) for y in (Y, np.r_[1e12, Y[1:]])
    )
    assert spoilt < 1.3 * plain


def test_a_forest_keeps_the_small_values_of_a_steep_target():
    ratios = predicted("RandomForest", "NTrees=12", np.exp(8 * X[:, 0])) / np.exp(8 * TEST[:, 0])
    assert np.median(abs(np.log(ratios[TEST[:, 0] < -0.5]))) < 0.1


def test_pruning_chooses_its_strength_on_held_out_events():
    grown = train("DT", "MinNodeSize=0.05").model
    pruned = train("DT", "MinNodeSize=0.05:PruneMethod=CostComplexity").model
    assert len(pruned.predictor.trees.cut) < len(grown.predictor.trees.cut) / 5
    assert error(pruned.predict(TEST)) < 0.75 * error(grown.predict(TEST))


def test_negative_weights_can_be_paired_with_events_of_a_like_target():
    x, y = np.concatenate([X, X[:1000], X[:1000]]), np.r_[Y, Y[:1000] + 9, Y[:1000] + 9]
    weights = np.repeat([1, 1.01, -1], [3000, 1000, 1000])
    outputs = predicted("BDT", f"{GRAD}LeastSquares:PairNegWeightsGlobal", y, weights, x)
    assert abs(np.mean(outputs - truth(TEST))) < 0.15


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {"BoostType": "AdaBoostR2", "MaxDepth": 50, "MinNodeSize": 0.2, "NTrees": 800}),
        ("MaxDepth=3", {"MaxDepth": 3, "SeparationType": "RegressionVariance"}),
        ("BoostType=Grad", {"RegressionLossFunctionBDTG": "Huber", "HuberQuantile": 0.7}),
    ],
)
def test_tmvas_defaults_can_be_had(text, expected):
    options = parse_options(BDTOptions, text, tmva_defaults=True).for_task("Regression")
    assert options.effective().items() >= expected.items()


@pytest.mark.parametrize(
    ("task", "text", "name"),
    [
        ("Regression", "UseFisherCuts", "UseFisherCuts"),
        ("Regression", "SeparationType=CrossEntropy", "SeparationType"),
        ("Regression", "AdaBoostBeta=0.2", "AdaBoostBeta"),
        ("Regression", f"{GRAD}LeastSquares:HuberQuantile=0.5", "HuberQuantile"),
        ("Classification", f"{GRAD}Huber", "RegressionLossFunctionBDTG"),
        ("Multiclass", "Shrinkage=0.1:SigToBkgFraction=2", "SigToBkgFraction"),
    ],
)
def test_an_option_that_the_task_has_no_use_for_is_reported(task, text, name, capsys):
    parse_options(BDTOptions, text).for_task(task)
    assert capsys.readouterr().out.split("no effect:")[1].split() == [f"{name}."]


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ("BoostType=AdaCost", Y, "AdaCost does not do Regression"),
        ("PruneMethod=ExpectedError", Y, "Use PruneMethod=CostComplexity"),
        ("", Y * 1e33, "'t0' reaches a size"),
    ],
)
def test_what_cannot_be_done_is_refused(options, y, message):
    with pytest.raises(PytmvaError, match=message):
        train("BDT", options, y)
