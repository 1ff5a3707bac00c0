from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError, PytmvaWarning
from pytmva.transforms.fitting import fit_chain

KINDS = list("NDPGU")


def data(values, weights=None):
    """Even rows are signal."""
    sample = Sample.of(values, np.arange(len(values)) % 2, weights)
    variables = tuple(Variable.parse(f"x{i}") for i in range(values.shape[1]))
    return TrainingData(variables, ("Signal", "Background"), sample, sample[:0])


def transformed(text, values, weights=None):
    return fit_chain(text, data(values, weights)).apply(values)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def values(rng):
    return np.float32(rng.normal(size=(4000, 3)) @ [[1, 2, 0], [0, 1, -3], [0, 0, 5]] + [1, 2, 3])


def test_no_steps_give_no_chain(values):
    assert fit_chain("None", data(values)) is fit_chain("I", data(values)) is None


@pytest.mark.parametrize(("text", "scaler"), [("N", MinMaxScaler((-1, 1))), ("S", MaxAbsScaler())])
def test_ranges_match_scikit_learn(text, scaler, values):
    np.testing.assert_allclose(transformed(text, values), scaler.fit_transform(values), atol=1e-6)


def test_decorrelation_is_the_symmetric_whitening_under_signed_weights(values, rng):
    weights = np.float32(rng.choice([-1, 1, 2], len(values)))
    result = transformed("D", values, weights).astype(float)
    shares = weights / weights.sum(dtype=float)
    np.testing.assert_allclose(shares @ result, 0, atol=1e-6)
    np.testing.assert_allclose(result.T * shares @ result, np.eye(3), atol=1e-6)
    centred = values - shares @ values
    cross = result.T * shares @ centred / np.sqrt(shares @ centred**2)
    np.testing.assert_allclose(cross, cross.T, atol=1e-6)


def test_principal_components_match_scikit_learn(values):
    truth = PCA().fit_transform(StandardScaler().fit_transform(values.astype(float)))
    result = transformed("P", values)
    np.testing.assert_allclose(result * np.sign(result[0] / truth[0]), truth, atol=1e-5)


def test_uniform_and_gauss_follow_the_signed_density(rng):
    # An exponential density on [0, 1], made by subtracting events from a flat one.
    x = rng.random((200_000, 1))
    weights = np.where(rng.random(len(x)) < (1 + np.exp(-2 * x[:, 0])) / 2, 1, -1)
    grid = np.linspace(0.02, 0.9, 200)[:, None]
    truth = stats.truncexpon(2, scale=0.5).cdf(grid)
    uniform, gauss = (fit_chain(text, data(x, weights)) for text in "UG")
    np.testing.assert_allclose(uniform.apply(grid), truth, atol=0.012)
    np.testing.assert_allclose(gauss.apply(grid), stats.norm.ppf(truth), atol=0.06)
    assert (np.diff(gauss.apply(np.linspace(-1, 2, 9999)[:, None])[:, 0]) >= 0).all()


def test_a_spike_or_an_outlier_costs_no_resolution(rng):
    x = rng.random((50_000, 1))
    x[:5000], x[-1] = -999, 1e30
    ranks = (stats.rankdata(x, axis=0) - 0.5) / len(x)
    np.testing.assert_allclose(transformed("U", x), ranks, atol=5e-4)
    np.testing.assert_allclose(transformed("G", x), stats.norm.ppf(ranks), atol=0.01)


def test_each_value_of_an_integer_keeps_a_level_of_its_own():
    x = np.repeat([0, 1, 2], [60_000, 1, 39_999])[:, None]
    result = fit_chain("U", data(x)).apply([[-1], [0], [1], [2], [3]])[:, 0]
    np.testing.assert_allclose(result[1:4], [0.3, 0.600005, 0.800005], rtol=1e-6)
    assert (np.diff(result) > 0).all()


@pytest.mark.parametrize("text", KINDS)
def test_units_and_offsets_do_not_matter(text, values):
    values = np.round(values * 16) / 16  # so that the change is exact in float32
    changed = (values + np.float32([0, 2**19, -300])) * np.float32([2**-30, 1, 2**60])
    np.testing.assert_allclose(transformed(text, changed), transformed(text, values), atol=1e-6)


@pytest.mark.parametrize("text", KINDS)
def test_a_weight_counts_as_that_many_events(text, values, rng):
    values, counts = values[:100], rng.integers(0, 4, 100)
    repeated = fit_chain(text, data(values.repeat(counts, axis=0)))
    np.testing.assert_allclose(
        transformed(text, values, counts * 2.0**-30), repeated.apply(values), atol=1e-6
    )


@pytest.mark.parametrize("text", KINDS)
def test_a_step_sees_only_the_training_events_of_its_class_and_its_variables(text, values):
    values[::2] *= 3
    given = replace(data(values), validation=data(values * 7).training)
    result = fit_chain(f"{text}_Background(x2,_V0_)", given).apply(values)
    alone = fit_chain(text, data(values[1::2, ::2])).apply(values[:, ::2])
    np.testing.assert_allclose(result[:, ::2], alone, atol=1e-5)
    np.testing.assert_array_equal(result[:, 1], values[:, 1])


def test_each_step_is_fitted_to_what_the_earlier_ones_leave(values):
    values = np.exp(values / 3)
    stepwise = transformed("N", transformed("D", transformed("G", values)))
    np.testing.assert_array_equal(transformed("G,D+N", values), stepwise)


@pytest.mark.parametrize("text", KINDS)
@pytest.mark.parametrize("constant", [0, 0.1, -3e20])
def test_a_constant_stays_constant_and_changes_nothing_else(text, constant, values):
    result = transformed(text, np.insert(values, 1, constant, axis=1))
    assert np.ptp(result[:, 1]) == 0
    np.testing.assert_allclose(np.delete(result, 1, axis=1), transformed(text, values), atol=1e-5)


@pytest.mark.parametrize("text", KINDS)
def test_a_variable_that_is_constant_in_one_class_still_separates(text, values):
    values[::2, 0], values[1::2, 0] = 0, 1e-9
    result = transformed(
        f"{text}_Signal", np.vstack([values, values[:1], values[:1] + np.eye(3)[0] * 1e-9])
    )
    assert abs(result[-1] - result[-2]).max() > 0.2


@pytest.mark.parametrize("text", ["D", "P", "N,D"])
@pytest.mark.parametrize("offset", [0, 100])
def test_an_empty_direction_is_dropped_with_a_warning(text, offset, values):
    values += offset
    values = np.column_stack([values, values[:, 0] + values[:, 1]])
    with pytest.warns(PytmvaWarning, match="'x0', 'x1', 'x3' are linearly dependent"):
        result = transformed(text, values)
    empty, *others = np.linalg.eigvalsh(np.cov(result.T))
    assert empty < 1e-12
    assert min(others) > 0.01


@pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")
@given(
    arrays(
        np.float32, (12, 3), elements=st.floats(allow_nan=False, allow_infinity=False, width=32)
    ),
    arrays(np.float32, 7, elements=st.sampled_from([-1, 0, 2.0**-40, 1, 1000])),
    st.lists(st.sampled_from([*KINDS, "S", "N_Signal", "D_Signal"]), min_size=1, max_size=4),
)
def test_finite_input_gives_finite_output(values, weights, steps):
    chain = fit_chain("+".join(steps), data(values[:8], [8, *weights]))
    assert np.isfinite(chain.apply(values)).all()


def test_an_unknown_class_or_one_without_weight_is_named(values):
    with pytest.raises(OptionError, match="Did you mean 'Signal'"):
        fit_chain("D_signal", data(values))
    with pytest.raises(DataError, match=r"'G_Background'.*sum to -2000"):
        fit_chain("G_Background", data(values, np.tile([3, -1], 2000)))
