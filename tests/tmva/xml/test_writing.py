from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from pytmva.data.variables import Variable
from pytmva.predictors.forest import Preselection
from pytmva.tmva.xml import forest as forest_format
from pytmva.tmva.xml.reading import read_xml
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.tmva.xml.models import VARIABLES, chain, events, forest, linear, with_predictor
from tests.tmva.xml.real_tmva import real_scores

TARGET = (Variable.parse("energy := e * 2"),)
ODD = (
    Variable.parse("a<1&&b>2", 'say "<hi>" & ]]> --> &amp;', "μm\n\x00"),
    Variable.parse("π := TMath::Abs(b)", "it's\ttabbed"),
    Variable.parse('f("x")'),
    Variable.parse("n", is_integer=True),
)
PRESELECTIONS = (
    Preselection(0, None, 1.0, 1),
    Preselection(0, -1.0, None, -1),
    Preselection(3, 1.0, 4.0, -1),
)
CHAINS = ["N", "S", "D", "P", "G", "U", "D_Signal", "G_Background(a,n)", "N(_V1_)+G+D+G+P(a,sum)+U"]
MODELS = {
    "fisher": linear,
    "ld": lambda: linear(method="LD"),
    "ld regression": lambda: linear(np.eye(4)[:2], "LD", targets=(*TARGET, Variable.parse("p"))),
    "grad": lambda: forest("tanh"),
    "votes": lambda: forest("mean", leaves=[-1, 1]),
    "purities": lambda: forest("mean", leaves=[0, 0.3, 0.5, 1], method="RandomForest"),
    "one tree": lambda: forest("mean", 1, [-1, 1, -1], method="DT"),
    "planes": lambda: forest("mean", leaves=[-1, 1], planes=3),
    "preselections": lambda: forest("tanh", preselections=PRESELECTIONS),
    "softmax": lambda: forest("softmax", offsets=[0.0] * 3, classes=("b", "c", "light")),
    "sum": lambda: forest("sum", offsets=[2.5], targets=TARGET),
    "median": lambda: forest("median", targets=TARGET),
    "regression mean": lambda: forest("mean", targets=TARGET),
    "spectators": lambda: forest("tanh", spectators=(Variable.parse("id := event % 2"),)),
    "odd labels": lambda: forest("tanh", variables=ODD, title="a <b>::c", transforms=chain("G,D")),
    "background first": lambda: forest("mean", leaves=[-1, 1], classes=("Background", "Signal")),
    "options": lambda: forest(
        "tanh", options={"Patience": 5, "MaxDepth": 4, "nCuts": None, "Shrinkage": "1:Bad=2"}
    ),
    **{f"trees after {t}": lambda t=t: forest("tanh", transforms=chain(t)) for t in CHAINS},
    **{
        f"target after {text}": lambda text=text: forest(
            "mean",
            leaves=[0.1, 0.4, 0.8],
            targets=TARGET,
            transforms=chain("N"),
            target_transforms=chain(text, events(500)[:, :1]),
        )
        for text in ["N", "S", "U", "G"]
    },
}
# The first rows lie exactly on cuts, and the last far outside the fitted ranges.
INPUTS = np.concatenate([events(300, 5), events(300, 6), 30 * events(20, 7)])


@pytest.fixture(scope="module")
def scores_in_tmva(run_root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    models = {name: make() for name, make in MODELS.items()}
    for text in CHAINS:
        fitted = chain(text)
        models |= {
            (text, i): linear(np.eye(4)[[i]], offset=0.0, transforms=fitted) for i in range(4)
        }
    paths = [folder / f"{index}.xml" for index in range(len(models))]
    for path, model in zip(paths, models.values(), strict=True):
        write_xml(model, path)
    return dict(zip(models, real_scores(run_root, paths, [INPUTS] * len(paths)), strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_real_tmva_gives_our_scores(name, scores_in_tmva):
    ours = MODELS[name]().predict(INPUTS)
    assert ours.std() > 0.01
    np.testing.assert_allclose(scores_in_tmva[name], ours, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("text", CHAINS)
def test_real_tmva_transforms_to_the_same_bits(text, scores_in_tmva):
    theirs = np.column_stack([scores_in_tmva[text, i] for i in range(4)])
    np.testing.assert_array_equal(theirs, chain(text).apply(INPUTS))


@pytest.mark.parametrize("name", MODELS)
def test_a_written_model_reads_back_exactly(name):
    model = MODELS[name]()
    write_xml(model, "model.xml")
    again = read_xml("model.xml")
    np.testing.assert_array_equal(again.predict(INPUTS), model.predict(INPUTS))
    assert (again.title, again.spectators, again.targets) == (
        model.title,
        model.spectators,
        model.targets,
    )


def test_users_text_stays_text():
    write_xml(MODELS["odd labels"](), "model.xml")
    first, second, *_ = ElementTree.parse("model.xml").findall("Variables/Variable")
    assert (first.get("Expression"), first.get("Title")) == ("a<1&&b>2", ODD[0].title)
    assert (first.get("Unit"), second.get("Label")) == ("μm  ", "π")
    assert read_xml("model.xml").variables[2:] == ODD[2:]


def test_the_file_has_what_other_readers_look_for():
    write_xml(MODELS["options"](), "model.xml")
    root = ElementTree.parse("model.xml").getroot()
    sections = "GeneralInfo Options Variables Spectators Classes Transformations MVAPdfs Weights"
    assert [section.tag for section in root] == sections.split()
    assert "[402948]" in root.find("GeneralInfo/Info[@name='ROOT Release']").get("value")
    assert {option.get("name"): option.text for option in root.find("Options")} == {
        "V": "False",
        "NTrees": "12",
        "BoostType": "Grad",
        "UseYesNoLeaf": "False",
        "DoPreselection": "False",
        "MaxDepth": "4",
    }


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: linear(method="Other"), "not Other"),
        (lambda: linear(np.eye(4)[:2]), "one linear function"),
        (lambda: linear(targets=TARGET), "no regression"),
        (lambda: linear(method="BDT"), "only trees"),
        (lambda: forest("sum"), "link 'sum'"),
        (lambda: forest("sum", offsets=[0.0] * 2, targets=TARGET * 2), "2 output"),
        (lambda: forest("sum", offsets=[0.1], targets=TARGET), "round"),
        (lambda: forest("tanh", offsets=[0.5]), "offset"),
        (lambda: with_predictor(forest("tanh"), weights=np.full(12, 0.5)), "no weights"),
        (lambda: with_predictor(forest("mean"), weights=np.full(12, 1e-20)), "too small"),
        (lambda: forest("tanh", preselections=(Preselection(0, 1.0, None, 0),)), "-1 or to 1"),
        (lambda: forest("tanh", preselections=PRESELECTIONS[::-1]), "another order"),
        (lambda: forest("mean", preselections=PRESELECTIONS, targets=TARGET), "two-class"),
        (lambda: linear(variables=VARIABLES[:2] * 2, transforms=chain("N")), "share a label"),
        (
            lambda: forest("mean", targets=TARGET, target_transforms=chain("D", events(50)[:, :1])),
            "cannot undo",
        ),
        (
            lambda: forest(
                "mean", targets=TARGET, target_transforms=chain("G,N", events(50)[:, :1])
            ),
            "only the first",
        ),
    ],
)
def test_what_xml_cannot_hold_is_refused_before_the_disk_is_touched(make, reason):
    with pytest.raises(NotExactError, match=reason):
        write_xml(make(), "weights/model.xml")
    assert not list(Path().iterdir())


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def fail(*arguments):
        raise OSError("disk full")

    Path("model.xml").write_text("old")
    monkeypatch.setattr(forest_format, "_leaf", fail)
    with pytest.raises(OSError, match="disk full"):
        write_xml(forest("tanh"), "model.xml")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"model.xml": "old"}
