import numpy as np
import pytest
from scipy import stats

from pytmva import Factory, Formula
from pytmva.data.variables import Variable
from pytmva.errors import OptionError, PytmvaError
from pytmva.evaluation.sculpting import sculpting
from pytmva.model import Model
from pytmva.numerics.importance import permutation_importance
from pytmva.predictors.linear import Linear
from tests.jobs import events, loader_of, trained


@pytest.fixture(scope="module")
def review():
    return trained(
        options="Silent:Transformations=I;D;G,D", split="ValidationFraction=0.2"
    ).report()


def test_importance_matches_the_closed_form_and_its_error_the_spread():
    variables = tuple(map(Variable.parse, "abc"))
    model = Model("LD", "L", variables, Linear(3, np.array([[1, 0.3, 0]]), np.zeros(1)))
    is_signal, found = np.arange(10_000) < 2000, []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        values = rng.normal(is_signal[:, None] * [1, 0.3, 1]).astype(np.float32)
        weights = rng.normal(1, 0.8, 10_000)
        found.append(permutation_importance(model.predict, values, is_signal, weights, 2000))
    losses, errors = np.transpose(found)
    # A scrambled variable adds no distance, but keeps its variance over both classes.
    intact = stats.norm.cdf(1.09 / np.sqrt(2 * 1.09))
    scrambled = stats.norm.cdf([0.09 / np.sqrt(2 * 1.34), 1 / np.sqrt(2 * 1.092)])
    misses = abs(losses.mean(axis=1) - [*(intact - scrambled), 0])
    assert (misses <= 3 * errors.mean(axis=1) / np.sqrt(len(found))).all()
    np.testing.assert_allclose(errors.mean(axis=1), losses.std(axis=1), rtol=0.2)


def test_importance_tells_what_each_method_uses(review):
    assert review.importance("BDT")["wide"].value > 0.05
    assert abs(review.importance("Fisher")["wide"].value) < 0.01
    assert next(iter(review.importance("Fisher"))) == "x"


def test_importance_scores_a_bounded_number_of_events(monkeypatch):
    signal, background = events(True, 40_000), events(False, 40_000)
    loader, factory = loader_of(signal, background, ["x", "y", "noise"]), Factory("job", "Silent")
    factory.BookMethod(loader, "LD", "L")
    factory.TrainAllMethods()
    report, predict, counts = factory.report(), Model.predict, []
    monkeypatch.setattr(Model, "predict", lambda m, x: counts.append(len(x)) or predict(m, x))
    report.importance("L")
    assert 0 < sum(counts) <= 80_000


def test_sculpting_is_seen_only_where_the_spectator_follows_the_score(review):
    mass, other = review.sculpting("Fisher").values()
    assert (mass.agreement.differs, other.agreement.differs) == (True, False)
    assert mass.correlation.value > 0.6
    assert abs(other.correlation.value) < 3 * other.correlation.error
    assert mass.after.sum().value / mass.before.sum().value == pytest.approx(0.1, abs=0.01)
    assert review.sculpting("Fisher", cut=1e9) == {}


def test_a_peak_is_seen_that_no_correlation_shows():
    mass, noise = np.random.default_rng(0).normal(size=(2, 5000))
    scores = noise - mass**2
    mass[:10] = np.nan
    found = sculpting("mass", mass, scores, np.ones(5000), 0.8, 40)
    assert abs(found.correlation.value) < 3 * found.correlation.error
    assert found.agreement.differs


def test_correlations_and_overlaps_of_the_methods(review):
    test = review.dataset.test
    rows = test.classes == 1
    columns = [test.values[rows, 0], *(m.scores.test[rows] for m in review.methods.values())]
    covariance = np.cov(columns, aweights=test.weights[rows])
    expected = covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))
    assert review.method_correlations.background["BDT", "Fisher"].value == pytest.approx(
        expected[1, 2]
    )
    assert review.input_correlations.background["x", "BDT"].value == pytest.approx(expected[0, 1])
    assert 0.6 < review.overlaps.signal["BDT", "Fisher"].value < 0.95


def test_transformations_show_the_inputs_anew(review):
    assert [inputs.name for inputs in review.transformed] == ["Deco", "Gauss_Deco"]
    assert review.inputs.correlations.signal["x", "y"].value == pytest.approx(0.5**0.5, abs=0.05)
    assert abs(review.transformed[0].correlations.signal["x", "y"].value) < 0.15


def test_a_transformation_that_cannot_be_fitted_is_refused_before_training():
    with pytest.raises(OptionError, match="names the class 'Nobody'"):
        trained(options="Silent:Transformations=D_Nobody")


def test_histograms_hold_the_weights_of_their_sample(review):
    data = review.dataset.data
    for name, sample in ("training", data.training), ("validation", data.validation):
        signal = review.score_histograms("BDT", name).signal
        scores = getattr(review.method("BDT").scores, name)[sample.classes == 0]
        weights = sample.weights[sample.classes == 0].astype(float)
        expected, _ = np.histogram(scores, signal.axes[0].edges, weights=weights)
        np.testing.assert_allclose(signal.values(), expected, atol=1e-9)
    joint = review.inputs.scatter("x", "y").signal
    np.testing.assert_allclose(
        joint.project(0).values(), review.inputs.histograms["x"].signal.values()
    )


def test_a_cut_can_be_chosen_on_validation_events(review):
    chosen = review.selections("BDT", 50, 200, "validation").best()
    (tested,) = review.selections("BDT", 50, 200).beyond([chosen.cut])
    assert 0 < abs(tested.signal.value - chosen.signal.value) < 4 * chosen.signal.error


def test_what_does_not_exist_is_refused(review):
    with pytest.raises(PytmvaError, match="Did you mean 'Fisher'"):
        review.importance("Fischer")
    with pytest.raises(PytmvaError, match="no 'train' sample; there are training"):
        review.selections("BDT", sample="train")
    with pytest.raises(PytmvaError, match="Did you mean 'wide'"):
        review.inputs.scatter("x", "wid")


@pytest.mark.parametrize("correlations", [True, False])
def test_the_log_has_the_figures(capsys, correlations):
    factory = trained(options=f"Correlations={correlations}:SignalYield=20")
    factory.EvaluateAllMethods()
    report, printed = factory.report(), " ".join(capsys.readouterr().out.split())
    printed = printed.replace("+-", "±")
    best = report.selections("BDT", 20, 1000).best()
    assert f"BDT {best.cut} {best.signal} {best.background}" in printed
    assert f"wide {report.importance('BDT')['wide']:.4f}" in printed
    assert f"x, y {report.inputs.correlations.signal['x', 'y']:.3f}" in printed
    assert f"mass, by BDT {report.sculpting('BDT')['mass'].correlation:.3f}" in printed
    assert ("Overlaps of the methods, for signal" in printed) == correlations

    formula = printed.partition("would gain from ")[2].split()[0].rstrip(".")
    assert list(report.inputs.width_only) == ["wide"]
    folded = Formula(formula).evaluate({"wide": np.array([1.0, 3, 5])})
    np.testing.assert_allclose(folded, [2, 0, 2], atol=0.1)
