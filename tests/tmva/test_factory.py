import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import pytmva
from benchmarks.common import booking, setup_loader
from pytmva import DataLoader, Factory, Types, log
from pytmva.errors import DataError, OptionError, PytmvaError, PytmvaWarning
from pytmva.methods.base import Fit, Method, MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.predictors.linear import Linear
from pytmva.tmva import booked_method
from pytmva.tmva.config import IONames, gConfig
from pytmva.tmva.xml.writing import NotExactError


def tree(shift, seed, count=600):
    rng = np.random.default_rng(seed)
    x, y, z = rng.normal(size=(3, count)).astype(np.float32)
    return {"x": x + shift / 2, "y": y + shift, "z": z, "w": rng.uniform(0.5, 1.5, count)}


def fill(loader, split="SplitMode=Block", shift=1.0):
    for name in "xyz":
        loader.AddVariable(name)
    loader.AddSignalTree(tree(shift, 1))
    loader.AddBackgroundTree(tree(0, 2))
    loader.SetWeightExpression("w")
    loader.PrepareTrainingAndTestTree("", split)
    return loader


@pytest.fixture
def loader():
    return fill(DataLoader("dataset"))


def run(factory):
    factory.TrainAllMethods()
    factory.TestAllMethods()
    factory.EvaluateAllMethods()


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def test_the_whole_job(loader, capsys):
    factory = Factory("job", "out.root", "!V:AnalysisType=Classification")
    booked = factory.BookMethod(loader, Types.kFisher, "F", "!H:VarTransform=D")
    factory.BookMethod(loader, "ld", "L")
    run(factory)

    weights = [f"dataset/weights/job_{t}.weights.{s}" for t in "FL" for s in ("npz", "xml")]
    assert files() == ["dataset/job.html", *weights, "out.root"]
    signal, background = tree(1, 1), tree(0, 2)
    for path in weights[:2]:
        model = pytmva.load(path)
        scores = np.array([model.predict(signal), model.predict(background)])
        for sample, rows in (Types.kTraining, slice(300)), (Types.kTesting, slice(300, None)):
            expected = roc_auc_score(
                np.repeat([1, 0], 300),
                scores[:, rows].ravel(),
                sample_weight=np.append(signal["w"][rows], background["w"][rows]),
            )
            assert factory.GetROCIntegral(loader, "F", 0, sample) == pytest.approx(expected)

    assert factory.GetMethod("dataset", "F") is booked
    result = factory.results(loader)["F"]
    assert (
        booked.GetROCIntegral() == factory.GetROCCurve(loader, "F").area() == result.test.roc_area
    )
    assert booked.GetKSTrainingVsTest("b") == result.background_agreement.p_value
    assert list(factory.GetROCCurve(loader)) == ["F", "L"]
    assert list(factory.ranking()) == list(booked.ranking) == ["y", "x", "z"]

    printed = " ".join(capsys.readouterr().out.split())
    assert "Signal 600 600 300 0 300" in printed
    assert "VarTransform=D: !IgnoreNegWeightsInTraining: !CreateMVAPdfs: Method=Fisher" in printed
    assert f"y {factory.ranking()['y']:.4f} (1) {booked.ranking['y']:.4f} (1)" in printed
    test, errors = result.test, result.test.errors
    assert (
        f"F {test.roc_area:.3f} +- {errors.roc_area:.3f} ({result.training.roc_area:.3f})"
        in printed
    )
    assert (
        f"F {booked.GetSeparation():.3f} +- {errors.separation:.3f} {booked.GetSignificance():.3f}"
        in printed
    )


@pytest.mark.parametrize(("setup", "title"), [("tutorial", "Fisher"), ("higgs7", "LD")])
def test_tutorial_bookings_give_tmvas_roc_area(reference, setup, title):
    loader, factory, (kind, options) = setup_loader(setup), Factory("job", "Silent"), booking(title)
    with pytest.warns(PytmvaWarning, match="no effect in pytmva: PDFInterpolMVAPdf"):
        factory.BookMethod(loader, kind, title, options)
    factory.TrainAllMethods()
    rows = map(str.split, (reference / "baselines.tsv").read_text().splitlines())
    (baseline,) = (float(row[2]) for row in rows if row[:2] == [setup, title])
    assert factory.GetROCIntegral(loader, title) == pytest.approx(baseline, abs=3e-4)


def test_silent_and_without_persistence_or_report_leaves_no_trace(loader, capsys):
    factory = Factory("job", Silent=True, ModelPersistence=False, Report=False)
    factory.BookMethod(loader, "Fisher", "F", H=True, V=True, Method="Mahalanobis")
    run(factory)
    assert (files(), capsys.readouterr().out) == ([], "")
    assert factory.GetMethod(loader, "F").model.options["Method"] == "Mahalanobis"


@pytest.mark.parametrize(
    ("factory_options", "options", "text", "by_default"),
    [
        ("", "H", "Method (default Fisher; Fisher, Mahalanobis)", False),
        ("", "V", "(offset)", False),
        ("V", "", "(offset)", False),
        ("VerboseLevel=Debug", "", "(offset)", False),
        ("", "VerbosityLevel=Error", "Trained in", True),
        ("!ROC", "", "ROC area", True),
    ],
)
def test_options_that_choose_what_is_printed(
    loader, capsys, factory_options, options, text, by_default
):
    for first, second, expected in ("", "", by_default), (factory_options, options, not by_default):
        factory = Factory("job", first, Report=False)
        factory.BookMethod(loader, "Fisher", "F", second)
        run(factory)
        assert (text in capsys.readouterr().out) == expected


def test_style_options_and_gconfig_reach_the_method(loader, monkeypatch):
    styles = []

    def fit(data, options):
        styles.append(log._style.get())
        return METHODS["LD"].fit(data, options)

    monkeypatch.setitem(METHODS, "Spy", Method(MethodOptions, fit))
    monkeypatch.setattr(gConfig(), "style", log.Style())
    for options in "!Color", "!DrawProgressBar":
        factory = Factory("job", f"!ModelPersistence:{options}")
        factory.BookMethod(loader, "Spy", "spy")
        factory.TrainAllMethods()
        gConfig().SetSilent(True)
    assert styles == [log.Style(colour=False), log.Style(silent=True, progress_bars=False)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("Transformations=I;X", "Unknown transformation 'X'"),
        ("Silnet", "Did you mean 'Silent'"),
    ],
)
def test_bad_factory_options(options, message):
    with pytest.raises(OptionError, match=message):
        Factory("job", options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Fischer", "new"), "Did you mean 'Fisher'"),
        ((Types.kPyKeras, "new"), "no method 'PyKeras'"),
        ((26, "new"), "no method 'PyKeras'"),
        (("LD", "first"), "'first' is already booked"),
        (("LD", "FIRST"), "'FIRST' is already booked, as 'first'"),
        (("LD", "new", "VarTransform=D;P"), r"VarTransform=D\+P"),
        (("LD", "new", "Method=Fisher"), "no option 'Method'"),
        (("LD", ""), "needs a title"),
        *((("LD", title), "names of weight files") for title in ["../x", "a\\b", "a\n", "é" * 60]),
    ],
)
def test_bad_bookings_are_refused_at_once(loader, arguments, message):
    factory = Factory("job", "Silent")
    factory.BookMethod(loader, "Fisher", "first")
    with pytest.raises(OptionError, match=message):
        factory.BookMethod(loader, *arguments)
    factory.TrainAllMethods()
    assert list(factory.results()) == ["first"]


def test_calls_out_of_order_say_what_is_missing(loader):
    factory = Factory("job", "Silent")
    with pytest.raises(PytmvaError, match="No method is booked"):
        factory.TrainAllMethods()
    booked = factory.BookMethod(loader, "LD", "L")
    for call in factory.TestAllMethods, factory.EvaluateAllMethods, booked.GetROCIntegral:
        with pytest.raises(PytmvaError, match="TrainAllMethods does that"):
            call()
    with pytest.raises(PytmvaError, match="title 'M'; booked are L"):
        factory.GetROCIntegral(loader, "M")
    with pytest.raises(PytmvaError, match="Nothing is booked on 'other'"):
        factory.GetMethod("other", "L")
    with pytest.raises(AttributeError, match="Did you mean 'TrainAllMethods'"):
        factory.TrainAllMethod()


def test_several_loaders(loader):
    easier = fill(DataLoader("easier"), shift=2)
    factory = Factory("job", "Silent")
    for each in loader, easier:
        factory.BookMethod(each, "LD", "L")
    with pytest.raises(PytmvaError, match="Two loaders have the name 'easier'"):
        factory.BookMethod(DataLoader("easier"), "LD", "M")
    run(factory)
    assert factory.GetROCIntegral("easier", "L") > factory.GetROCIntegral(loader, "L") + 0.1
    assert {Path(path).parts[0] for path in files()} == {"dataset", "easier"}
    with pytest.raises(PytmvaError, match="Name the loader"):
        factory.results()


def test_the_older_factory_with_no_loader():
    factory = fill(Factory("job", "out.root", "Silent"))
    factory.BookMethod(Types.kFisher, "F", "!H")
    run(factory)
    assert files() == [
        "job.html",
        "out.root",
        "weights/job_F.weights.npz",
        "weights/job_F.weights.xml",
    ]
    assert factory.GetROCIntegral("F") == factory.GetROCCurve("F").area() > 0.7


def test_a_half_converted_script_does_not_lose_its_weights(loader):
    factory = Factory("job", "Silent")
    factory.SetBackgroundWeightExpression("2*w")
    factory.BookMethod(loader, "LD", "L")
    with pytest.raises(
        PytmvaError, match="SetBackgroundWeightExpression was called on the Factory"
    ):
        factory.TrainAllMethods()


@pytest.mark.parametrize(
    ("name", "settings", "stem"),
    [
        ("d", {"fWeightFileDir": "w2"}, "d/w2/job_L.weights"),
        ("d", {"fWeightFileDirPrefix": "out/"}, "out/d/weights/job_L.weights"),
        ("d", {"fWeightFileDir": "/w", "fWeightFileExtension": "v2"}, "d/w/job_L.v2"),
        ("", {"fWeightFileDir": "{here}/abs"}, "abs/job_L.weights"),
    ],
)
def test_gconfig_moves_the_weight_files(monkeypatch, name, settings, stem):
    monkeypatch.setattr(gConfig(), "fIONames", IONames())
    for setting, value in settings.items():
        setattr(gConfig().GetIONames(), setting, value.format(here=Path.cwd()))
    factory = Factory("job", "Silent")
    booked = factory.BookMethod(fill(DataLoader(name)), "LD", "L")
    factory.TrainAllMethods()
    assert files() == [f"{stem}.npz", f"{stem}.xml"]
    assert Path(booked.GetWeightFileName()).samefile(f"{stem}.xml")


def test_training_again_trains_only_what_is_new_or_has_new_events(loader):
    factory = Factory("job", "Silent")
    first = factory.BookMethod(loader, "LD", "first")
    factory.TrainAllMethods()
    model = first.model
    factory.BookMethod(loader, "LD", "second")
    with pytest.warns(PytmvaWarning, match="Not trained, and so left out: second"):
        factory.TestAllMethods()
    factory.TrainAllMethods()
    assert first.model is model
    loader.AddVariable("x*y")
    factory.TrainAllMethods()
    assert len(first.model.variables) == 4


def test_with_no_test_events_weights_are_written_and_testing_fails():
    loader = fill(DataLoader("dataset"), "nTrain_Signal=600:nTrain_Background=600")
    factory = Factory("job", "Silent")
    factory.BookMethod(loader, "LD", "L")
    factory.TrainAllMethods()
    assert len(files()) == 2
    with pytest.raises(PytmvaError, match="There are no test events"):
        factory.TestAllMethods()


def test_bad_input_in_any_loader_stops_before_training(loader):
    broken = fill(DataLoader("broken"))
    broken.AddVariable("missing")
    factory = Factory("job", "Silent")
    for each in loader, broken:
        factory.BookMethod(each, "LD", "L")
    with pytest.raises(PytmvaError, match="missing"):
        factory.TrainAllMethods()
    assert files() == []


def test_one_failure_does_not_cost_the_other_methods(loader):
    factory = Factory("job", "out.root", "Silent")
    factory.BookMethod(loader, "LD", "bad", VarTransform="D_Nobody")
    factory.BookMethod(loader, "LD", "good")
    with pytest.raises(PytmvaError, match=r"Training failed for bad: .*Nobody"):
        factory.TrainAllMethods()
    with pytest.warns(PytmvaWarning, match="left out: bad"):
        factory.EvaluateAllMethods()
    assert files() == [
        "dataset/job.html",
        *(f"dataset/weights/job_good.weights.{s}" for s in ("npz", "xml")),
        "out.root",
    ]


def test_an_output_that_overflows_fails_alone(loader, monkeypatch):
    def fit(data, options):
        return Fit(Linear(3, np.full((1, 3), 1e308), np.zeros(1)), options)

    monkeypatch.setitem(METHODS, "Huge", Method(MethodOptions, fit))
    factory = Factory("job", "out.root", "Silent:!ModelPersistence")
    factory.BookMethod(loader, "Huge", "huge")
    factory.BookMethod(loader, "LD", "good")
    factory.TrainAllMethods()
    with pytest.raises(PytmvaError, match="Evaluation failed for huge") as caught:
        factory.EvaluateAllMethods()
    assert isinstance(caught.value.__cause__, DataError)
    assert files() == ["dataset/job.html", "out.root"]
    assert "huge failed" in Path("dataset/job.html").read_text("utf-8")


def test_a_second_job_logs_its_overwrites_and_leaves_the_first_its_own_results(loader, capsys):
    first, second = Factory("job"), Factory("job")
    first.BookMethod(loader, "LD", "M")
    second.BookMethod(fill(DataLoader("dataset"), shift=-1), "Fisher", "M")
    first.TrainAllMethods()
    assert "Overwrote" not in capsys.readouterr().out
    second.TrainAllMethods()
    assert capsys.readouterr().out.count("Overwrote dataset") == 2
    assert pytmva.load("dataset/weights/job_M.weights.xml").method == "Fisher"
    assert first.GetROCIntegral(loader, "M") > 0.7


def test_an_older_xml_never_outlives_its_model(loader, capsys, monkeypatch):
    def refuse(model):
        raise NotExactError("it is too subtle.")

    for kind in "LD", "Fisher":
        factory = Factory("job")
        booked = factory.BookMethod(loader, kind, "M")
        factory.TrainAllMethods()
        monkeypatch.setattr(booked_method, "xml_lines", refuse)
    assert "no XML, and removed the older one: it is too subtle." in capsys.readouterr().out
    assert files() == ["dataset/weights/job_M.weights.npz"]
    assert pytmva.load(booked.GetWeightFileName()).method == "Fisher"


def effective_bdt_options(loader, options, factory_options=""):
    factory = Factory("job", f"Silent:!ModelPersistence:{factory_options}")
    booked = factory.BookMethod(loader, Types.kBDT, "BDT", f"NTrees=3:{options}")
    factory.TrainAllMethods()
    return booked.model.options


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (" BoostType=Bagging", {"BoostType": "Bagging", "UseBaggedBoost": True}),
        ("nCuts=20:Pray", {"NegWeightTreatment": "Pray", "BoostType": "AdaBoost"}),
        ("DoBoostMonitor=kTRUE:UseYesNoLeaf=F", {"DoBoostMonitor": True, "UseYesNoLeaf": False}),
        ("MinNodeSize=0.1", {"MinNodeSize": 0.1}),
        ("UseBaggedBoost=False:BaggedSampleFraction=0", {"UseBaggedBoost": False}),
        ("BoostType=Grad:PruneMethod=CostComplexity", {"PruneMethod": None}),
        ("nCuts=-1", {"nCuts": -1}),
        ("nCuts=2000:UseNvars=9", {"nCuts": 2000, "UseNvars": None}),
        ("IgnoreNegWeightsInTraining=True", {"IgnoreNegWeightsInTraining": True}),
    ],
)
def test_bdt_bookings_from_real_analyses(loader, capsys, options, expected):
    found = effective_bdt_options(loader, options)
    assert {name: found.get(name) for name in expected} == expected
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("nEventsMin=60:MinNodeSize=1:", {"MinNodeSize": 10}),
        ("NNodesMax=5", {"MaxDepth": 2}),
        ("MaxDepth=3:NNodesMax=100000", {"MaxDepth": 11}),
        ("NNodesMax=100000:MaxDepth=3", {"MaxDepth": 11}),
        (
            "UseBaggedGrad:GradBaggingFraction=0.5",
            {"UseBaggedBoost": True, "BaggedSampleFraction": 0.5},
        ),
        (
            "UseBaggedGrad=True:BaggedSampleFraction=1.",
            {"UseBaggedBoost": True, "BaggedSampleFraction": 1},
        ),
        ("UseBaggedBoost:UseNTrainEvents=180", {"BaggedSampleFraction": 0.3}),
        ("!UseBaggedGrad", {"UseBaggedBoost": False}),
        ("NegWeightTreatment=IgnoreNegWeights", {"IgnoreNegWeightsInTraining": True}),
    ],
)
def test_bdt_bookings_with_retired_names(loader, options, expected):
    with pytest.warns(PytmvaWarning, match="is retired|is an old name"):
        found = effective_bdt_options(loader, options)
    assert {name: found[name] for name in expected} == expected


def test_tmvas_defaults_on_request(loader):
    found = effective_bdt_options(loader, "BoostType=Grad", "Defaults=TMVA")
    expected = {"NTrees": 3, "MaxDepth": 3, "MinNodeSize": 5, "nCuts": 20, "Shrinkage": 1}
    assert {name: found[name] for name in expected} == expected
    assert effective_bdt_options(loader, "BoostType=Grad")["Shrinkage"] < 1


@pytest.mark.parametrize("kind", sorted(set(METHODS) - {"Category"}))  # which has regions
def test_the_printed_options_reproduce_the_model(loader, capsys, kind):
    factory = Factory("job", "V")
    first = factory.BookMethod(loader, kind, "first")
    run(factory)
    printed = re.search(r"^VarTransform=.*?(?=Trained in)", capsys.readouterr().out, re.M | re.S)
    second = factory.BookMethod(loader, kind, "second", printed[0])
    factory.TrainAllMethods()
    assert first.GetROCIntegral() > 0.7
    assert np.array_equal(first.scores.test, second.scores.test)
