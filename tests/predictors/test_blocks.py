"""Predictors that score blocks of events, beside plain numpy and their own single events."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.special import expit
from scipy.stats import multivariate_normal

from pytmva.composite import region_switch
from pytmva.data.variables import Variable
from pytmva.numerics.kernel_functions import GAUSSIAN, Kernel
from pytmva.numerics.tables import as_rows
from pytmva.parts.part import Blend, Choice, Part
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.calibration import Calibration
from pytmva.predictors.chi_squares import ChiSquares
from pytmva.predictors.density_ratio import DensityRatio
from pytmva.predictors.forest import Forest
from pytmva.predictors.linear import Linear
from pytmva.predictors.mixture_density import MixtureDensity
from pytmva.predictors.support_vectors import SupportVectors
from pytmva.predictors.trees import LEAF, Trees
from pytmva.transforms.chain import Chain
from tests.forests import model_of, random_events, random_forest, responses

ETA = Variable.parse("eta")
SIZES = {
    "seed": st.integers(0, 99),
    "width": st.sampled_from([1, 3, 8, 21]),
    "count": st.sampled_from([1, 2, 64, 71, 137]),
}
SUMS = SIZES | {"width": st.sampled_from([1, 3, 8, 31, 32, 35, 70])}


def check(predictor, events, expected):
    model = model_of(predictor)
    batch = model.predict(events).reshape(len(events), -1)
    np.testing.assert_allclose(batch, np.reshape(expected, batch.shape), atol=1e-6)
    packed = model.for_numba()
    np.testing.assert_array_equal([packed.evaluate_all(x) for x in events], batch)


@given(**SUMS)
def test_linear_outputs(seed, width, count):
    rng = np.random.default_rng(seed)
    slopes, offsets = rng.normal(size=(1 + seed % 6, width)), rng.normal(size=1 + seed % 6)
    x = np.float32(rng.normal(size=(count, width)))
    check(Linear(width, slopes, offsets), x, x @ slopes.T + offsets)


@given(**SUMS)
def test_votes_of_linear_parts(seed, width, count):
    rng = np.random.default_rng(seed)
    slopes, ballots = rng.normal(size=(6, width)), rng.normal(size=(6, 3))
    x, (shares, cuts, sides) = np.float32(rng.normal(size=(count, width))), ballots.T
    linears = [Linear(width, row[None], np.ones(1)) for row in slopes]
    parts = tuple(Part("LD", "LD", tuple(range(width)), linear) for linear in linears)
    votes = np.sign((x @ slopes.T + 1 - cuts) * sides)
    check(Blend(width, parts, ballots, "step"), x, votes @ shares)


@given(**SIZES)
def test_chi_squares_of_matrices_that_are_not_symmetric(seed, width, count):
    rng = np.random.default_rng(seed)
    means, inverses = rng.normal(size=(2, width)), rng.normal(size=(2, width, width))
    x = np.float32(rng.normal(size=(count, width)))
    s, b = abs(np.einsum("cni,cij,cnj->cn", d := x - means[:, None], inverses, d))
    check(ChiSquares(width, (Chain(width),) * 2, means, inverses), x, (b - s) / (b + s))


@given(**SIZES)
def test_ratios_of_mixtures(seed, width, count):
    rng = np.random.default_rng(seed)
    means, roots = rng.normal(size=(2, 2, width)) / 3, rng.normal(size=(2, 2, width, width))
    covariances, shares = roots @ roots.swapaxes(2, 3) / 100 + np.eye(width), np.array([0.3, 0.7])
    x = np.float32(rng.normal(size=(count, width)))
    classes = [MixtureDensity(width, shares, *own) for own in zip(means, covariances, strict=True)]
    s, b = (
        sum(
            shares[k] * multivariate_normal.pdf(x, own.means[k], own.covariances[k]) for k in (0, 1)
        )
        for own in classes
    )
    check(DensityRatio.of(classes, np.float32([[-9] * width, [9] * width])), x, s / (s + b))


@given(**SIZES, same_scales=st.booleans(), offset=st.sampled_from([0, -1e5]))
def test_support_vectors_keep_the_digits_of_near_events(seed, width, count, same_scales, offset):
    rng = np.random.default_rng(seed)
    vectors, coefficients = np.float32(rng.normal(offset, 1, (70, width))), rng.normal(size=70)
    if same_scales:  # which are exact even if the vectors lie far apart
        vectors[::2] -= offset
    scales = np.float32(np.full(width, 0.7) if same_scales else rng.uniform(0.1, 2, width))
    x = np.float32(vectors[rng.integers(70, size=count)] + rng.normal(0, 0.1, (count, width)))
    sums = np.exp(-np.square(np.float64(x)[:, None] - vectors) @ scales) @ coefficients
    machine = SupportVectors(width, Kernel(GAUSSIAN, scales), vectors, coefficients, 0.5)
    check(machine, x, expit(sums + 0.5))


@pytest.mark.parametrize("gamma", [0.01, 3, 100])
def test_events_that_share_the_largest_float_as_a_placeholder_are_near_each_other(gamma):
    rng, largest = np.random.default_rng(0), np.finfo(np.float32).max
    vectors, x = np.float32(rng.normal(0, gamma**-0.5, (2, 9, 2)))
    vectors[:, 0] = x[:, 0] = [largest, -largest, 0] * 3
    scales, coefficients = np.float32([gamma, gamma / 2]), rng.normal(size=9)
    sums = np.exp(-np.square(np.float64(x)[:, None] - vectors) @ scales) @ coefficients
    check(SupportVectors(2, Kernel(GAUSSIAN, scales), vectors, coefficients, 0.0), x, expit(sums))


def test_a_box_keeps_its_double_bounds_to_the_last_bit():
    ends = np.array([-np.inf, -1e300, -0.1, 0, 1e-60, 0.1, 0.5, 1e300, np.inf])
    near = np.float32([-np.inf, -0.1, 0, 0.1, 0.5, np.inf])
    x = np.concatenate([near, *(np.nextafter(near, np.float32(side)) for side in (-9, 9))])[:, None]
    for low in ends:
        for high in ends:
            box = Boxes.from_table(np.array([[low]]), np.array([[high]]), np.zeros((1, 2)))
            check(box, x, ((np.float64(x) > low) | (low == -np.inf)) & (np.float64(x) <= high))


def test_a_forest_with_many_cuts_on_a_variable_keeps_each_to_the_last_bit():
    cuts = np.float32([-np.inf, -0.0, 0.0, np.inf, *np.random.default_rng(0).normal(size=700)])
    count = len(cuts)
    trees = Trees(
        np.arange(0, 3 * count + 1, 3, dtype=np.int32),
        np.tile(np.int32([0, LEAF, LEAF]), count),
        np.repeat(cuts, 3),
        np.tile(np.int32([1, 0, 0]), count),
        np.tile(np.float32([0, 0, 1]), count),
        np.empty((0, 2)),
    )
    x = np.concatenate([cuts, np.nextafter(cuts, np.float32(-9))])[:, None]
    check(Forest(1, trees, np.ones(count), "sum", np.zeros(1)), x, (x >= cuts).sum(axis=1))


@pytest.mark.parametrize("depth", [1, 5])
def test_a_median_agrees_with_a_stable_sort(depth):
    forest, x = random_forest(depth, 40, depth, link="median"), random_events(0, 100)
    forest = replace(forest, trees=replace(forest.trees, value=forest.trees.value.round(1)))
    expected = []
    for own in responses(forest.trees, x):
        order = np.argsort(own, kind="stable")
        middle = (forest.weights[order].cumsum() <= forest.weights.sum() / 2).sum() + 1
        expected.append(own[order][max(0, middle - 7) : middle + 6].mean(dtype=float))
    check(forest, x, expected)


def stump_on(last):
    nodes = np.int32([last, LEAF, LEAF]), np.float32([2, 0, 0]), np.int32([1, 0, 0])
    trees = Trees(np.int32([0, 3]), *nodes, np.float32([0, 0, 1]), np.empty((0, last + 2)))
    return Forest(last + 1, trees, np.ones(1), "sum", np.zeros(1))


LAYOUTS = {
    "C": lambda x: x,
    "F": np.asfortranarray,
    "some columns": lambda x: np.hstack([x, np.full_like(x, x.max())])[:, : x.shape[1]],
    "every other row": lambda x: np.asfortranarray(x.repeat(2, axis=0))[::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda x: np.frombuffer(b"0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
}


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", "f2", "i2"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scores_and_marks_missing_values(dtype, layout):
    rng = np.random.default_rng(0)
    for width, count in [*product([1, 2, 3, 7, 8, 21], [1, 7, 64, 71, 137]), (300, 2000)]:
        x = rng.integers(-9, 9, (count, width)).astype(dtype)
        if dtype != "i2" and count > 1:
            x[[5, -1], [0, -1]] = np.nan
        slopes, given = np.arange(1.0, width + 1), LAYOUTS[layout](x)
        bounds = np.full((2, 1, width), 9.0) * [[[-1]], [[1]]]
        expected = np.where(np.isnan(x).any(axis=1), np.nan, (x > -9).all(axis=1))
        box = Boxes.from_table(*bounds, np.zeros((1, 2)))
        np.testing.assert_array_equal(model_of(box).predict(given), expected)
        sums = model_of(Linear(width, slopes[None], np.zeros(1))).predict(given)
        np.testing.assert_array_equal(sums, x @ slopes)
        np.testing.assert_array_equal(
            model_of(stump_on(width - 1)).predict(given), 0 * sums + (x[:, -1] >= 2)
        )
        rows, missing = as_rows(given)
        np.testing.assert_array_equal(rows, x)
        assert missing == np.isnan(x).any()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [2, 4, 71])
def test_a_long_sum_has_the_same_digits_along_rows_across_blocks_and_singly(layout, count):
    rng = np.random.default_rng(0)
    x, slopes = rng.normal(size=(count, 43)), rng.normal(size=(1, 43))
    model = model_of(Linear(43, slopes, np.ones(1)))
    singly = [model.for_numba().evaluate(event) for event in x]
    np.testing.assert_allclose(singly, np.float32(x) @ slopes[0] + 1, rtol=0, atol=1e-13)
    for dtype in np.float32, np.float64:
        np.testing.assert_array_equal(model.predict(LAYOUTS[layout](x.astype(dtype))), singly)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("width", [1, 6])
def test_a_deep_tree_reads_columns_as_float32_and_finds_a_nan_in_each(dtype, width):
    cuts = np.arange(1, 21, dtype=np.float32) / 10  # each right child forks again
    trees = Trees(
        np.int32([0, 41]),
        np.int32([width - 1, LEAF] * 20 + [LEAF]),
        np.append(cuts.repeat(2), np.float32(0)),
        np.int32([*np.column_stack([np.arange(1, 40, 2), [0] * 20]).flat, 0]),
        np.arange(41, dtype=np.float32) // 2,
        np.empty((0, width + 1)),
    )
    model = model_of(Forest(width, trees, np.ones(1), "sum", np.zeros(1)))
    for column in range(width):
        x = np.tile(np.float64(cuts) - 1e-12, (width, 4)).T.astype(dtype, order="F")
        expected = np.tile(np.arange(1.0, 21), 4)
        x[-1, column] = expected[-1] = np.nan
        np.testing.assert_array_equal(model.predict(x), expected)


@pytest.mark.parametrize("predictor", [stump_on(2), Linear(3, np.ones((1, 3)), np.ones(1))])
def test_scoring_a_batch_gives_back_its_scratch_memory(predictor):
    model, x = model_of(predictor), np.ones((2, 3), np.float32)
    model.predict(x)
    tracemalloc.start()
    for _ in range(100):
        model.predict(x)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < peak / 2 < 10_000


def test_a_nan_that_a_transformation_makes_passes_no_cut():
    box = Boxes.from_table(np.full((1, 2), -9.0), np.full((1, 2), 9.0), np.zeros((1, 2)))
    x = np.full((2, 2), np.nan, np.float32)
    for predictor in box, stump_on(1):
        predictor.score(x, out := np.empty((2, 1)))
        assert (out == 0).all()


@pytest.mark.parametrize(("width", "dtype"), [(5, "f4"), (40, "f4"), (40, "i4")])
def test_one_event_that_is_repeated_by_a_stride_of_zero(width, dtype):
    x = np.broadcast_to(np.arange(width, dtype=dtype), (200, width))
    assert (
        model_of(Linear(width, np.ones((1, width)), np.zeros(1))).predict(x) == x[0].sum()
    ).all()


@given(**SUMS)
def test_regions_of_linear_parts(seed, width, count):
    rng = np.random.default_rng(seed)
    x, eta = np.float32(rng.normal(size=(count, width))), rng.normal(size=count)
    columns = [rng.permutation(width)[: rng.integers(width) + 1].tolist() for _ in range(2)]
    slopes = [rng.normal(size=len(own)) for own in columns]
    parts = tuple(
        Part("LD", "LD", tuple(own), Linear(len(own), row[None], np.ones(1)))
        for own, row in zip(columns, slopes, strict=True)
    )
    plain, spectators = model_of(Linear(width, x[:1] * np.ones(1), np.ones(1))), (ETA,)
    switch = region_switch(["eta > 0", "x0 > 0"], plain.variables, spectators)
    model = replace(plain, predictor=Choice(width, parts, switch), spectators=spectators)
    sums = [x[:, own] @ row + 1 for own, row in zip(columns, slopes, strict=True)]
    batch = model.predict(x, spectators=(eta,))
    np.testing.assert_allclose(batch, np.select([eta > 0, x[:, 0] > 0], sums, np.nan), atol=1e-12)
    packed = model.for_numba()
    singly = [packed.evaluate(event, spectators=[e]) for event, e in zip(x, eta, strict=True)]
    np.testing.assert_array_equal(singly, batch)


@pytest.mark.parametrize("count", [1, 2, 37, 3000])
@pytest.mark.parametrize("power", [1, 9])  # which crowds the points around 0
def test_probabilities_interpolate_as_numpy_does(count, power):
    rng = np.random.default_rng(count)
    points, shares = np.sort(rng.normal(size=count) ** power), rng.random((4, count))
    scores = np.concatenate([points, rng.normal(size=200) * 2, [-np.inf, np.inf]])
    s, b = (np.interp(scores, points, own) for own in shares[:2])
    calibration = Calibration(points, *shares)
    expected = 0.2 * s / (0.2 * s + 0.8 * b)
    np.testing.assert_allclose(calibration.probability(scores, 0.2), expected, rtol=1e-13)
    both = calibration.both_chances(scores, 0.2)
    np.testing.assert_allclose(both, np.column_stack([1 - expected, expected]), atol=1e-13)
    assert np.isnan(calibration.probability(np.nan))
