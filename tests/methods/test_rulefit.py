"""RuleFit, against a plain gradient-directed path and samples whose rules are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pytmva.errors import OptionError
from pytmva.methods.rulefit import terms as terms_module
from pytmva.methods.rulefit.options import RuleFitOptions
from pytmva.methods.rulefit.path import Quadratic, follow
from pytmva.methods.rulefit.terms import Events, Terms
from tests.training import SHIFT, fit, gaussians

X, Y = gaussians(2000)


def rules_of(options):
    return fit("RuleFit", f"nTrees=10:{options}", X, Y)[0].predictor


@pytest.mark.parametrize("threshold", [0, 0.6, 1])
def test_the_path_is_that_of_a_gradient_taken_afresh_at_every_step(threshold):
    events = Events(X, np.where(Y, 1.0, -1.0), np.full(len(X), 1 / len(X)))
    terms = Terms.of(events, RuleFitOptions(n_trees=3, least_share=0.1, most_share=0.4))
    *_, (taken, found) = follow(terms, events, Quadratic.of(terms, events), threshold, 0.01, 500)

    table = np.hstack([table for _, table in terms.tables(X)]).astype(np.float64)
    plain = np.zeros(len(table))
    for _ in range(taken):
        sums = plain @ table
        gradient = 2 * table @ (events.weights * (events.labels - sums) * (abs(sums) < 1))
        moves = np.r_[True, abs(gradient[1:]) >= threshold * abs(gradient[1:]).max()]
        plain += 0.01 * gradient * moves
    assert taken == 500
    assert (plain @ table).std() > 0.3
    assert (found @ table - plain @ table).std() < 0.01


def test_a_box_of_signal_is_the_leading_rule():
    x = np.random.default_rng(0).integers(0, 5, (3000, 3)).astype(np.float32)
    model, fitted = fit("RuleFit", "GDTau=1", x, y := (x[:, 0] > 2) & (x[:, 2] < 2))
    assert fitted.tables["Leading terms"][0]["Term"] == "x0 > 2.5 && x2 < 1.5"
    assert model.predict(x[y]).min() > 0.9
    assert model.predict(x[~y]).max() < -0.7
    assert fitted.ranking.scores[1] < 0.05


def test_linear_terms_alone_find_the_true_direction_and_are_flat_in_the_tails():
    x, y = gaussians(20_000)
    rules = fit("RuleFit", "Model=ModLinear:LinQuantile=0.01", x, y)[0].predictor
    assert not len(rules.coefficients)
    np.testing.assert_allclose(rules.slopes / rules.slopes[0], SHIFT, atol=0.06)
    np.testing.assert_allclose(rules.ranges, np.quantile(x, [0.01, 0.99], axis=0).T, atol=0.06)


def test_options_shape_the_rules():
    def count(options):
        return len(rules_of(f"GDTau=0:{options}").coefficients)

    every = count("MinImp=0")
    assert count("MinImp=0.3") < every / 2
    assert count("MinImp=0:RuleMinDist=2") < every
    assert count("MinImp=0:fEventsMin=0.3:fEventsMax=0.9") < every / 2
    assert count("MinImp=0:ForestType=Random") != every
    assert np.count_nonzero(rules_of("GDTau=1:GDNSteps=3").slopes) <= 3
    assert len(rules_of("GDTau=1:GDNSteps=3").coefficients) <= 6  # two halves pull alike
    assert not rules_of("Model=ModRule").slopes.any()
    assert rules_of("fEventsMin=0.2:fEventsMax=0.4").holding(X).mean(axis=1).min() > 0.17


def test_only_a_validation_sample_of_the_users_spares_all_training_events():
    assert fit("RuleFit", "nTrees=5:GDValidEveFrac=0.4", X, Y)[1].held_out.rows.sum() == 800
    assert fit("RuleFit", "nTrees=5", X, Y, validation=gaussians(500, 1))[1].held_out is None
    refitted, half = (fit("RuleFit", f"nTrees=5:{o}", X, Y)[1] for o in ("", "GDPathEveFrac=0.5"))
    assert refitted.predictor is not refitted.held_out.predictor
    assert half.predictor is half.held_out.predictor
    assert half.history["loss"][0] != refitted.history["loss"][0]


def test_a_step_that_is_far_too_large_does_not_diverge():
    model, _ = fit("RuleFit", "nTrees=10:GDStep=100:GDTau=0", X, Y)
    assert np.mean((model.predict(X) > 0) == Y) > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("Model=ModRule:nTrees=0", "nTrees cannot be 0"),
        ("fEventsMin=0.5:fEventsMax=0.2", "cannot be above"),
        ("nTrees=100000", "more than 100 rules"),
    ],
)
def test_impossible_options_are_refused(options, message, monkeypatch):
    monkeypatch.setattr(terms_module, "MOST_RULES", 100)
    with pytest.raises(OptionError, match=message):
        fit("RuleFit", options, X, Y)


@pytest.fixture(scope="module")
def rules():
    return rules_of("GDTau=0")


@given(seed=st.integers(0, 1000), count=st.integers(1, 1200))
def test_scores_are_the_sum_that_is_documented(rules, seed, count):
    places = np.r_[rules.intervals.ravel(), np.nextafter(rules.intervals.ravel(), np.float32(9))]
    x = np.random.default_rng(seed).choice(places, (count, 3))
    passed = (x[:, rules.variables] >= rules.intervals[:, 0]) & (
        x[:, rules.variables] <= rules.intervals[:, 1]
    )
    holds = np.logical_and.reduceat(passed, rules.starts[:-1], axis=1)
    expected = rules.offset + holds @ rules.coefficients + x.clip(*rules.ranges.T) @ rules.slopes
    rules.score(x, out := np.empty((count, 1)))
    np.testing.assert_allclose(out[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("variables", lambda a: a + 1),
        ("variables", lambda a: a - 1),
        ("starts", lambda a: a * 2),
        ("starts", lambda a: np.r_[0, a[-1] + 1, a[2:]]),
        ("intervals", lambda a: a * np.nan),
        ("slopes", lambda a: a[1:]),
    ],
)
def test_damaged_rules_never_reach_a_kernel(rules, name, change):
    with pytest.raises(ValueError, match=r"rule|cut|shape"):
        replace(rules, **{name: change(getattr(rules, name))})


def test_a_path_whose_loss_stays_level_ends_early_unless_a_rise_is_asked_for():
    usual, asked = (
        fit("RuleFit", f"Model=ModLinear:GDTau=0:{text}", X, Y)[1].history
        for text in ("", "GDErrScale=1.1")
    )
    assert usual["steps"][-1] < asked["steps"][-1] == 10_000
    assert usual["loss"].min() == asked["loss"].min()
