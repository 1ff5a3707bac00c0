from array import array
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytmva
from pytmva import DataLoader, Factory, PytmvaWarning, Reader, Types
from pytmva.errors import OptionError
from pytmva.methods.bnn_options import BNNOptions
from pytmva.tmva.option_strings import parse_options
from tests.training import fit, gaussians, true_probability

SHORT = "HiddenLayers=6:ChainLength=240:"
X, Y = gaussians(600)
FRESH = gaussians(500, seed=1)[0]
may_not_converge = pytest.mark.filterwarnings("ignore:The BNN has not converged")
may_diverge = pytest.mark.filterwarnings("ignore:.*trajectories diverged")


def weights_of(model):
    return [member.layers[0].weights.tolist() for member in model.predictor.members]


def test_the_spread_measures_the_distance_to_the_truth_and_shrinks_with_the_sample():
    small = [fit("BNN", SHORT, *gaussians(200, seed))[0] for seed in range(6)]
    errors = np.array([model.predict(FRESH) - true_probability(FRESH) for model in small])
    spreads = np.array([model.predict_spread(FRESH) for model in small])
    assert np.mean(abs(errors) < spreads) == pytest.approx(0.68, abs=0.15)
    large, _ = fit("BNN", SHORT, *gaussians(3200))
    assert 2.5 < spreads.mean() / large.predict_spread(FRESH).mean() < 5


def test_it_learns_a_curved_boundary_and_ranks_a_useless_variable_last():
    y = X[:, 0] * X[:, 2] + np.random.default_rng(0).normal(0, 0.3, len(X)) > 0
    model, fitted = fit("BNN", "HiddenLayers=8:ChainLength=400:LeapfrogSteps=60", X, y)
    assert np.mean((model.predict(FRESH) > 0.5) == (FRESH[:, 0] * FRESH[:, 2] > 0)) > 0.9
    scores = fitted.ranking.scores
    assert scores[1] < min(scores[0], scores[2]) / 2


@may_diverge
@pytest.mark.parametrize("target", [0.75, 0.95])
def test_the_step_size_is_adapted_to_the_acceptance_that_is_asked_for(target):
    _, fitted = fit("BNN", f"HiddenLayers=:ChainLength=900:TargetAcceptance={target}", X, Y)
    assert fitted.history["acceptance"][-1] == pytest.approx(
        target, abs=max(0.04, 0.3 * (1 - target))
    )
    assert fitted.history["iteration"][-1] == 900


@may_not_converge
def test_divergences_are_counted_and_leave_finite_weights():
    with pytest.warns(PytmvaWarning, match="trajectories diverged.*TargetAcceptance"):
        model, fitted = fit("BNN", SHORT + "TargetAcceptance=0.05", X, Y)
    assert fitted.history["divergences"][-1] > 100
    assert np.isfinite(model.predict(FRESH)).all()


@may_not_converge
@pytest.mark.parametrize("sampler", ["", "BatchSize=64:LeapfrogSteps=8"])
def test_the_seed_fixes_the_model_for_any_number_of_threads(sampler):
    models = []
    for threads, seed in (1, 5), (3, 5), (1, 6):
        pytmva.set_threads(threads)
        options = f"HiddenLayers=4:ChainLength=30:NChains=2:RandomSeed={seed}:{sampler}"
        models.append(weights_of(fit("BNN", options, X, Y)[0]))
    assert models[0] == models[1] != models[2]


@may_not_converge
def test_the_last_of_the_thinned_networks_are_kept():
    chain = "HiddenLayers=2:NChains=2:ChainLength=30:BurnIn=10:"
    everything = weights_of(fit("BNN", chain, X, Y)[0])
    kept = weights_of(fit("BNN", chain + "Thinning=4:NNetworks=5", X, Y)[0])
    assert len(everything) == 40
    assert kept == [everything[i] for i in (11, 15, 19, 35, 39)]


def test_units_a_common_weight_factor_and_a_constant_variable_do_not_matter():
    plain, _ = fit("BNN", SHORT, X, Y)

    def awkward(x):
        return np.column_stack([x * [1e-9, 1, 1e6] + [0, 100, 0], np.full(len(x), 3)])

    model, fitted = fit("BNN", SHORT, awkward(X), Y, np.full(len(X), 1e-9))
    assert abs(model.predict(awkward(FRESH)) - plain.predict(FRESH)).mean() < 0.012
    assert model.predict_spread(awkward(FRESH)).mean() == pytest.approx(
        plain.predict_spread(FRESH).mean(), rel=0.15
    )
    assert fitted.ranking.scores[3] == 0


@may_not_converge
@may_diverge
def test_negative_weights_subtract_what_was_added():
    x, y = gaussians(1500)
    added, removed = gaussians(1000, seed=2)[0].reshape(2, 500, 3) * [1, 1, 0.5] + [1.5, 0, 0]
    weights = np.repeat([1, 1, -1], [1500, 500, 500])
    x, y = np.vstack([x, added, removed]), np.r_[y, np.zeros(1000, bool)]
    model, _ = fit("BNN", "HiddenLayers=12:ChainLength=150:NChains=2", x, y, weights)
    assert abs(model.predict(FRESH) - true_probability(FRESH)).mean() < 0.05


@pytest.mark.parametrize(("balance", "odds"), [(True, 1), (False, 1 / 4)])
def test_a_rare_class_is_balanced_unless_that_is_turned_off(balance, odds):
    x, y = gaussians(2400)
    rows = ~y | (np.arange(len(y)) % 8 == 0)
    model, _ = fit("BNN", f"{SHORT}BalanceClasses={balance}", x[rows], y[rows])
    assert model.predict([[0, 0, 0]])[0] == pytest.approx(odds / (1 + odds), abs=0.05)


@may_not_converge
@may_diverge
def test_classes_that_one_cut_separates_get_finite_scores():
    model, _ = fit("BNN", SHORT, X, X[:, 0] > 0)
    clear = FRESH[abs(FRESH[:, 0]) > 0.1]
    assert np.array_equal(model.predict(clear).round(), clear[:, 0] > 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("ChainLength=100:BurnIn=98", "must exceed BurnIn=98"),
        ("ChainLength=100:Thinning=20:NNetworks=13", "13 networks cannot be kept.* give 12"),
        ("ChainLength=100:Thinning=200", "give 0"),
        ("ChainLength=1e9", "limit of 500,000"),
        ("NNetworks=1", "at least 2"),
        ("NeuronType=step", "cannot be 'step'"),
        ("HiddenLayers=2N", "HiddenLayers has '2N'"),
    ],
)
def test_options_that_cannot_work_are_refused_at_booking(options, message):
    with pytest.raises(OptionError, match=message):
        parse_options(BNNOptions, options)


def test_networks_that_are_too_large_are_refused_before_sampling():
    with pytest.raises(OptionError, match="the limit is 50,000,000"):
        fit("BNN", "HiddenLayers=8000,8000", X, Y)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "chains": st.integers(1, 9),
            "burn_in": st.integers(0, 3000),
            "thinning": st.integers(1, 50),
            "networks": st.integers(2, 500),
        },
    ),
    st.integers(2, 10**7),
)
def test_a_chain_of_no_given_length_has_room_for_its_networks(given_options, events):
    chosen = BNNOptions.from_given(given_options).sized(events, events, "Classification")
    assert {name: getattr(chosen, name) for name in given_options} == given_options
    assert chosen.chains * ((chosen.length - chosen.burn_in) // chosen.thinning) >= chosen.networks
    assert chosen.sized(events, events, "Classification") == chosen


def test_from_the_factory_to_the_error_in_the_reader(capsys):
    loader = DataLoader("dataset")
    loader.SetInputVariables(list("abc"))
    for name, rows in ("Signal", Y), ("Background", ~Y):
        loader.AddTree(dict(zip("abc", X[rows].T, strict=True)), name)
    factory = Factory("job", "!Color")
    booked = factory.BookMethod(loader, Types.kBNN, "BNN", SHORT + "NNetworks=20")
    factory.TrainAllMethods()
    assert f"R-hat {booked.history['R-hat'][-1]:.3f}" in capsys.readouterr().out
    assert not Path(booked.GetWeightFileName()).exists()

    reader, buffers = Reader(), [array("f", [x]) for x in FRESH[0]]
    for name, buffer in zip("abc", buffers, strict=True):
        reader.AddVariable(name, buffer)
    reader.BookMVA("BNN", booked.GetWeightFileName())
    members = booked.model.predict_members(FRESH)
    assert members.shape == (len(FRESH), 20)
    assert reader.EvaluateMVA("BNN") == pytest.approx(members[0].mean())
    assert reader.GetMVAError() == pytest.approx(members[0].std())
