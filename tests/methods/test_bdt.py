import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from pytmva import PytmvaError
from pytmva.data.sample import Sample, TrainingData
from pytmva.methods.bdt_options import BDTOptions
from pytmva.tmva.option_strings import parse_options
from tests.training import SHIFT, fit, gaussians, true_probability

X, Y = gaussians(4000)
TEST, IS_SIGNAL = gaussians(20_000, seed=1)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 1.5, len(X))
WEIGHTS /= WEIGHTS.mean()


def area(model, test=TEST):
    return roc_auc_score(IS_SIGNAL, model.predict(test))


def test_gradient_boosting_is_scikit_learns():
    x, weights = X.round(1), np.repeat(WEIGHTS[::2], 2)  # equal classes, so both start from 0
    weights /= weights.mean()
    options = "BoostType=Grad:NTrees=20:MaxDepth=3:MinNodeSize=2.5:Shrinkage=0.3:L2Regularisation=2"
    model, _ = fit("BDT", f"{options}:nCuts=-1", x, Y, weights)
    truth = HistGradientBoostingClassifier(
        learning_rate=0.3, max_iter=20, max_depth=3, min_samples_leaf=100, l2_regularization=2
    ).fit(x, Y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(x), 2 * truth.predict_proba(x)[:, 1] - 1, atol=1e-5)


def test_adaboost_is_scikit_learns():
    options = "NTrees=20:MaxDepth=2:MinNodeSize=2.5:AdaBoostBeta=0.4:nCuts=-1:SkipNormalization"
    model, _ = fit("BDT", options, X, Y, WEIGHTS)
    tree = DecisionTreeClassifier(
        random_state=0, max_depth=2, min_samples_leaf=100, min_weight_fraction_leaf=0.025
    )
    truth = AdaBoostClassifier(tree, n_estimators=20, learning_rate=0.4, random_state=0).fit(
        X, Y, WEIGHTS
    )
    np.testing.assert_allclose(model.predictor.weights, truth.estimator_weights_, rtol=1e-4)
    np.testing.assert_allclose(model.predict(X), truth.decision_function(X) / 2, atol=1e-5)


@pytest.mark.parametrize(
    ("boosting", "costs"),
    [
        ("RealAdaBoost", [1, 1, 1, 1]),
        ("AdaCost:Cbb=0.9:Ctb_ss=0.5:Cts_sb=1.2:Css=0.8", [0.9, 0.5, 1.2, 0.8]),
    ],
)
def test_boosting_on_purities_follows_its_formulas(boosting, costs):
    options = f"BoostType={boosting}:NTrees=5:MaxDepth=2:MinNodeSize=2.5:nCuts=-1"
    model, _ = fit("BDT", options, X, Y)
    weights, total, strengths = np.ones(len(X)), 0, []
    for _ in range(5):
        tree = DecisionTreeClassifier(
            random_state=0, max_depth=2, min_samples_leaf=100, min_weight_fraction_leaf=0.025
        )
        purity = tree.fit(X, Y, weights).predict_proba(X)[:, 1]
        margin = (2 * Y - 1) * (2 * purity - 1) * np.take(costs, 2 * Y + (purity > 0.5))
        edge = np.average(margin, weights=weights)
        strengths.append(0.5 * np.log((1 + edge) / (1 - edge)))
        weights *= np.exp(-strengths[-1] * margin)
        total += strengths[-1] * purity
    np.testing.assert_allclose(model.predict(X), total / sum(strengths), atol=1e-5)


def test_with_no_options_it_finds_the_true_probability():
    model, fitted = fit("BDT", "", *gaussians(30_000))
    assert np.std((model.predict(TEST) + 1) / 2 - true_probability(TEST)) < 0.03
    assert (
        fitted.options.effective().items() >= {"BoostType": "Grad", "EarlyStopping": True}.items()
    )
    assert list(np.argsort(-fitted.ranking.scores)) == [0, 1, 2]
    assert fitted.ranking.scores.sum() == pytest.approx(1)


@pytest.mark.parametrize("boosting", ["Grad:Shrinkage=0.2", "AdaBoost:MinNodeSize=0.5"])
def test_early_stopping_keeps_the_trees_that_do_best_in_validation(boosting):
    options = f"BoostType={boosting}:NTrees=2000:MaxDepth=4:EarlyStopping:Patience=50"
    model, fitted = fit("BDT", options, X, Y, validation=(TEST, IS_SIGNAL))
    trees, loss = fitted.history["trees"], fitted.history["loss"]
    assert len(model.predictor.trees) == trees[loss.argmin()] < trees[-1] - 49 < 1000
    squared_error = np.mean(((model.predict(TEST) + 1) / 2 - IS_SIGNAL) ** 2)
    expected = squared_error if "Grad" in boosting else 1 - area(model)
    assert loss.min() == pytest.approx(expected, abs=1e-5)


def test_validation_events_do_not_shape_the_trees():
    options = "BoostType=Grad:NTrees=16"
    with_them, _ = fit("BDT", f"{options}:EarlyStopping", X, Y, validation=(TEST, IS_SIGNAL))
    np.testing.assert_array_equal(with_them.predict(X), fit("BDT", options, X, Y)[0].predict(X))


def test_a_refit_is_a_plain_training_on_all_events():
    options = "BoostType=Grad:Shrinkage=0.1:MaxDepth=3"
    refitted, _ = fit("BDT", options, X, Y)
    plain, _ = fit("BDT", f"{options}:NTrees={len(refitted.predictor.trees)}", X, Y)
    np.testing.assert_array_equal(refitted.predict(X), plain.predict(X))
    assert not fit("BDT", f"{options}:ValidationFraction=0.3", X, Y)[1].options.refit


def test_the_monitor_records_the_roc_area():
    model, fitted = fit("BDT", "NTrees=40:DoBoostMonitor", X, Y)
    assert len(model.predictor.trees) == fitted.history["trees"][-1] == 40
    assert fitted.history["ROC area"][-1] == pytest.approx(roc_auc_score(Y, model.predict(X)), 1e-5)


@pytest.mark.parametrize(
    ("options", "odds"), [("", 1), ("SigToBkgFraction=3", 3), ("SkipNormalization", 0.25)]
)
def test_the_classes_are_scaled_to_their_ratio(options, odds):
    x, y = gaussians(30_000)
    options += ":BoostType=Grad:NTrees=150:MaxDepth=2:Shrinkage=0.1"
    model, _ = fit("BDT", options, x, y, np.where(y, 1, 4))
    error = (model.predict(TEST) + 1) / 2 - expit(TEST @ SHIFT + np.log(odds))
    assert np.sqrt(np.mean(error**2)) < 0.03


@pytest.mark.parametrize("options", ["BoostType=Grad:NTrees=50", "NTrees=50"])
class TestAwkwardInput:
    def test_units_and_a_common_weight_factor_change_nothing(self, options):
        units = np.float32([2.0**-30, 1, 2.0**40])
        scaled, _ = fit("BDT", options, X * units, Y, WEIGHTS * 2.0**-30)
        plain, _ = fit("BDT", options, X, Y, WEIGHTS)
        np.testing.assert_array_equal(scaled.predict(TEST * units), plain.predict(TEST))

    def test_a_marker_and_an_outlier_cost_nothing(self, options):
        x, test = X[:, :1].copy(), TEST[:, :1].copy()
        x[:400] = test[:2000] = -999
        x[-1] = 1e6
        exact = area(fit("BDT", f"{options}:nCuts=-1", x, Y)[0], test)
        assert area(fit("BDT", f"{options}:nCuts=20", x, Y)[0], test) > exact - 0.003 > 0.7

    @pytest.mark.parametrize("count", [20, 4000])
    def test_separate_classes_give_finite_and_perfect_scores(self, options, count):
        x, test = (np.float32(v + 50 * y[:, None]) for v, y in [(X, Y), (TEST, IS_SIGNAL)])
        scores = fit("BDT", options, x[:count], Y[:count])[0].predict(test)
        assert scores[IS_SIGNAL].min() > scores[~IS_SIGNAL].max()

    def test_with_nothing_to_cut_on_the_score_is_constant(self, options):
        assert np.ptp(fit("BDT", options, np.zeros_like(X), Y)[0].predict(TEST)) == 0

    def test_weights_over_twelve_decades_all_count(self, options):
        weights = np.where(X[:, 2] > 0, 1, 1e-12)
        assert area(fit("BDT", options, X, Y, weights)[0]) > 0.75


@pytest.mark.parametrize("count", [4, 10])
def test_a_handful_of_events_trains(count):
    assert np.isfinite(fit("BDT", "", X[:count], Y[:count])[0].predict(TEST)).all()


def test_too_few_events_to_validate_on_are_refused():
    with pytest.raises(PytmvaError, match="validation"):
        fit("BDT", "", X[:2], Y[:2])


def test_preselection_decides_ranges_that_hold_one_class():
    x = X.copy()
    x[:600:2, 2] += 20
    x[1:600:2, 1] -= 20
    model, _ = fit("BDT", "NTrees=20:DoPreselection:BoostType=RealAdaBoost", x, Y)
    assert [(cut.variable, cut.response) for cut in model.predictor.preselections] == [
        (1, -1),
        (2, 1),
    ]
    np.testing.assert_array_equal(model.predict(x[:600]), 2 * Y[:600] - 1)
    assert np.mean(np.abs(model.predict(x[600:])) < 1) > 0.99


def test_a_random_forest_votes_or_averages():
    purity, votes = (fit("RandomForest", f"NTrees=100:{o}", X, Y)[0] for o in ("", "UseYesNoLeaf"))
    assert np.std(purity.predict(TEST) - true_probability(TEST)) < 0.08
    np.testing.assert_allclose(
        votes.predict(TEST) * 50, np.rint(votes.predict(TEST) * 50), atol=1e-9
    )
    assert area(votes) > 0.78


@pytest.mark.parametrize("kind", ["BDT", "RandomForest"])
def test_a_large_sample_holds_out_a_few_events_that_no_tree_sees(kind):
    x, y = gaussians(20_000)
    model, fitted = fit(kind, "NTrees=5", x.round(1), y)
    assert np.count_nonzero(fitted.held_out.rows) == 1000
    weights = np.where(fitted.held_out.rows, 0, 1)
    without, _ = fit(kind, "NTrees=5:CalibrationFraction=0", x.round(1), y, weights)
    np.testing.assert_array_equal(model.predict(x), without.predict(x))
    assert fit(kind, "NTrees=5", x[:19_000], y[:19_000])[1].held_out is None


def effective(text, tmva_defaults=False):
    sample = Sample.of(X[:1000], Y[:1000])
    data = TrainingData((), ("Signal", "Background"), sample, sample[:0])
    options = parse_options(BDTOptions, text, {}, tmva_defaults)
    return options.for_task(data.task).fitted_to(data).effective()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("!H:VarTransform=N:Seed=3", {"BoostType": "Grad", "EarlyStopping": True}),
        ("MaxDepth=2", {"BoostType": "AdaBoost", "NTrees": 800, "EarlyStopping": False}),
        ("BoostType=Grad:NTrees=7", {"NTrees": 7, "EarlyStopping": False, "UseBaggedBoost": False}),
        ("BoostType=Bagging", {"UseBaggedBoost": True, "BaggedSampleFraction": 0.6}),
        ("UseBaggedBoost=False:BaggedSampleFraction=0", {"UseBaggedBoost": False}),
        ("nCuts=20:Pray", {"NegWeightTreatment": "Pray"}),
        ("NegWeightTreatment=IgnoreNegWeightsInTraining", {"IgnoreNegWeightsInTraining": True}),
        ("NTrees=  800:MinNodeSize=  2.5%", {"NTrees": 800, "MinNodeSize": 2.5}),
    ],
)
def test_options_as_people_type_them(text, expected):
    assert effective(text).items() >= expected.items()


def test_tmvas_defaults_can_be_had():
    expected = {"BoostType": "AdaBoost", "NTrees": 800, "MaxDepth": 3, "MinNodeSize": 5}
    assert effective("", tmva_defaults=True).items() >= expected.items()
    gradient = effective("BoostType=Grad", tmva_defaults=True)
    assert gradient.items() >= {"Shrinkage": 1, "NTrees": 800, "EarlyStopping": False}.items()


@pytest.mark.parametrize(
    ("text", "name"),
    [("BoostType=Grad:PruneMethod=CostComplexity", "PruneMethod"), ("UseNvars=9", "UseNvars")],
)
def test_an_option_with_nothing_to_act_on_is_reported(text, name, capsys):
    assert name not in effective(text)
    assert f"no effect: {name}" in capsys.readouterr().out


def test_bagging_with_no_events_is_refused():
    with pytest.raises(PytmvaError, match="BaggedSampleFraction must be above 0"):
        effective("UseBaggedBoost:BaggedSampleFraction=0")


def test_a_subset_of_no_variables_means_the_usual_size():
    assert fit("BDT", "NTrees=2:UseRandomisedTrees:UseNvars=0", X, Y)[1].options.n_candidates == 2
