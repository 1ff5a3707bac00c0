"""Damaged input gives a result or one of our errors. Any other exception or warning fails."""

import random
import re
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np
import pytest
import uproot
from click.testing import CliRunner

import pytmva
from pytmva import PytmvaError
from pytmva.cli import main
from pytmva.methods.registry import METHODS
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.frozen.write import FILES, MODELS
from tests.jobs import events
from tests.mutating import (
    active_options,
    mutate_native,
    mutated_characters,
    mutated_lines,
    odd_values,
)
from tests.training import gaussians, trained, trained_for

pytestmark = pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")


def refusals(attempt, count):
    """Return the share of seeds that are refused."""
    accepted = 0
    for seed in range(count):
        try:
            with suppress(PytmvaError):
                attempt(random.Random(seed))
                accepted += 1
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise
    return 1 - accepted / count


def score(path, compiled=None):
    """Single events are scored only by a model of the type `compiled`, to compile no others."""
    model = pytmva.load(path)
    x, numbers = np.resize(gaussians(40)[0], (40, len(model.variables))), np.arange(40)
    assert len(model.predict(x, spectators=(numbers,) * len(model.spectators))) == 40
    if numba.typeof(packed := model.for_numba()) == compiled:
        for event in x[:4]:
            with suppress(ValueError):  # which is all that compiled code can raise
                packed.evaluate_all(event, numbers[: len(model.spectators)])


@pytest.mark.parametrize("name", MODELS)
def test_native_files(name):
    source, has_parts = FILES / f"{name}.npz", name in ("blend_step", "choice_of_regions")
    compiled = numba.typeof(pytmva.load(source).for_numba()) if has_parts else None

    def attempt(rng):
        mutate_native(source, "model.npz", rng)
        score("model.npz", compiled)

    assert 0 < refusals(attempt, 200 if has_parts else 25) < 1


def test_xml_files():
    def attempt(rng):
        Path("damaged.xml").write_text(mutated_lines(rng.choice(texts), rng))
        score("damaged.xml")

    texts = []
    for name in MODELS:
        with suppress(NotExactError):
            write_xml(pytmva.load(FILES / f"{name}.npz"), "model.xml")
            texts.append(Path("model.xml").read_text())
    assert len(texts) > 15
    assert 0.2 < refusals(attempt, 300) < 0.8


@pytest.mark.parametrize(
    "text",
    ["Sum$(v*(v>0.5))/max(1,Length$(v))", "x>0?log(x):Alt$(v[1],-9)", "(int)x%2<<1|TMath::Abs(-3)"],
)
def test_formulas(text):
    tree = {"x": np.float32([-1, 0, 2.5]), "v": [[], [1.0], [0.2, 3.0]]}

    def attempt(rng):
        assert len(pytmva.Formula(mutated_characters(text, rng)).evaluate(tree)) == 3

    assert 0.2 < refusals(attempt, 150) < 1


JOB = """name = "job"
variables = [
  "x",
  { expression = "y", type = "F" },
]
spectators = ["mass"]
cut = "noise < 2"
weight = "w"
options = "!Report:!ModelPersistence:SignalYield=10"
split = { nTrain_Signal = 100 , SplitSeed = 7 , ValidationFraction = 0.2 }
classes.Signal = { cut = "other > -3" }
[[samples]]
class = "Signal"
files = "s.root:t"
scale = 2
[[samples]]
class = "Background"
files = ["b.root"]
tree = "t"
use = "split"
[[methods]]
type = "Category"
categories = [{ cut = "mass > -99", type = "LD", variables = ["x"] }]
"""


def test_job_files():
    for name, columns in {"s": events(True, 200), "b": events(False, 200)}.items():
        with uproot.recreate(f"{name}.root") as file:
            file.mktree("t", dict.fromkeys(columns, "f4")).extend(columns)

    def attempt(rng):
        Path("job.toml").write_text(rng.choice([mutated_lines, mutated_characters])(JOB, rng))
        result = CliRunner().invoke(main, "--traceback train job.toml", catch_exceptions=False)
        assert result.exit_code == 0, result.output

    assert 0.2 < refusals(attempt, 80) < 1


BRIEF = {
    "BDT": "NTrees=3",
    "BNN": "ChainLength=24:NNetworks=2:NChains=2:HiddenLayers=2:LeapfrogSteps=2",
    "DL": "Layout=DENSE|4|TANH,BNORM,LINEAR:TrainingStrategy=MaxEpochs=2,BatchSize=16,Momentum=0.5",
    "FDA": "Formula=(0)+tanh((1)*x0):ParRanges=(-1,1);(0,5):Starts=2",
    "KDE": "Bandwidth=0.5",
    "KNN": "nkNN=5",
    "LD": "VarTransform=G_Signal,D(x0,x1)",
    "Likelihood": "Nbins=8:NSmoothSig[0]=1",
    "Mixture": "NComponents=2:NStarts=1",
    "PDEFoam": "Nmin=20",
    "PDERS": "DeltaFrac=2",
    "Perceptron": "NCycles=3",
    "RandomForest": "NTrees=3",
    "RuleFit": "nTrees=2:GDNSteps=20",
    "SVM": "Kernel=MultiGauss:GammaList=0.1,0.2,1:C=1",
    **dict.fromkeys(("MLP", "CFMlpANN", "TMlpANN"), "NCycles=3:HiddenLayers=N-1,2"),
}
BRIEF["DNN"] = BRIEF["DL"]
LENGTHS = r"(Boost_Num|nTrees|GDNSteps|NCycles|N?Starts|Restarts|NChains|Leap\w+|\w*NSmooth)=\d{3}"
"""These may take as long as they ask for."""


@pytest.mark.parametrize("kind", sorted(METHODS.keys() - {"Category"}))
def test_option_strings(kind):
    (x, y), brief = gaussians(120), BRIEF.get(kind, "V")
    odd = [f"{d.name}={v}" for d in active_options(METHODS[kind].options) for v in odd_values(d)]
    odd = [item for item in odd if not (re.match(LENGTHS, item) or item.startswith("Boost_Num"))]

    def attempt(rng):
        if rng.random() < 0.5:
            text = ":".join([brief, *rng.sample(odd, 2)])
        elif re.search(r"\d{4}", text := mutated_characters(brief, rng)):
            text = brief
        assert np.isfinite(trained(kind, text, x, y, test=(x, y)).scores.test).all()

    assert 0 < refusals(attempt, 24) < 1


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("Multiclass", "Shrinkage=1e308"),
        ("Regression", "Shrinkage=9:RegressionLossFunctionBDTG=LeastSquares"),
    ],
)
def test_boosting_that_diverges_says_so(task, options):
    with pytest.raises(PytmvaError, match="Lower Shrinkage"):
        trained_for(
            task, "BDT", f"Grad:NTrees=200:{options}", gaussians(120)[0], np.arange(120) % 3
        )
