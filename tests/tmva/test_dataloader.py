import re
import tracemalloc

import awkward as ak
import numpy as np
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st

import pytmva
from pytmva import DataLoader, Types
from pytmva.data.sample import ClassCounts
from pytmva.data.sources import combined
from pytmva.data.variables import Variable
from pytmva.errors import DataError, FormulaError, OptionError, PytmvaWarning
from pytmva.tmva.tcut import TCut


def numbered(count=11, start=0, **more):
    return {"x": np.arange(start, start + count), **more}


def loader_of(signal=None, background=None, variables=("x",)):
    loader = DataLoader()
    loader.SetInputVariables(variables)
    loader.AddSignalTree(numbered() if signal is None else signal)
    loader.AddBackgroundTree(numbered(start=100) if background is None else background)
    return loader


def prepared(*arguments, loader=None, **keywords):
    loader = loader or loader_of()
    loader.PrepareTrainingAndTestTree(*arguments, **keywords)
    return loader.dataset()


def samples(dataset):
    return dataset.data.training, dataset.data.validation, dataset.test


def xs(sample, number=0):
    return sample.values[sample.classes == number, 0].tolist()


def every_x(dataset, number=0):
    return sorted(x for sample in samples(dataset) for x in xs(sample, number))


def jets(count=60, start=0):
    """Entry i has i % 4 jets, and the whole part of `j` is `x`."""
    j = ak.Array([[i + k / 4 for k in range(i % 4)] for i in range(start, start + count)])
    return numbered(count, start, j=j, n=ak.num(j))


ALL = "TrainTestSplit_Signal=0.5:TrainTestSplit_Background=0.5"


class TestDeclaring:
    @pytest.mark.parametrize(
        ("details", "title", "unit", "is_integer"),
        [
            ((), "s", "", False),
            (("I",), "s", "", True),
            (("F", 0, 0), "s", "", False),
            (("Sum", "GeV"), "Sum", "GeV", False),
            (("Sum", "GeV", "I"), "Sum", "GeV", True),
            (("Sum", "F"), "Sum", "", False),
            (("D", "F", "I"), "D", "F", True),
        ],
    )
    def test_forms_of_a_variable(self, details, title, unit, is_integer):
        loader = loader_of(variables=())
        for add in (loader.AddVariable, loader.AddSpectator, loader.AddTarget):
            add("s := x + 1", *details)
        dataset = loader.dataset()
        (variable,) = {*dataset.data.variables, *dataset.data.spectators, *dataset.data.targets}
        assert variable == Variable("x+1", "s", title, unit, is_integer)

    def test_a_range_is_reported_as_having_no_effect(self):
        with pytest.warns(PytmvaWarning, match="range given for 'x' has no effect"):
            DataLoader().AddVariable("x", "F", 0, 10)

    def test_word_operators_survive_the_removal_of_spaces(self):
        loader = loader_of(variables=["x > 2 and not (x > 5)"])
        assert sum(every_x(prepared("", ALL, loader=loader))) == 3

    def test_an_array_of_variables(self):
        v = np.arange(12.0).reshape(4, 3)
        loader = loader_of({"v": v}, {"v": -v}, variables=())
        loader.AddVariablesArray("v", 2)
        data = prepared("", "SplitMode=Block", loader=loader).data
        assert [variable.expression for variable in data.variables] == ["v[0]", "v[1]"]
        assert data.training.values.tolist() == [[0, 1], [3, 4], [0, -1], [-3, -4]]

    @pytest.mark.parametrize(
        ("call", "error", "message"),
        [
            (lambda x: x.AddVariable("x +"), FormulaError, r"x \+"),
            (lambda x: x.AddVariable("x", "t", "u", "Q"), DataError, "not 'Q'"),
            (lambda x: x.AddVariablesArray("v", 0), DataError, "size from 1 up"),
            (lambda x: x.AddSignalTree(numbered(), np.nan), DataError, "finite number"),
            (lambda x: x.AddSignalTree(numbered(), 1, "all"), DataError, "tree type 'all'"),
            (lambda x: x.AddCut(["x>1"]), FormulaError, "not list"),
            (lambda x: prepared("", 1, 2, 3), OptionError, "four counts"),
            (lambda x: prepared("", "SplitMod=Block"), OptionError, "'SplitMode'"),
            (lambda x: prepared("", "nTrian_Signal=1"), OptionError, "'nTrain_Signal'"),
            (lambda x: prepared("", "nTrain=1"), OptionError, "needs a class"),
            (lambda x: prepared("", "nTrain_Signl=1"), OptionError, "Did you mean 'Signal'"),
            (lambda x: (x.AddCut("x", "Sgnal"), x.dataset()), DataError, "Did you mean 'Signal'"),
            (lambda x: DataLoader().dataset(), DataError, "no variables"),
        ],
    )
    def test_mistakes_are_named(self, call, error, message):
        with pytest.raises(error, match=message):
            call(loader_of())

    def test_the_dataset_is_made_again_only_after_a_change(self, capsys):
        loader = loader_of()
        first = loader.dataset()
        assert loader.dataset() is first
        loader.AddCut("x!=3")
        assert loader.dataset().counts[0] == ClassCounts("Signal", 11, 10, 5, 0, 5)
        assert capsys.readouterr().out == ""

    def test_cuts_add_up_unless_set(self):
        loader = DataLoader()
        loader.AddVariable("x")
        loader.AddCut(TCut("x>1"))
        loader.SetInputTrees(numbered(), numbered(), 1.0, 2.0)
        loader.AddCut("x<9", "Signal")
        loader.SetCut("x<4", "Background")
        dataset = prepared("x!=5", TCut(""), ALL, loader=loader)
        assert every_x(dataset, 0) == [2, 3, 4, 6, 7, 8]
        assert every_x(dataset, 1) == [0, 1, 2, 3]

    def test_regression_and_many_classes(self):
        loader = DataLoader()
        loader.AddVariable("x")
        loader.AddTarget("2*x", "F")
        loader.AddTarget("-x")
        loader.AddRegressionTree(numbered(40))
        dataset = prepared("", nTrain_Regression=30, loader=loader)
        assert [len(sample) for sample in samples(dataset)] == [30, 0, 10]
        for sample in samples(dataset):
            assert np.array_equal(sample.targets, sample.values * [2, -1])
        for name in "ba":
            loader.AddTree(numbered(), name)
        assert loader.dataset().data.class_names == ("Regression", "b", "a")

    def test_events_one_by_one(self):
        loader = DataLoader()
        loader.SetInputVariables(["a+b", "c"])
        loader.AddSpectator("event")
        values = [0.0, 0.0, 0]
        for i in range(3):
            values[:] = i, 10 * i, 2**60 + i
            loader.AddSignalTrainingEvent(values, 2.0)
            loader.AddBackgroundTrainingEvent(values)
            loader.AddSignalTestEvent(values, weight=i)
            loader.AddEvent("Background", "Test", values, 4)
        dataset = prepared("c>0", "NormMode=None:SplitMode=Block", loader=loader)
        assert dataset.data.training.values.tolist() == [[1, 10], [2, 20]] * 2
        assert dataset.data.training.weights.tolist() == [2, 2, 1, 1]
        assert dataset.test.weights.tolist() == [1, 2, 4, 4]
        assert dataset.test.spectators[0].tolist() == [2**60 + 1, 2**60 + 2] * 2
        loader.AddBackgroundTestEvent([5, 5])
        assert np.isnan(loader.dataset().test.spectators[0][-1])
        loader.AddBackgroundTestEvent([5])
        with pytest.raises(DataError, match=r"Number 4 .* has 1 values, but there are 2"):
            loader.dataset()


class TestSplitting:
    @pytest.mark.parametrize(
        ("arguments", "counts"),
        [
            ((), [5, 5, 5, 5]),
            (("", 3, 4), [3, 4, 3, 4]),
            (("", 3, -1), [3, 8, 3, 8]),
            (("", 1, 2, 3, 4), [1, 3, 2, 4]),
            (("", np.int64(1), 2, 0, 4, "random:!V"), [1, 10, 2, 4]),
            (("", "ntrain_signal=:nTest_BACKGROUND=2"), [5, 5, 9, 2]),
            ((TCut("x<4"), TCut("x<106")), [2, 2, 3, 3]),
        ],
    )
    def test_forms_of_preparing(self, arguments, counts):
        assert [n for c in prepared(*arguments).counts for n in (c.training, c.test)] == counts

    def test_alternate_delivers_more_than_half_for_training(self):
        training, _, test = samples(prepared("", "SplitMode=Alternate:nTrain_Signal=8"))
        assert (xs(training), xs(test)) == ([0, 1, 2, 3, 4, 6, 8, 10], [5, 7, 9])

    def test_the_seed_fixes_the_split_for_any_threads_and_chunks(self, monkeypatch):
        def order(seed):
            loader = loader_of(numbered(30_000))
            return prepared("x%7!=0", SplitSeed=seed, loader=loader).test.values

        first = order(5)
        assert not np.array_equal(first, order(6))
        assert not np.array_equal(order(0), order(0))
        pytmva.set_threads(3)
        monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", 11_000)
        assert np.array_equal(first, order(5))

    @pytest.mark.parametrize("mode", ["Random", "Alternate", "Block"])
    @pytest.mark.parametrize(
        "request_", ["ValidationFraction=0.2", "nValid_Signal=10:nValid_Background=20"]
    )
    def test_validation_comes_out_of_training_with_its_normalisation(self, mode, request_):
        loader = loader_of(numbered(100), numbered(200))
        plain = prepared("", SplitMode=mode, loader=loader)
        training, validation, test = samples(prepared("", request_, SplitMode=mode, loader=loader))
        for number, count in enumerate([10, 20]):
            assert sorted(xs(test, number)) == sorted(xs(plain.test, number))
            both = xs(training, number) + xs(validation, number)
            assert sorted(both) == sorted(xs(plain.data.training, number))
            assert validation.weights[validation.classes == number].tolist() == [10 / count] * count

    def test_typed_trees(self):
        loader = DataLoader()
        loader.AddVariable("x")
        for name in ("Signal", "Background"):
            tree = numbered(12)
            for rest, kind in enumerate(["train", Types.kValidation, "Test"]):
                loader.AddTree(tree, name, 1.0, f"Entry$%3=={rest}", kind)
        found = samples(prepared("", "SplitMode=Block:nValid_Signal=3", loader=loader))
        assert [xs(sample) for sample in found] == [[0, 3, 6, 9], [1, 4, 7], [2, 5, 8, 11]]
        with pytest.raises(DataError, match=r"5 test events of class 'Signal' .* only 4"):
            prepared("", nTest_Signal=5, loader=loader)
        loader.AddSignalTree(numbered(), 1.0, "test and train")
        with pytest.raises(DataError, match=r"Class 'Signal' .* a type, or none"):
            loader.dataset()

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ("nTrain_Signal=50", "50 training events of class 'Signal' .* only 11"),
            ("nTrain_Signal=8:nTest_Signal=8", "8 training and 8 test events .* only 11"),
            ("nValid_Background=6", "6 validation events of class 'Background' .* only 5"),
            ("nTrain_Signal=11", "test sample has no event of class 'Signal'"),
            ("nTest_Background=11", "training sample has no event of class 'Background'"),
            ("nValid_Signal=1", "validation sample has no event of class 'Background'"),
        ],
    )
    def test_counts_that_cannot_be_met_are_refused(self, options, message):
        with pytest.raises(DataError, match=message):
            prepared("", options)

    def test_all_events_may_go_to_training(self):
        assert [len(sample) for sample in samples(prepared("", 11, 11, 0, 0))] == [22, 0, 0]

    def test_a_class_of_one_event_is_refused(self):
        with pytest.raises(DataError, match="no event of class 'Signal', which has 1 in all"):
            loader_of(numbered(1)).dataset()

    def test_the_same_entries_cannot_enter_a_class_twice(self, tmp_path):
        with uproot.recreate("a.root") as file:
            file["t"] = numbered(20)
        (tmp_path / "link.root").symlink_to("a.root")
        loader = DataLoader()
        loader.AddVariable("x")
        loader.AddTree("a.root:t", "Signal", 1, "x<10")
        loader.AddTree("link.root", "Signal", 1, "x>=10")
        assert every_x(loader.dataset()) == list(range(20))
        with uproot.open("a.root") as file:
            loader.AddTree(file["t"], "Signal", 1, "x==19")
        with pytest.raises(DataError, match=r"1 entries enter .* twice.* entry 19 of .*a\.root:t"):
            loader.dataset()

    def test_an_entry_cannot_be_given_for_training_and_for_test(self):
        loader, tree = DataLoader(), numbered()
        loader.AddVariable("x")
        loader.AddSignalTree(tree, 1, Types.kTraining)
        loader.AddBackgroundTree(tree, 1, Types.kTesting)
        with pytest.raises(DataError, match=r"entry 0 .* for test, and .* for training"):
            loader.dataset()

    @pytest.mark.filterwarnings("ignore:'j' is an array")
    @given(
        st.sampled_from(["Random", "Alternate", "Block"]),
        st.sampled_from(["x", "j"]),
        st.sampled_from(
            ["", ALL, "nTrain_Signal=20:nTest_Background=20", "ValidationFraction=0.4"]
        ),
        st.sampled_from([("", ""), ("x<140", "x>60"), ("x%2==0", ""), ("x%3==0", "x%3!=0")]),
        st.integers(1, 1000),
    )
    def test_no_entry_is_ever_in_two_samples(self, mode, variable, options, cuts, seed):
        loader = DataLoader()
        loader.AddVariable(variable)
        loader.AddSpectator("x")
        loader.SetInputTrees(jets(200), *cuts)
        found = samples(prepared("", options, SplitMode=mode, SplitSeed=seed, loader=loader))
        entries = [set(sample.spectators[0]) for sample in found]
        assert len(set.union(*entries)) == sum(map(len, entries)) > 30
        for sample in found:
            assert np.array_equal(sample.values[:, 0] // 1, sample.spectators[0])
            assert np.array_equal(sample.entries, sample.spectators[0])


class TestAwkwardEvents:
    @pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300])
    @pytest.mark.parametrize("use", ["AddVariable", "AddTarget", "SetWeightExpression"])
    def test_non_finite_input_is_refused_with_a_cut_that_works(self, bad, use, monkeypatch):
        monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", 4)
        y = np.ones(11)
        y[[5, 9]] = bad
        loader = loader_of(numbered(y=y), numbered(y=np.ones(11)))
        getattr(loader, use)("y")
        with pytest.raises(DataError, match=r"'y' .* 2 events of .*Signal.* entry 5 of") as caught:
            loader.dataset()
        cut = re.search("The cut '(.*)'", str(caught.value))[1]
        assert prepared(cut, loader=loader).counts[0].selected == 9

    def test_spectators_keep_nan_and_exact_integers(self):
        signal = numbered(4, event=np.arange(4, dtype=np.uint64) + 2**60, y=np.full(4, np.nan))
        background = numbered(4, 4, event=np.arange(4, 8) + 2**60, y=np.ones(4, bool))
        loader = loader_of(signal, background)
        loader.AddSpectator("event")
        loader.AddSpectator("y")
        test = loader.dataset().test
        assert (test.spectators[0] - 2**60).tolist() == test.values[:, 0].tolist()
        assert np.array_equal(np.isnan(test.spectators[1]), test.classes == 0)

    def test_hidden_domain_errors_are_counted_after_the_cut(self):
        loader = loader_of(variables=["log(x-2)"])
        with pytest.warns(PytmvaWarning, match=r"'log\(x-2\)' has 3 values of class 'Signal'"):
            assert every_x(prepared("", ALL, loader=loader))[:5] == [
                0,
                0,
                0,
                0,
                np.float32(np.log(2)),
            ]
        assert prepared("x>2", loader=loader).counts[0].selected == 8

    @pytest.mark.parametrize("norm", ["None", "NumEvents"])
    @pytest.mark.parametrize(
        ("weight", "total"), [("0", "0 in the training"), ("x<105?1:-2", "-10 in the test")]
    )
    def test_weights_must_sum_above_zero(self, norm, weight, total):
        loader = loader_of()
        loader.SetBackgroundWeightExpression(weight)
        with pytest.raises(DataError, match=f"class 'Background' sum to {total} sample"):
            prepared("", "SplitMode=Block", NormMode=norm, loader=loader)

    def test_an_empty_class_is_refused(self):
        with pytest.raises(DataError, match=r"'Background' .* 11 were read, and 0 .* cut 'x<50'"):
            prepared("x<50")
        with pytest.raises(DataError, match="'Signal' has no events: there are no entries in"):
            loader_of(numbered(0)).dataset()

    @pytest.mark.parametrize("use", ["AddVariable", "SetWeightExpression", "AddCut"])
    def test_a_missing_branch_is_named_with_near_matches(self, use):
        loader = loader_of(numbered(mass=np.ones(11)))
        getattr(loader, use)("mas>0")
        with pytest.raises(FormulaError, match=r"no branch 'mas' in the given dict. .* 'mass'"):
            loader.dataset()

    def test_a_cut_that_is_not_0_or_1_passes_from_one_half(self):
        with pytest.warns(PytmvaWarning, match="neither 0 nor 1 for 9 events of class 'Signal'"):
            assert every_x(prepared("(x-3)/4", "", ALL)) == [5, 6, 7, 8, 9, 10]

    def test_an_array_makes_a_row_per_element(self):
        loader = loader_of(jets(), jets(), ["j", "x"])
        loader.SetWeightExpression("j+1")
        with pytest.warns(PytmvaWarning, match=r"'j' is an array.* 15 entries give none"):
            dataset = prepared("j-x<0.3 && x<40", NormMode="None", loader=loader)
        assert every_x(dataset) == [i + k / 4 for i in range(40) for k in range(min(i % 4, 2))]
        assert (dataset.counts[0].read, dataset.counts[0].selected) == (90, 50)
        assert np.array_equal(dataset.test.values[:, 0] + 1, dataset.test.weights)
        assert np.array_equal(dataset.test.values[:, 0] // 1, dataset.test.values[:, 1])

    def test_arrays_of_different_lengths_are_refused(self):
        tree = {"a": [[1], [1, 2]], "b": [[1], [1, 2, 3]]}
        with pytest.raises(DataError, match="'a' has 2 elements and 'b' has 3 in entry 1 "):
            loader_of(tree, tree, ["a", "b"]).dataset()

    @pytest.mark.parametrize("use", ["AddVariable", "SetWeightExpression"])
    def test_events_that_lack_an_element_are_dropped_and_counted(self, use):
        loader = loader_of(jets(), jets(20))
        getattr(loader, use)("j[1]")
        with pytest.warns(PytmvaWarning) as caught:
            assert every_x(prepared("", ALL, loader=loader)) == [i for i in range(60) if i % 4 > 1]
        assert [str(warning.message)[:40] for warning in caught] == [
            "30 entries of class 'Signal' have no val",
            "10 entries of class 'Background' have no",
        ]

    def test_a_guarded_variable_keeps_its_events(self):
        loader = loader_of(jets(4), jets(4), ["n>0?j[0]:-999"])
        assert every_x(prepared("", ALL, loader=loader)) == [-999, 1, 2, 3]

    def test_a_missing_element_fails_a_cut_and_is_nan_in_a_spectator(self):
        loader = loader_of(jets(8), jets(8))
        loader.AddSpectator("j[2]")
        dataset = prepared("j[0]>1", "SplitMode=Block", loader=loader)
        assert xs(dataset.data.training) == [2, 3]
        np.testing.assert_array_equal(dataset.data.training.spectators[0][:2], [np.nan, 3.5])

    def test_an_array_cut_on_scalar_variables_offers_both_meanings(self):
        with pytest.raises(DataError, match=r"'j\[0\]>0' for the first or 'Sum\$\(j>0\)>0'"):
            prepared("j>0", loader=loader_of(jets(), jets()))


@pytest.mark.parametrize(("cut", "selected"), [("", 400_000), ("x0<0.1", 40_000)])
def test_memory_follows_the_selected_events(cut, selected, monkeypatch):
    monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", 2000)
    random, names = np.random.default_rng(0), [f"x{i}" for i in range(8)]
    trees = [{name: random.random(200_000, np.float32) for name in names} for _ in range(2)]
    prepared("x>0")  # compiles the kernels
    tracemalloc.start()
    dataset = prepared(cut, loader=loader_of(*trees, names))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(counts.selected for counts in dataset.counts) == pytest.approx(selected, rel=0.05)
    assert peak < 2 * (selected * 8 * 4)


@pytest.mark.parametrize("treetype", [Types.kTraining, Types.kTesting])
def test_a_tree_type_in_place_of_the_cut_is_refused(treetype):
    with pytest.raises(DataError, match="fourth argument of AddTree is a cut"):
        DataLoader().AddTree({"x": np.arange(4)}, "Signal", 1.0, treetype)


def test_an_array_of_variables_is_a_branch_and_not_a_formula():
    loader = loader_of(*({"m": np.arange(24).reshape(4, 2, 3)} for _ in range(2)), variables=())
    for formula in ("m[0] + m[1]", "abs(m[0])"):
        with pytest.raises(DataError, match="takes the name of an array"):
            loader.AddVariablesArray(formula, 3)
    loader.AddVariablesArray("row := m[1]", 3)
    assert (loader.dataset().test.values % 6 == [3, 4, 5]).all()


@pytest.mark.parametrize("letter", "BOSLl")
def test_the_other_integer_types_of_a_leaf_list_are_integers(letter):
    loader = loader_of(variables=())
    loader.AddVariable("x", "Title", "unit", letter)
    assert loader.dataset().data.variables == (Variable("x", "x", "Title", "unit", True),)
