from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva import PytmvaError
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.selection.folds import Folds
from tests.choosing import FIRST_EVENT, SPLIT


def data_of(classes, entries=None, events=None, weights=None):
    sample = Sample.of(np.zeros((len(classes), 1)), classes, weights)
    sample = replace(sample, entries=sample.entries if entries is None else entries)
    sample = replace(sample, spectators=(sample.entries if events is None else events,))
    names = Variable.parse("x"), Variable.parse("event")
    return TrainingData(names[:1], ("a", "b"), sample, sample[:0], spectators=names[1:])


@given(st.integers(2, 7), st.integers(7, 40), st.integers(7, 200), st.integers(0, 99))
def test_stratified_folds_share_out_each_class_and_keep_entries_whole(count, rare, common, seed):
    sizes = np.random.default_rng(seed).integers(1, 4, rare + common)
    entries = np.repeat(np.arange(rare + common), sizes)
    folds = Folds.at_random(data_of(entries >= rare, entries), count, seed)
    of_entry = folds.of_training[np.cumsum(sizes) - 1]
    assert (np.repeat(of_entry, sizes) == folds.of_training).all()
    for members in of_entry, of_entry[:rare], of_entry[rare:]:
        assert np.ptp(np.bincount(members, minlength=count)) <= 1
    part = folds.part(0)
    assert len(part.test) + len(part.data.training) == len(entries)
    assert not np.intersect1d(part.test.entries, part.data.training.entries).size


def test_an_entry_in_two_classes_has_one_fold_and_serves_the_rare_one():
    entries = np.r_[np.arange(100), 10, 20, 30]
    folds = Folds.at_random(data_of(np.arange(103) >= 100, entries), 3, 0).of_training
    assert sorted(folds[100:]) == [0, 1, 2]
    assert (folds[100:] == folds[[10, 20, 30]]).all()


def test_the_seed_fixes_random_folds():
    data = data_of(np.arange(100) % 2)
    one, same, other = (Folds.at_random(data, 4, s, False).of_training for s in (1, 1, 2))
    assert (one == same).all()
    assert (one != other).any()


@pytest.mark.parametrize("first", [0, np.int64(FIRST_EVENT), np.uint64(2**63 + 5)])
def test_a_formula_is_exact_on_64_bit_event_numbers(first):
    events = first + np.arange(60, dtype=np.asarray(first).dtype)
    folds = Folds.by_formula(data_of(np.arange(60) % 2, events=events), 7, SPLIT)
    assert folds.of_training.tolist() == [number % 7 for number in events.tolist()]


@pytest.mark.parametrize(
    ("split", "events", "message"),
    [
        (SPLIT, np.float32(1e8 + np.arange(60)), "may have been rounded"),
        (SPLIT, np.float64(FIRST_EVENT + np.arange(60)), "may have been rounded"),
        (SPLIT, np.r_[np.nan, 1:60], "NaN for 1 events"),
        (SPLIT, -np.arange(60), "not a whole number from 0 to 2"),
        ("[event]%4", np.arange(60), "not a whole number from 0 to 2"),
        ("([event]%3)/2", np.arange(60), "not a whole number from 0 to 2"),
        ("[event]%2", np.arange(60) // 2, "no training events in fold 2"),
        ("[run]%3", np.arange(60), "run"),
    ],
)
def test_a_formula_must_give_every_event_a_sure_fold(split, events, message):
    with pytest.raises(PytmvaError, match=message):
        Folds.by_formula(data_of(np.arange(60) % 2, events=events), 3, split)


def test_a_formula_may_not_divide_an_entry():
    data = data_of(np.arange(60) % 2, np.arange(60) // 2, np.arange(60))
    with pytest.raises(PytmvaError, match="one tree entry in different folds, for 30 entries"):
        Folds.by_formula(data, 3, SPLIT)


def test_a_fold_needs_a_positive_weight_of_each_class():
    data = data_of(np.arange(60) % 2, weights=np.r_[1, -20, np.ones(58)])
    with pytest.raises(PytmvaError, match=r"class b has a weight of -11 .* fold 1"):
        Folds.by_formula(data, 3, SPLIT)
