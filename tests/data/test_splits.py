import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytmva.data.sample import Sample
from pytmva.data.shuffling import move_rows, shuffle
from pytmva.data.splits import held_out


def sample_of(classes, entries):
    count = len(classes)
    empty = np.empty((count, 0), np.float32)
    return Sample(empty, np.ones(count, np.float32), np.uint8(classes), np.uint32(entries), empty)


def test_each_class_gives_its_fraction_and_the_seed_decides_which():
    sample = sample_of(np.arange(1100) % 11 == 0, np.arange(1100))
    held = held_out(sample, 0.2, seed=1)
    assert np.bincount(sample.classes[held]).tolist() == [200, 20]
    assert np.array_equal(held, held_out(sample, 0.2, seed=1))
    assert not np.array_equal(held, held_out(sample, 0.2, seed=2))


@given(st.lists(st.integers(0, 30)), st.floats(0.001, 0.999), st.integers(0, 9))
def test_held_out_entries_are_whole_and_leave_some_on_each_side(entries, fraction, seed):
    sample = sample_of(np.array(entries) % 3, entries)
    held = held_out(sample, fraction, seed)
    assert not set(sample.entries[held]) & set(sample.entries[~held])
    for number in set(sample.classes):
        own = sample.classes == number
        assert set(held[own]) == ({False, True} if len(set(sample.entries[own])) > 1 else {False})


def test_an_entry_that_serves_two_classes_is_held_out_for_both():
    sample = sample_of([0] * 100 + [1] * 50, [*range(100), *range(50)])
    held = held_out(sample, 0.3, seed=0)
    assert np.array_equal(held[:50], held[100:])
    assert np.bincount(sample.classes[held]).tolist() == [30, 15]


def test_every_order_is_equally_likely():
    random, orders = np.random.default_rng(0), np.tile(np.arange(4, dtype=np.uint32), (6000, 1))
    for order in orders:
        shuffle(order, random)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.01


def test_a_long_shuffle_mixes_its_ends():
    items = np.arange(100_000, dtype=np.uint32)
    shuffle(items, np.random.default_rng(0))
    assert np.array_equal(np.sort(items), np.arange(100_000))
    assert np.corrcoef(items, np.arange(100_000))[0, 1] == pytest.approx(0, abs=0.01)


@given(st.integers(0, 150).flatmap(lambda n: st.permutations(range(n))), st.integers(1, 40))
def test_rows_move_to_their_places(places, width):
    table = np.arange(len(places) * width, dtype=np.float32).reshape(-1, width)
    before = table.copy()
    move_rows(table, np.uint32(places))
    assert np.array_equal(table[places], before)
