"""Perceptron, MLP and DL, through their options."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import pytmva
from benchmarks.common import against_baselines, array_loader, setup_loader, train
from pytmva._threads import serial_blas
from pytmva.errors import OptionError, PytmvaError, PytmvaWarning
from pytmva.methods.networks.problem import Events
from pytmva.methods.registry import METHODS
from pytmva.tmva.option_strings import format_options, parse_options
from tests import training

SMALL = "HiddenLayers=8:NCycles=40"
LAYOUT = "Layout=TANH|12,LINEAR"
BOOKINGS = [
    ("MLP", "NCycles=30"),
    ("MLP", f"{SMALL}:TrainingMethod=BP"),
    ("MLP", f"{SMALL}:BPMode=batch:BatchSize=20:LearningRate=0.3:EstimatorType=MSE"),
    ("MLP", f"{SMALL}:TrainingMethod=BFGS:UseRegulator"),
    ("DL", "Layout=RELU|16,BNORM,RELU|8,LINEAR:TrainingStrategy=MaxEpochs=40"),
]
every_booking = pytest.mark.parametrize(("kind", "text"), BOOKINGS)


def events(count=4000, seed=0):
    """Signal is narrower in the first variable and shifted in the second; the third is noise."""
    random = np.random.default_rng(seed)
    is_signal = np.arange(count) % 2 == 0
    x = random.normal(size=(count, 3))
    x[is_signal] = x[is_signal] * [0.5, 1, 1] + [0, 1, 0]
    return x, is_signal


def truth(x):
    return expit(np.log(2) - 1.5 * x[:, 0] ** 2 + x[:, 1] - 0.5)


TEST = events(seed=1)[0]


def fit(*arguments, **keywords):
    with serial_blas():
        return training.fit(*arguments, **keywords)[1]


def scores(result, x=TEST):
    out = np.empty((len(x), 1))
    result.predictor.score(np.ascontiguousarray(x, np.float32), out)
    return out[:, 0]


def error(result):
    return np.sqrt(np.mean(np.square(scores(result) - truth(TEST))))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *BOOKINGS,
        *(("MLP", f"{SMALL}:NeuronType={name}") for name in ("ReLU", "radial", "SiLU")),
        ("MLP", f"{SMALL}:UseRegulator:EstimatorType=MSE"),
        ("TMlpANN", "HiddenLayers=8:LearningMethod=RibierePolak:NCycles=80"),
        ("CFMlpANN", SMALL),
        ("DL", LAYOUT),
        ("DNN", f"{LAYOUT}:TrainingStrategy=Momentum=0.9,MaxEpochs=40,Multithreading=True"),
        *(
            ("DL", f"{LAYOUT}:TrainingStrategy=Optimizer={name},MaxEpochs=100")
            for name in ("RMSPROP", "ADAGRAD", "ADADELTA")
        ),
        *(
            ("DL", f"{LAYOUT}:WeightInitialization={name}:TrainingStrategy=MaxEpochs=80")
            for name in ("XAVIERUNIFORM", "GAUSS", "UNIFORM")
        ),
    ],
)
def test_output_approaches_the_true_signal_probability(kind, text):
    assert error(fit(kind, text, *events())) < 0.06


def test_bfgs_without_hidden_nodes_is_logistic_regression():
    x, is_signal = events()
    weights = np.random.default_rng(0).exponential(size=len(x)) * (1 + is_signal)
    text = "HiddenLayers=:TrainingMethod=BFGS:ValidationFraction=0:!BalanceClasses"
    expected = LogisticRegression(C=1e12, tol=1e-9).fit(x, is_signal, weights).predict_proba(TEST)
    ours = scores(fit("MLP", text, x, is_signal, weights))
    np.testing.assert_allclose(ours, expected[:, 1], atol=1e-3)


@every_booking
def test_signed_weights_cancel(kind, text):
    """A false peak of signal comes twice, with opposite weights."""
    x, is_signal = events()
    peak = np.random.default_rng(2).normal([1.5, -1, 0], 0.7, (1000, 3))
    weights = np.concatenate([np.ones(4500), -np.ones(500)])
    assert (
        error(fit(kind, text, np.vstack([x, peak]), np.append(is_signal, [True] * 1000), weights))
        < 0.1
    )


def test_balancing_gives_the_probability_for_equal_classes():
    x, is_signal = events(12_000)
    kept = ~is_signal | (np.arange(len(x)) < 1200)
    balanced, plain = (
        fit("MLP", SMALL + o, x[kept], is_signal[kept]) for o in ("", ":!BalanceClasses")
    )
    assert error(balanced) < 0.07
    assert scores(plain, x[kept]).mean() == pytest.approx(600 / 6600, abs=0.01)


@pytest.mark.parametrize(("kind", "text"), [*BOOKINGS, ("Perceptron", "")])
def test_units_a_common_weight_and_a_constant_variable_do_not_matter(kind, text):
    x, is_signal = events(1000)
    x[:, 2], units = 7, np.array([2.0**-40, 2.0**50, 1])
    plain = fit(kind, text, x, is_signal)
    scaled = fit(kind, text, x * units, is_signal, np.full(1000, 2.0**-30))
    np.testing.assert_array_equal(scores(scaled, TEST * units), scores(plain, TEST * [1, 1, -5]))
    assert plain.ranking.scores[2] == 0


@pytest.mark.parametrize(("kind", "text"), [*BOOKINGS, ("Perceptron", "")])
def test_separable_classes_get_finite_scores_that_separate_them(kind, text):
    x, is_signal = events(1000)
    x[:, 1] += 8 * is_signal
    assert roc_auc_score(is_signal, scores(fit(kind, text, x, is_signal), x)) == 1


@pytest.mark.parametrize(("kind", "text"), [*BOOKINGS, ("Perceptron", "")])
@pytest.mark.parametrize("count", [2, 5])
def test_tiny_samples_train(kind, text, count):
    assert np.isfinite(scores(fit(kind, text, *events(count)))).all()


@pytest.mark.parametrize("text", ["Dropout=0.2:BatchSize=1000", "TrainingMethod=BFGS"])
def test_the_seed_alone_fixes_the_model(text):
    results = []
    for threads, seed in (1, 5), (3, 5), (1, 6):
        pytmva.set_threads(threads)
        booking = f"HiddenLayers=64,64:NCycles=3:{text}:RandomSeed={seed}"
        results.append(scores(fit("MLP", booking, *events())))
    np.testing.assert_array_equal(results[0], results[1])
    assert not np.array_equal(results[0], results[2])


@pytest.mark.parametrize("tmva", [False, True])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *BOOKINGS,
        ("MLP", f"{SMALL}:RandomSeed=0"),
        ("TMlpANN", SMALL),
        ("DL", "TrainingStrategy=MaxEpochs=9:OutputScale=0"),
        ("DNN", f"{LAYOUT}:TrainingStrategy=MaxEpochs=9"),
    ],
)
def test_the_effective_options_train_the_same_model(kind, text, tmva):
    first = fit(kind, text, *events(300), tmva_defaults=tmva)
    again = fit(kind, format_options(first.options), *events(300))
    np.testing.assert_array_equal(scores(again), scores(first))


def test_the_best_epoch_is_kept_and_convergence_stops_training():
    text, validation = "HiddenLayers=30:TrainingMethod=BFGS:NCycles=150", events(500, seed=3)
    full = fit("MLP", text, *events(200), validation=validation)
    losses, p = full.history["validation loss"], scores(full, validation[0])
    assert losses[-1] > 2 * losses.min()
    assert -np.log(np.where(validation[1], p, 1 - p)).mean() == pytest.approx(losses.min(), 1e-4)
    stopped = fit("MLP", f"{text}:ConvergenceTests=20", *events(200), validation=validation)
    assert stopped.history["epoch"][-1] == losses.argmin() + 1 + 20


@pytest.mark.parametrize("kind", ["MLP", "DL"])
def test_a_small_sample_of_noise_gives_no_confident_output(kind):
    x, unseen = np.random.default_rng(0).normal(size=(2, 400, 20))
    assert scores(fit(kind, "", x, np.arange(400) % 2 == 0), unseen).std() < 0.1


@pytest.mark.parametrize("kind", ["MLP", "DL"])
def test_a_small_sample_trains_briefly_among_idle_variables_and_long_on_a_hard_truth(kind):
    x = np.random.default_rng(0).normal(size=(1000, 23))
    simple = x[:, 0] + np.random.default_rng(1).logistic(size=1000) > 0
    hard = np.sin(3 * x[:, 0]) * x[:, 1] > 0
    fits = fit(kind, "", x, simple), fit(kind, "", x[:, :2], hard)
    assert [each.history["epoch"][-1] for each in fits] == [30, 100]


def test_the_output_is_scaled_about_the_odds_of_the_classes():
    (x, is_signal), text = events(400), f"{SMALL}:!BalanceClasses"
    bare, halved = (
        logit(scores(fit("MLP", f"{text}:OutputScale={s}", x, is_signal, 1 + is_signal)))
        for s in (1, 0.5)
    )
    np.testing.assert_allclose(halved, (bare + np.log(2)) / 2, atol=1e-4)


def test_restarts_keep_the_least_validation_loss():
    text = "HiddenLayers=2:NCycles=5:Restarts="
    least = [min(fit("MLP", f"{text}{n}", *events()).history["validation loss"]) for n in (0, 8)]
    assert least[1] < least[0]


def test_refit_uses_the_held_out_events():
    x, is_signal = events(1000)
    refitted = fit("MLP", SMALL, x, is_signal)
    assert refitted.history["validation loss"].argmin() == 39
    whole = fit("MLP", f"{SMALL}:ValidationFraction=0", x, is_signal)
    np.testing.assert_array_equal(scores(refitted), scores(whole))


@pytest.mark.parametrize("estimator", ["CE", "MSE"])
def test_the_regulator_prevents_overtraining(estimator):
    text = f"HiddenLayers=20:TrainingMethod=BFGS:ValidationFraction=0:EstimatorType={estimator}"
    free, regulated = (fit("MLP", text + o, *events(600)) for o in ("", ":UseRegulator"))
    assert error(regulated) < error(free) / 2


def test_the_variable_that_is_noise_ranks_last():
    ranking = fit("MLP", "NCycles=60", *events()).ranking.scores
    assert ranking[2] < ranking[:2].min() / 3


def test_phases_follow_each_other_and_stop_as_tmva_counts():
    phases = "MaxEpochs=6,TestRepetitions=3|LearningRate=1e-30,ConvergenceSteps=4,TestRepetitions=2"
    history = fit("DL", f"{LAYOUT}:TrainingStrategy={phases}", *events()).history
    assert history["epoch"].tolist() == [3, 6, 8, 10, 12]
    assert history["validation loss"][-1] == history["validation loss"][1]


@pytest.mark.parametrize("kind", ["L1", "L2", "DECOUPLED"])
def test_weight_decay_shrinks_the_weights(kind):
    text = f"{LAYOUT}:ValidationSize=0:TrainingStrategy=MaxEpochs=30,Regularization={kind}"
    free, held = (fit("DL", f"{text},WeightDecay={d}", *events()).ranking.scores for d in (0, 10))
    assert held.sum() < free.sum() / 10


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("MLP", f"{SMALL}:NeuronType=ReLU:EstimatorType=MSE:LearningRate=1000"),
        ("MLP", f"{SMALL}:TrainingMethod=Adam:LearningRate=1e5"),
        ("DNN", "Layout=RELU|9,BNORM,LINEAR:TrainingStrategy=LearningRate=1e6,MaxEpochs=30"),
    ],
)
def test_a_diverging_training_recovers(kind, text):
    with pytest.warns(PytmvaWarning, match="diverged at LearningRate"):
        assert error(fit(kind, text, *events())) < 0.15


def test_a_training_that_cannot_recover_says_so():
    with pytest.raises(PytmvaError, match=r"diverges.*Lower the LearningRate"):
        fit("MLP", f"{SMALL}:LearningRate=1e300", *events(100))


def test_a_sample_below_the_baum_haussler_rule_is_reported(capsys):
    for count in 1000, 1200:
        x = np.random.default_rng(0).normal(size=(count, 10))
        loader, factory = array_loader((x, np.arange(count) % 2 == 0)), pytmva.Factory("job", "")
        factory.BookMethod(loader, "MLP", "MLP", "HiddenLayers=N:NCycles=1:ValidationFraction=0")
        factory.TrainAllMethods()
        said = "a 10-10-1 network needs about 1,100 events" in capsys.readouterr().out
        assert said == (count == 1000)


@pytest.mark.parametrize(
    ("kind", "text", "widths"),
    [
        ("MLP", "HiddenLayers=N+5, n,N-1,7", [8, 3, 2, 7, 1]),
        ("MLP", "", [3, 2, 1]),
        ("DL", "", [206, 1]),
        ("DL", "Layout=DENSE|N*3/2|RELU,BNORM|-1|0.01,tanh|2*n,5,LINEAR", [4, 6, 5, 1]),
    ],
)
def test_layers_in_tmvas_syntax_and_by_its_defaults(kind, text, widths):
    short = "NCycles=1" if kind == "MLP" else "TrainingStrategy=MaxEpochs=1"
    network = fit(kind, f"{text}:{short}", *events(100), tmva_defaults=True).predictor
    assert [layer.n_nodes for layer in network.layers] == widths


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("MLP", "NeuronType=step", "Perceptron"),
        ("MLP", "TrainingMethod=GA", "Adam, BP, BFGS"),
        ("MLP", "NeuronInputType=sqsum", "takes sum"),
        ("MLP", "HiddenLayers=2*N", r"has '2\*N'"),
        ("MLP", "OutputScale=0.5:EstimatorType=MSE", "OutputScale needs"),
        ("MLP", "HiddenLayers=N-3", "gives 0 nodes"),
        ("MLP", "HiddenLayers=8000,8000", "limit is 50,000,000"),
        ("MLP", "HiddenLayers=200,200:UseRegulator", "with UseRegulator"),
        ("MLP", "HiddenLayers=" + "2," * 101, "101 layers"),
        ("DL", "Layout=CONV|10|3|3|1|1|1|1|RELU,LINEAR", "convolutional layer CONV"),
        ("DL", "Layout=LSTM|10|30|10|0|1,LINEAR", "recurrent layer LSTM"),
        ("DL", "Layout=DENSE|8|REUL,LINEAR", "Did you mean 'RELU'"),
        ("DL", "Layout=RELU|8|LINEAR", "',' separates"),
        ("DL", "Layout=RELU|(N+,LINEAR", "cannot be read"),
        ("DL", "Layout=RELU|8", "ends with 8 nodes"),
        ("DL", "Layout=BNORM|-1|0,LINEAR", "epsilon above 0"),
        ("DL", "Layout=", "no layer"),
        ("DL", "Layout=BNORM,LINEAR:TrainingStrategy=BatchSize=1", "at least 2"),
        ("DL", "TrainingStrategy=LearnRate=1", "Did you mean 'LearningRate'"),
        ("DL", "TrainingStrategy=DropConfig=0+1", "DropConfig cannot"),
        ("DL", "TrainingStrategy=BatchSize", "needs a value"),
        ("DL", "ValidationSize=nan", "cannot be 'nan'"),
        ("DL", "ValidationSize=100", "leaves none of 100"),
    ],
)
def test_bad_options_are_refused_by_cause(kind, text, message):
    with pytest.raises(OptionError, match=message):
        fit(kind, text, *events(100))


def test_options_that_the_others_make_idle_are_named(capsys):
    parse_options(METHODS["MLP"].options, "TrainingMethod=BFGS:LearningRate=0.1:BatchSize=5")
    parse_options(METHODS["DL"].options, "TrainingStrategy=Momentum=0.9,WeightDecay=1")
    printed = capsys.readouterr().out
    assert "no effect: LearningRate, BatchSize." in printed
    assert "no effect: Momentum, WeightDecay." in printed


def test_the_perceptron_stops_at_a_separating_plane():
    x = events(500)[0]
    side = x @ [1, -2, 0.5] - 0.7
    x, is_signal = x[abs(side) > 0.1], side[abs(side) > 0.1] > 0
    result = fit("Perceptron", "Output=Step", x, is_signal)
    np.testing.assert_array_equal(scores(result, x), is_signal)
    assert len(result.history["epoch"]) < 100


def test_the_perceptron_finds_the_best_plane_where_none_separates():
    random = np.random.default_rng(0)
    is_signal = np.arange(6000) % 3 == 0
    x = random.normal(size=(6000, 3)) + np.outer(is_signal, [1, -1, 0])
    weights = random.choice([1, -0.3], 6000, p=[0.9, 0.1])
    plane = fit("Perceptron", "", x, is_signal, weights).predictor.layers[0].weights[0]
    np.testing.assert_allclose(plane / plane[0], [1, -1, 0, -1], atol=0.15)


@given(st.lists(st.floats(-50, 1000, width=32), min_size=1, max_size=40), st.integers(1, 200))
def test_events_are_drawn_as_often_as_their_weights_say(weights, count):
    weights = np.array([*weights, 1.0])
    sample = Events(np.zeros((len(weights), 1), np.float32), weights > 0, weights)
    rows = sample.draw(count, np.random.default_rng(count))
    times = np.bincount(rows, minlength=len(weights))
    assert len(rows) == count
    assert (abs(times - count * abs(weights) / abs(weights).sum()) < 1).all()


def test_tutorial_bookings_are_as_good_as_tmvas(reference):
    rows = list(against_baselines(["MLP", "MLPBFGS", "MLPBNN", "CFMlpANN", "TMlpANN", "DNN_CPU"]))
    assert len(rows) == 9
    assert [row for row in rows if not row.met] == []


def test_no_options_on_higgs(reference):
    assert train(setup_loader("higgs7"), "MLP").GetROCIntegral() >= 0.765
