"""Category, as a script books it."""

from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva import DataLoader, Factory, PytmvaError, PytmvaWarning, Types
from tests.tmva.xml.real_tmva import real_scores

pytestmark = pytest.mark.filterwarnings("ignore:The scores of .* crowd")


def events(sign, count=3000):
    """x tells the classes apart, the other way round where |eta| > 1."""
    rng = np.random.default_rng(sign + 1)
    x, y, eta = np.float32([*rng.normal(size=(2, count)), rng.uniform(-2, 2, count)])
    x += np.where(abs(eta) > 1, -sign, sign).astype(np.float32) / 2
    return {"x": x, "y": y, "eta": eta, "t": np.where(abs(eta) > 1, 3 * x, -y)}


def job(regions, regression=False, validation=None, settings="Silent:!Report"):
    loader = DataLoader("data")
    loader.AddVariable("noise := y")
    loader.AddVariable("x")
    loader.AddSpectator("eta")
    if regression:
        loader.AddTarget("t")
        loader.AddRegressionTree(events(1))
    else:
        loader.AddSignalTree(events(1))
        loader.AddBackgroundTree(events(-1))
    for name, tree in (validation or {}).items():
        loader.AddTree(tree, name, treetype=Types.kValidation)
    factory = Factory("job", settings)
    category = factory.BookMethod(loader, Types.kCategory, "Cat", "")
    for number, (cut, variables, kind, *options) in enumerate(regions):
        category.AddMethod(cut, variables, kind, f"part{number}", *options)
    factory.TrainAllMethods()
    if "!Report" not in settings:
        factory.EvaluateAllMethods()
    return category


def test_each_region_has_its_own_method_and_variables():
    category = job(
        [("abs(eta)<=1", "x", "Fisher"), ("abs(eta)>1", "noise:x", "LD", "VarTransform=G")]
    )
    model, tree = pytmva.load(category.weight_file), events(1)
    inner, outer = model.predictor.parts
    assert (inner.columns, outer.columns, outer.method) == ((1,), (0, 1), "LD")
    central = abs(tree["eta"]) <= 1
    slope, offset = inner.predictor.coefficients[0, 0], inner.predictor.offsets[0]
    np.testing.assert_allclose(
        model.predict(tree)[central], slope * tree["x"][central] + offset, 0, 1e-6
    )
    # Two unit Gaussians that lie 1 apart have the area 0.760.
    assert category.GetROCIntegral() == pytest.approx(0.76, abs=0.02)
    assert model.probability(tree).mean() == pytest.approx(0.6, abs=0.03)


def test_a_region_whose_validation_events_lack_a_class_holds_out_its_own():
    central = {name: column[abs(events(1)["eta"]) <= 1] for name, column in events(1).items()}
    regions = [("abs(eta)<=1", "x", "Fisher"), ("abs(eta)>1", "x", "BDT")]
    category = job(regions, validation={"Signal": central, "Background": events(-1, 500)})
    assert category.GetROCIntegral() == pytest.approx(0.75, abs=0.03)


def test_a_faulty_transformation_is_refused_when_its_region_is_added():
    category = Factory("job", "Silent").BookMethod(DataLoader(), "Category", "Cat")
    with pytest.raises(PytmvaError, match="Unknown transformation 'X'"):
        category.AddMethod("", "", "LD", "part", "VarTransform=X")


def test_regression_in_regions():
    category = job([("abs(eta)<=1", "", "LD"), ("abs(eta)>1", ["x"], "LD")], regression=True)
    np.testing.assert_allclose(category.model.predict(events(-1)), events(-1)["t"], 0, 1e-4)


def test_events_in_no_region_are_reported_and_get_no_score():
    with pytest.warns(PytmvaWarning, match=r"\d+ of 3000 training events are in no category"):
        category = job([("abs(eta)<=1", "x", "Fisher")])
    tree = events(1)
    assert np.array_equal(np.isnan(category.model.predict(tree)), abs(tree["eta"]) > 1)
    # Half of each class ranks lowest, which leaves a quarter of the pairs to be told apart.
    assert category.GetROCIntegral() == pytest.approx(0.5 + 0.26 / 4, abs=0.025)
    with pytest.raises(PytmvaError, match=r"remove them with the cut \(eta>0\)"):
        job([("eta>0", "x", "LD")], regression=True)


def test_a_regression_says_that_other_events_are_in_no_region():
    far = events(1, 10) | {"eta": np.full(10, 5.0)}
    category = job([("eta<3", "x", "LD")], regression=True, validation={"Regression": far})
    with pytest.raises(PytmvaError, match="no output for 10 events, which are in no category"):
        _ = category.scores


def test_an_overlap_is_reported_and_goes_to_the_first_region():
    with pytest.warns(PytmvaWarning, match=r"'abs\(eta\)<=1' and 'true' overlap in 1\d\d\d"):
        category = job([("abs(eta)<=1", "x", "Fisher"), ("", "x", "Fisher")])
    assert category.GetROCIntegral() == pytest.approx(0.76, abs=0.02)


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ([], "no regions"),
        ([("pt>0", "x", "LD")], "'pt' is not among the variables and spectators"),
        ([("", "xx", "LD")], "takes 'xx', which is not among.*Did you mean 'x'"),
        (
            [("eta<9", "x", "LD"), ("eta>9", "x", "LD")],
            "'eta>9' has 0 training events of the class",
        ),
        ([("", "x", "Cuts")], "cannot have the method Cuts"),
        ([("", "x", "BDT", "NTree=3")], "no option 'NTree'"),
        ([("eta<9", "x", "LD", "VarTransform=N(y)")], "In the region 'eta<9': .* names 'y'"),
    ],
)
def test_a_faulty_region_is_named(regions, message):
    with pytest.raises(PytmvaError, match=message):
        job(regions)


def test_tmva_reads_the_xml(run_root):
    trees = "NTrees=5:BoostType=Grad"
    category = job(
        [
            ("abs(eta)<=1", "noise:x", "BDT", trees),
            ("eta>1", "x", "Fisher"),
            ("eta<-1.5", "x", "LD"),
            ("eta<-1&&eta>=-1.5", "x", "MLP", "NeuronType=tanh:NCycles=9"),
        ]
    )
    tree, path = events(1, 100), category.GetWeightFileName()
    (theirs,) = real_scores(run_root, [path], [np.c_[tree["y"], tree["x"], tree["eta"]]])
    np.testing.assert_allclose(theirs, category.model.predict(tree), 1e-5, 1e-5)
    np.testing.assert_allclose(theirs, pytmva.load(path).predict(tree), 1e-5, 1e-5)


def test_the_log_and_the_report_show_the_options_of_each_region(capsys):
    job([("eta<=0", "x", "Fisher", "Mahalanobis"), ("eta>0", "x", "HMatrix")], settings="")
    for shown in capsys.readouterr().out, Path("data/job.html").read_text("utf-8"):
        assert "Method=Mahalanobis" in shown
        assert "VarTransform=G" in shown


def test_options_that_a_region_cannot_act_on_are_reported(capsys):
    job([("true", "x", "Fisher", "!H:V:CreateMVAPdfs")], settings="!Report")
    assert "no effect in a region: V, CreateMVAPdfs." in capsys.readouterr().out
