"""Categories, folds and boosted methods through every way of scoring, against real TMVA."""

import copy
import pickle
import subprocess
import sys
from array import array
from pathlib import Path

import numba
import numpy as np
import pytest
from msgspec.structs import replace

import pytmva
from pytmva import Reader, weights
from pytmva.composite import fold_numbers, folded
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError, PytmvaWarning, WeightFileError
from pytmva.model import Model
from pytmva.predictors.linear import Linear
from tests.tmva.xml.real_tmva import real_scores

CASES = [
    *("category-bdt-root527", "category-fisher-root633", "trained-category-mixed"),
    *("boost-fisher-root608", "trained-boost-fisher"),
]
SPLIT = "int(fabs([event]))%int([NumFolds])"
LARGE = 2**60 + np.arange(6)


@numba.njit
def in_numba(packed, x, spectators):
    return packed.evaluate(x, spectators=spectators)


def reader_of(path, model, spectator_type="f"):
    reader, x = Reader(), np.zeros(len(model.variables), np.float32)
    spectators = np.zeros(len(model.spectators), spectator_type)
    for j, variable in enumerate(model.variables):
        reader.AddVariable(variable.expression, x[j:])
    for j, spectator in enumerate(model.spectators):
        reader.AddSpectator(spectator.expression, spectators[j:])
    reader.BookMVA("m", path)
    return reader, x, spectators


@pytest.mark.parametrize("case", CASES)
def test_every_way_of_scoring_matches_tmva(case, reference):
    folder = reference / "tmva-weights" / case
    given = dict(np.load(folder / "expected.npz"))
    inputs, spectators, expected = given["inputs"], given["spectators"], given["outputs"][:, 0]
    weights.save(pytmva.load(folder / "weights.xml.gz"), "m.npz")
    model = pytmva.load("m.npz")
    scores = model.predict(inputs, spectators=spectators)
    np.testing.assert_allclose(scores, expected, 1e-5, 1e-5)

    reader, x, own = reader_of("m.npz", model)
    for x[:], own[:], score in zip(inputs, spectators, scores, strict=True):
        assert reader.EvaluateMVA("m") == reader.EvaluateMVA(x, "m") == pytest.approx(score)
    if model.switch:
        names = [each.expression for each in (*model.variables, *model.spectators)]
        tree = dict(zip(names, np.hstack([inputs, spectators]).T, strict=True))
        np.testing.assert_array_equal(model.predict(tree), scores)
    if case == "trained-category-mixed":
        packed = pickle.loads(pickle.dumps(model.for_numba()))  # noqa: S301
        looped = [in_numba(packed, *row) for row in zip(inputs, spectators, strict=True)]
        np.testing.assert_allclose(looped, scores)


def constant(*values):
    """A model that gives these outputs for x = 0."""
    predictor = Linear(1, np.ones((len(values), 1)), np.array(values, float))
    variables, spectators = (Variable.parse("x"),), (Variable.parse("pt"), Variable.parse("event"))
    return Model("LD", "LD", variables, predictor, spectators)


@pytest.fixture
def folds():
    """Each of three folds gives its own number."""
    weights.save(folded([constant(fold) for fold in range(3)], SPLIT), "folds.npz")
    return pytmva.load("folds.npz")


def test_the_fold_is_exact_on_64_bit_event_numbers(folds):
    expected, x = [int(number) % 3 for number in LARGE], np.zeros((6, 1))
    assert fold_numbers(SPLIT, 3, folds.spectators, (None, LARGE)).tolist() == expected
    assert folds.predict({"x": x[:, 0], "event": LARGE}).tolist() == expected
    for given in {"event": LARGE}, (np.ones(6), LARGE), np.c_[LARGE * 0, LARGE]:
        assert folds.predict(x, spectators=given).tolist() == expected
    assert [in_numba(folds.for_numba(), x[0], (0, n)) for n in LARGE] == expected


@pytest.mark.parametrize("buffer", [array("q", [0]), array("Q", [0]), np.zeros(1, ">i8"), [0]])
def test_a_reader_takes_the_event_number_from_any_integer_buffer(folds, buffer):
    reader = Reader()
    reader.AddSpectator("event", buffer)
    reader.BookMVA("m", "folds.npz")
    for buffer[0] in LARGE.tolist():
        assert reader.EvaluateMVA([0], "m") == int(buffer[0]) % 3


@pytest.mark.parametrize(("dtype", "limit"), [(np.float32, 2**24), (np.float64, 2**53)])
def test_an_event_number_that_may_have_been_rounded_is_refused(folds, dtype, limit):
    reader, x, spectators = reader_of("folds.npz", folds, dtype)
    spectators[1] = limit - 2
    assert reader.EvaluateMVA("m") == in_numba(folds.for_numba(), x, spectators) == (limit - 2) % 3
    spectators[1] = limit + 1
    with pytest.raises(DataError, match="may have been rounded"):
        reader.EvaluateMVA("m")
    with pytest.raises(DataError, match="may have been rounded"):
        folds.predict([x], spectators=spectators[None])
    with pytest.raises(ValueError, match="may have been rounded"):
        in_numba(folds.for_numba(), x, spectators)


def test_a_missing_event_number_gives_no_score(folds):
    assert np.isnan(folds.predict([[0]], spectators={"event": [np.nan]})).all()
    reader, _, spectators = reader_of("folds.npz", folds)
    spectators[1] = np.nan
    with pytest.warns(PytmvaWarning, match="in no fold"):
        assert reader.EvaluateMVA("m") == -999


def test_a_value_that_is_no_fold_is_refused():
    model = folded([constant(0), constant(1)], "[event]")
    with pytest.raises(DataError, match=r"For 2, '.event.' is not a whole number from 0 to 1"):
        model.predict([[0]], spectators={"event": [2]})
    with pytest.raises(OptionError, match="reads no spectator"):
        folded([constant(0), constant(1)], "1")


def test_the_spectator_that_chooses_must_be_given(folds):
    with pytest.raises(DataError, match=r"by the spectator 'event'.*AddSpectator"):
        Reader().BookMVA("m", "folds.npz")
    for given, message in [
        (None, "so give `spectators`"),
        ({"pt": [1]}, "lack 'event'"),
        ([[1]], "pt, event, but 1 columns"),
        ({"event": [1, 2]}, "must be 1 numbers"),
    ]:
        with pytest.raises(DataError, match=message):
            folds.predict([[0]], spectators=given)


def test_random_folds_are_averaged_and_say_what_for():
    targets = (Variable.parse("a"), Variable.parse("b"))
    models = [replace(constant(fold, 2 * fold), targets=targets) for fold in (1, 2, 6)]
    weights.save(folded(models, None), "m.npz")
    with pytest.warns(PytmvaWarning, match="new events only"):
        reader, *_ = reader_of("m.npz", models[0])
    assert reader.EvaluateRegression("m") == pytest.approx([3, 6])
    assert reader.FindMVA("m").predict([[0]])[0] == pytest.approx([3, 6])


@pytest.mark.parametrize("split", [SPLIT, None])
def test_nested_parts_score_from_the_compile_cache_too(split):
    inner = replace(folded([constant(1), constant(3)], None), method="Boost")
    weights.save(replace(folded([inner, inner], split), method="Boost"), "m.npz")
    script = """if True:
        import pytmva
        reader = pytmva.Reader()
        reader.AddSpectator("event", [7])
        reader.BookMVA("m", "m.npz")
        print(reader.EvaluateMVA([0], "m"))
    """
    for _ in range(2):
        assert float(subprocess.check_output([sys.executable, "-c", script])) == 2


def test_a_copy_of_a_reader_takes_new_buffers(folds):
    reader, x, _ = reader_of("folds.npz", folds)
    x[0] = 5
    assert reader.EvaluateMVA("m") == 5
    for twin in copy.deepcopy(reader), pickle.loads(pickle.dumps(reader)):  # noqa: S301
        twin.AddSpectator("event", array("q", [1]))
        assert twin.EvaluateMVA([10], "m") == 11
        with pytest.raises(DataError, match="again on a copy"):
            twin.EvaluateMVA("m")
        twin.AddVariable("x", array("f", [20]))
        assert twin.EvaluateMVA("m") == 21


CROSS_VALIDATION = """
import numpy as np
import ROOT

loader = ROOT.TMVA.DataLoader("data")
for name in "ab":
    loader.AddVariable(name)
loader.AddSpectator("event")
rng, trees = np.random.default_rng(0), []
for shift, name in enumerate(["Background", "Signal"]):
    trees.append(ROOT.TNtuple(name, "", "a:b:event"))
    for number, (a, b) in enumerate(rng.normal(shift, size=(300, 2))):
        trees[-1].Fill(a, b, number)
    loader.AddTree(trees[-1], name)
loader.PrepareTrainingAndTestTree("", "nTest_Signal=1:nTest_Background=1")
options = "Silent:ModelPersistence:AnalysisType=Classification:NumFolds=3:SplitType=Deterministic"
job = ROOT.TMVA.CrossValidation("job", loader, options + ":SplitExpr=int([event])%int([NumFolds])")
job.BookMethod("Fisher", "F", "VarTransform=G")
job.Evaluate()
factory = ROOT.TMVA.Factory("job", "Silent:AnalysisType=Classification")
factory.BookMethod(loader, "Likelihood", "L", "Boost_Num=3:Boost_Transform=gauss:TransformOutput")
factory.BookMethod(loader, "BDT", "B", "Boost_Num=3:Boost_Transform=linear:NTrees=3:VarTransform=D")
factory.TrainAllMethods()
"""


def test_fresh_folds_and_boosts_match_tmva(run_root):
    run_root(CROSS_VALIDATION)
    paths = [f"data/weights/job_{title}.weights.xml" for title in "FLB"]
    rows = np.float32(np.c_[np.random.default_rng(1).normal(size=(60, 2)), np.arange(60)])
    for path, theirs in zip(paths, real_scores(run_root, paths, [rows] * 3), strict=True):
        ours = pytmva.load(path).predict(rows[:, :2], spectators=rows[:, 2])
        np.testing.assert_allclose(ours, theirs, 1e-5, 1e-5, err_msg=path)
    Path("data/weights/job_F_fold2.weights.xml").unlink()
    with pytest.raises(WeightFileError, match=r"fold 2, 'job_F_fold2.weights.xml', is not beside"):
        pytmva.load(paths[0])
