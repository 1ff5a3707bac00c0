import weakref

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pytmva.numerics.binning import digitise, quantile_bins, quantile_edges, reusing_bins

FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)


def edges_of(column, classes=None, most=255):
    classes = np.zeros(len(column), np.uint8) if classes is None else np.uint8(classes)
    return quantile_edges(np.float32(column)[:, None], classes, most)[0]


@given(arrays(np.float32, (60, 2), elements=FINITE), st.sampled_from([8, 255, None]))
def test_bins_agree_with_the_cuts_that_they_stand_for(values, most):
    edges = quantile_edges(values, np.uint8(np.arange(60) % 2), most)
    binned = digitise(values, edges)
    np.testing.assert_array_equal(binned.by_row[:120].reshape(60, 2), binned.by_column.T)
    for column, own, bins in zip(values.T, edges, binned.by_column, strict=True):
        np.testing.assert_array_equal(bins, (column[:, None] >= own).sum(axis=1))
        assert len(np.unique(bins)) == len(own) + 1 <= (most or 60) + 1
        if most != 8:
            assert len(own) + 1 == len(np.unique(column))


def test_the_tails_are_finer_than_the_bulk():
    edges = edges_of(np.random.default_rng(0).random(50_000))
    assert 240 <= len(edges) <= 255
    assert np.diff(edges).max() < 1.5 / 256
    assert min(np.count_nonzero(edges < 1e-3), np.count_nonzero(edges > 1 - 1e-3)) >= 8


def test_a_spike_takes_one_bin_however_many_events_it_holds():
    column = np.random.default_rng(0).normal(size=50_000)
    column[:45_000] = 0.3
    edges = edges_of(column)
    assert len(edges) > 220
    bins = np.searchsorted(edges, np.float32(column), "right")
    assert np.count_nonzero(bins == bins[0]) == 45_000


def test_a_rare_class_gets_its_share_of_the_edges():
    column = np.random.default_rng(0).normal(size=50_000)
    column[:200] += 100
    assert np.count_nonzero(edges_of(column, np.arange(50_000) < 200) > 50) > 90


def test_bins_are_reused_only_for_the_same_request_and_only_on_demand():
    values, classes = np.float32(np.arange(40).reshape(20, 2)), np.zeros(20, np.uint8)
    with reusing_bins():
        first = quantile_bins(values, classes, 8)
        with reusing_bins():
            assert quantile_bins(values, classes, 8) is first
        assert quantile_bins(values, classes, 8) is first
        assert quantile_bins(values, classes, None).n_bins.tolist() == [20, 20]
        assert quantile_bins(values, np.uint8(np.arange(20) < 3), 8) is not first
        of_a_temporary = weakref.ref(quantile_bins(-values, classes, 8).edges)
        assert of_a_temporary() is None
    assert quantile_bins(values, classes, 8) is not quantile_bins(values, classes, 8)
