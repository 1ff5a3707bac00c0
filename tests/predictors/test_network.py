import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva import weights
from pytmva.numerics.activations import ACTIVATIONS
from pytmva.predictors.network import MAX_WIDTH, Dense, Network
from pytmva.predictors.precise_network import PreciseNetwork
from tests.forests import model_of
from tests.networks import FUNCTIONS, OUTPUTS, plain_scores, random_network


@given(
    st.lists(st.integers(1, 40), min_size=2, max_size=5),
    st.sampled_from(ACTIVATIONS),
    st.sampled_from(list(OUTPUTS)),
    st.integers(1, 150),
)
def test_batches_and_single_events_agree_to_the_bit_and_match_numpy(
    widths, activation, output, count
):
    network = random_network(widths, activation, output)
    values = np.random.default_rng(1).normal(size=(count, widths[0])).astype(np.float32)
    model = model_of(network)
    scores = model.predict(values).reshape(count, -1)
    np.testing.assert_allclose(scores, plain_scores(network, values), rtol=5e-6, atol=5e-6)
    np.testing.assert_array_equal(scores, [model.for_numba().evaluate_all(x) for x in values])


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_are_accurate_at_every_scale_and_keep_nan(name):
    sizes = np.concatenate([np.geomspace(1e-20, 1e30, 2000), np.linspace(0, 25, 20_000)])
    x = np.concatenate([sizes, -sizes, [np.nan] * 40]).astype(np.float32)
    network = Network(1, (Dense(np.array([[1, 0]], np.float32), name),))
    y = np.empty((len(x), 1))
    network.score(x[:, None], y)
    expected = np.where(np.isnan(x), np.nan, FUNCTIONS[name](x.astype(np.float64)))
    np.testing.assert_allclose(y[:, 0], expected, rtol=4e-7, atol=3e-6 if name == "silu" else 3e-7)


@pytest.mark.parametrize("output", ["identity", "sigmoid", "softmax"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_missing_value_reaches_every_output_even_through_weights_of_zero(output, dtype):
    network, x = random_network([3, 5, 2], "relu", output), np.ones((100, 3), dtype)
    network.layers[0].weights[:, 1] = 0
    x[::7, 1] = np.nan
    missing = np.isnan(model_of(network).predict(x))
    assert (missing == np.isnan(x[:, 1:2])).all()


@pytest.mark.parametrize("activation", ["linear", "relu", "sigmoid", "tanh", "radial"])
def test_a_precise_network_matches_numpy_in_float64(activation):
    network = PreciseNetwork(3, random_network([3, 20, 5, 2], activation).layers)
    values = np.random.default_rng(1).normal(size=(20, 3)).astype(np.float32)
    scores = model_of(network).predict(values)
    np.testing.assert_allclose(scores, plain_scores(network, values), atol=1e-13, rtol=0)
    np.testing.assert_array_equal(model_of(network).for_numba().evaluate_all(values[0]), scores[0])


def test_scores_near_one_stay_apart():
    network = Network(1, (Dense(np.array([[1, 0]], np.float32), "linear"),), "sigmoid")
    assert (np.diff(model_of(network).predict(np.arange(-80.0, 35)[:, None])) > 0).all()


def test_the_widest_layer_survives_a_weight_file():
    model = model_of(random_network([2, MAX_WIDTH, 1], "tanh"))
    weights.save(model, "wide.npz")
    assert weights.read("wide.npz").for_numba().evaluate([1, 2]) == model.predict([[1, 2]])[0]


def test_what_a_kernel_could_trip_over_is_refused():
    layer = Dense(np.ones((2, 4), np.float32), "tanh")
    for build, message in [
        (lambda: PreciseNetwork(3, (layer,), "sigmoid"), "no regression MLP"),
        (lambda: Network(3, ()), "no layers"),
        (lambda: Network(2, (layer,)), "takes 3 values, but is given 2"),
        (lambda: Network(3, (layer, layer)), "takes 3 values, but is given 2"),
        (lambda: Dense(np.ones((2, 4)), "tanh"), "not float32"),
        (lambda: Dense(np.ones((0, 4), np.float32), "tanh"), "from 1 to"),
        (lambda: Dense(np.ones((MAX_WIDTH + 1, 2), np.float32), "tanh"), "from 1 to"),
        (lambda: Dense(layer.weights * np.inf, "tanh"), "not finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            build()
