"""KDE, Mixture, KNN and PDERS as classifiers."""

import msgspec
import numba
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import pytmva
from pytmva import weights as weight_files
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import OptionError, PytmvaWarning
from pytmva.methods import mixture
from pytmva.methods.registry import METHODS
from pytmva.model import Model
from pytmva.tmva.option_strings import format_options, parse_options
from pytmva.transforms.fitting import fit_chain

every_method = pytest.mark.parametrize("kind", ["KDE", "Mixture", "KNN", "PDERS"])
RAW = "VarTransform=None:"


def train(kind, values, is_signal, weights=None, options="", validation=None):
    """Return the model and the fit."""
    variables = tuple(Variable.parse(f"x{i}") for i in range(values.shape[1]))
    parsed = parse_options(METHODS[kind].options, options)

    def data(values):
        sample = Sample.of(values, ~is_signal, weights)
        held = sample[:0] if validation is None else validation
        return TrainingData(variables, ("Signal", "Background"), sample, held)

    chain = fit_chain(parsed.transformations, data(values))
    fit = METHODS[kind].fit(data(chain.apply(values) if chain else values), parsed)
    return Model(kind, kind, variables, fit.predictor, transforms=chain), fit


def events(count=1200, seed=0):
    """The first variable differs in its mean, the second in its width, and the third not at all."""
    rng = np.random.default_rng(seed)
    is_signal = np.arange(count) < count // 2
    values = rng.normal(is_signal[:, None] * [1.5, 0, 0], 1 + is_signal[:, None] * [0, 1, 0])
    return values.astype(np.float32), is_signal


def area(model, change=lambda values: values):
    values, is_signal = events(3000, seed=1)
    return roc_auc_score(is_signal, model.predict(change(values)))


@pytest.fixture(scope="module")
def best_area():
    values, is_signal = events(3000, seed=1)
    logs = stats.norm.logpdf(values, [1.5, 0, 0], [1, 2, 1]) - stats.norm.logpdf(values)
    return roc_auc_score(is_signal, logs.sum(axis=1))


@every_method
def test_no_options_come_near_the_best_and_rank_the_variables(kind, best_area):
    model, fit = train(kind, *events())
    assert area(model) > best_area - 0.015
    assert list(fit.ranking.by_label(model.variables)) == ["x0", "x1", "x2"]
    again, _ = train(kind, *events(), options=format_options(fit.options))
    assert area(again) == area(model)


@pytest.mark.parametrize(
    ("kind", "exact"), [("KDE", "Bandwidth=PlugIn:Tolerance=1e-3"), ("PDERS", "MergeWithin=0")]
)
def test_a_large_sample_is_merged_and_scores_as_all_its_events_do(kind, exact):
    values, is_signal = events(60_000)
    values, weights = values[:, :2].copy(), np.random.default_rng(0).uniform(-0.2, 2, 60_000)
    quick = "Bandwidth=PlugIn" * (kind == "KDE")
    (merged, fit), (whole, _) = (
        train(kind, values, is_signal, weights, RAW + options) for options in (quick, exact)
    )
    stored = [m.predictor.signal if kind == "KDE" else m.predictor for m in (merged, whole)]
    assert len(stored[0].points) < len(stored[1].points) / 3
    assert stored[0].weights.sum() == pytest.approx(stored[1].weights.sum(), rel=1e-5)
    scores = merged.predict(values[::100])
    assert abs(scores - whole.predict(values[::100])).mean() < 0.002
    again, _ = train(kind, values, is_signal, weights, format_options(fit.options))
    np.testing.assert_array_equal(again.predict(values[::100]), scores)


@numba.njit
def score_all(model, rows):
    return np.array([model.evaluate(row) for row in rows])


@every_method
def test_files_threads_and_compiled_loops_give_the_same_finite_scores(kind):
    values, is_signal = events()
    pytmva.set_threads(1)
    model, _ = train(kind, values, is_signal, options=RAW)
    values = np.vstack([values, np.float32([[1e30, 0, 0], [np.inf, -np.inf, 0], [0, np.nan, 0]])])
    scores = model.predict(values)
    assert ((scores[:-1] >= 0) & (scores[:-1] <= 1)).all()
    assert np.isnan(scores[-1])
    np.testing.assert_array_equal(score_all(model.for_numba(), values), scores)
    weight_files.save(model, "model.npz")
    np.testing.assert_array_equal(pytmva.load("model.npz").predict(values), scores)
    pytmva.set_threads(3)
    np.testing.assert_array_equal(train(kind, *events(), options=RAW)[0].predict(values), scores)


@every_method
@pytest.mark.parametrize("options", ["", RAW])
def test_units_and_a_constant_variable_change_nothing(kind, options):
    values, is_signal = events()
    plain = area(train(kind, values, is_signal, options=options)[0])
    for change, margin in [
        (lambda values: values * np.float32([2**-30, 1, 2**20]), 1e-4),
        (lambda values: np.insert(values, 1, 7, axis=1), 0.004),
    ]:
        model, _ = train(kind, change(values), is_signal, options=options)
        assert area(model, change) == pytest.approx(plain, abs=margin)


@every_method
def test_an_outlier_and_a_repeated_variable_do_little_harm(kind, best_area):
    values, is_signal = events()
    values[0, 0] = 1e6
    with pytest.warns(PytmvaWarning, match="linearly dependent"):
        model, _ = train(kind, values[:, [0, 1, 2, 2]], is_signal)
    assert area(model, lambda values: values[:, [0, 1, 2, 2]]) > best_area - 0.02


@every_method
def test_signed_weights_cancel(kind, best_area):
    values, is_signal = events(2000)
    fakes = events(1600, seed=2)[0][:800]  # signal, added to the background and taken away again
    weights = np.concatenate([np.ones(2400), -np.ones(400)])
    model, _ = train(kind, np.vstack([values, fakes]), np.arange(2800) < 1000, weights)
    assert area(model) > best_area - 0.03
    assert np.median(model.predict(values[is_signal & (values[:, 0] > 2)])) > 0.8


@every_method
def test_whole_numbers_give_the_signal_share_of_each_cell(kind):
    rng = np.random.default_rng(0)
    is_signal = np.arange(4000) < 2000
    values = rng.random((4000, 2)) < np.where(is_signal[:, None], [0.7, 0.6], [0.3, 0.4])
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    shares = [is_signal[(values == cell).all(axis=1)].mean() for cell in cells]
    np.testing.assert_allclose(train(kind, values, is_signal)[0].predict(cells), shares, atol=0.05)


@every_method
@pytest.mark.parametrize(("signal", "background"), [(1, 1), (3, 3), (4, 2000)])
def test_tiny_classes_that_one_cut_separates(kind, signal, background):
    is_signal = np.arange(signal + background) < signal
    values = np.random.default_rng(0).random((len(is_signal), 1)) + 5 * is_signal[:, None]
    model, _ = train(kind, values, is_signal, np.where(is_signal, background / signal, 1))
    assert roc_auc_score(is_signal, model.predict(values)) == 1


def test_a_validation_sample_decides():
    values, is_signal = events()
    same = Sample.of(values, ~is_signal)  # on its own events, the fewest neighbours do best
    assert train("KNN", values, is_signal, None, RAW, same)[1].options.k < 5
    assert train("KNN", values, is_signal, None, RAW)[1].options.k > 30


@pytest.mark.parametrize("k", [1, 20, 1200])
def test_knn_matches_scikit_learn(k):
    (values, is_signal), (points, _) = events(), events(300, seed=1)
    model, _ = train("KNN", values, is_signal, options=f"nkNN={k}:ScaleFrac=0")
    theirs = KNeighborsClassifier(k).fit(values, is_signal).predict_proba(points)[:, 1]
    np.testing.assert_allclose(model.predict(points), theirs, atol=1e-12)


def test_equally_near_neighbours_share_the_places_that_are_left():
    values = np.array([0, 1, 1, -1, -1, 5.0])[:, None]
    model, _ = train("KNN", values, np.arange(6) < 2, options="nkNN=3:ScaleFrac=0")
    assert model.predict([[0]]) == pytest.approx((1 + 2 / 4) / 3)


def test_kde_is_the_ratio_of_direct_sums():
    (values, is_signal), points = events(), events(100, seed=1)[0] / 2
    weights = np.random.default_rng(0).uniform(0.5, 2, 1200) * (1 + is_signal)
    model, _ = train("KDE", values, is_signal, weights, RAW + "Bandwidth=0.3,0.5,2")
    widths = model.predictor.signal.bandwidths
    np.testing.assert_allclose(widths / values.std(axis=0), [0.3, 0.5, 2], 0.2)
    kernels = stats.norm.pdf(points[:, None], values, widths).prod(axis=2)
    s, b = (
        kernels[:, rows] @ weights[rows] / weights[rows].sum() for rows in (is_signal, ~is_signal)
    )
    np.testing.assert_allclose(model.predict(points), s / (s + b), 2e-3)


def test_kde_options_for_sparse_regions_edges_and_circles():
    rng = np.random.default_rng(0)
    is_signal = np.arange(2000) < 1000
    values = np.where(is_signal, rng.vonmises(2.6, 8, 2000), rng.uniform(-np.pi, np.pi, 2000))[
        :, None
    ]

    def ends(options):
        model, _ = train("KDE", values, is_signal, options="Bandwidth=0.2:" + options)
        return model.predict([[-np.pi], [np.pi]])

    assert np.ptp(ends("Periodic=x0")) < 0.01
    assert np.ptp(ends(RAW + "Periodic=x0")) < 0.01
    assert np.ptp(ends(RAW)) > 0.2
    reflected = train("KDE", values, is_signal, options=RAW + "Reflect")[0].predictor.signal
    np.testing.assert_array_equal(reflected.limits[:, 0], np.float32([values.min(), values.max()]))
    adaptive = train("KDE", *events(), options=RAW + "Adaptive")[0].predictor.background
    assert np.corrcoef(adaptive.factors, np.linalg.norm(adaptive.points, axis=1))[0, 1] > 0.5
    with pytest.warns(PytmvaWarning, match="too wide"):
        train("KDE", values, is_signal, options="Periodic=x0:Bandwidth=9")


def test_the_trim_kernel_of_pders_is_a_tricube():
    values, options = np.array([[0.5], [-0.25], [9.0]]), "Unscaled:Trim:DeltaFrac=2"
    model, _ = train("PDERS", values, np.arange(3) < 1, options=options)
    signal, background = (1 - 0.5**3) ** 3, (1 - 0.25**3) ** 3 / 2
    assert model.predict([[0], [20]]) == pytest.approx([signal / (signal + background), 0.5])


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("KDE", "Bandwidth=wide", "CV, PlugIn"),
        ("KDE", "Bandwidth=1,2", "2 numbers, for 3"),
        ("KDE", "Periodic=x9", "x9"),
        ("KDE", "Periodic=x0:VarTransform=G", "circle"),
        ("KNN", "nkNN=101", "100 training events"),
        ("KNN", "UseLDA", "UseLDA"),
        ("PDERS", "NEventsMin=101", "100 training events"),
        ("PDERS", "NEventsMin=9:NEventsMax=8", "above"),
    ],
)
def test_bad_options_are_named(kind, options, message):
    with pytest.raises(OptionError, match=message):
        train(kind, *events(100), options=options)


@every_method
def test_an_array_of_the_wrong_shape_is_refused(kind):
    predictor = train(kind, *events(100))[0].predictor
    for part in predictor, getattr(predictor, "signal", predictor):
        fields = msgspec.structs.asdict(part)
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                with pytest.raises(ValueError, match="of shape"):
                    type(part)(**{**fields, name: value[1:]})


def test_a_large_sample_starts_from_the_mixtures_that_separate_best(monkeypatch):
    """Two components cannot cover four corners, and only one way to pair them tells the classes."""
    rng = np.random.default_rng(0)
    is_signal = np.arange(2000) < 1000
    values = np.float32(rng.choice([-1, 1], (2000, 2)) + rng.normal(0, 0.1, (2000, 2)))
    values[:, 0] += 0.3 * is_signal
    monkeypatch.setattr(mixture, "_EVENTS_OF_SKETCH", 400)

    def worst_area():
        options = (f"{RAW}NComponents=2:NStarts=1:Seed={seed}" for seed in range(3))
        models = (train("Mixture", values, is_signal, options=each)[0] for each in options)
        return min(roc_auc_score(is_signal, model.predict(values)) for model in models)

    assert worst_area() > 0.95
    monkeypatch.setattr(mixture, "_LEAST_SKETCHES", 1)
    assert worst_area() < 0.9
