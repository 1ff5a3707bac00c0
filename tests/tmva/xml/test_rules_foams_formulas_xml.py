"""The XML of RuleFit, PDEFoam and FDA, against real TMVA."""

from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva.errors import WeightFileError
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.tmva.xml.real_tmva import TRAINING, assert_close, real_scores
from tests.training import gaussians, trained, trained_for

X, Y = gaussians(1000)
TARGET, CLASSES = 50 + X[:, 0] * (1 + X[:, 1]), X.argmax(axis=1)
FORMULAS = [
    "(0)+(1)*tanh(x0)-(2)*exp(-x1*x1/2)+1./2*x2*(3)",
    "(0)*log(1+abs(x0))+(1)*sqrt(abs(x1))/3+(2)*pow(x2,2)+1.5e-1*log10(2+sin(x0))",
    "(0) - -(1)*cos(x0)*atan(x1) + (2)*(sinh(x2)/cosh(x0)) + .1*tan(x1/9)",
    "(0)-x0^2*(1)+(2)*x1**2+(-x2^2)*(3)+2*(x0+x1)^2/50",
    "(0)^2+(1)*sin(x0)^2+(2)/3^2*x1-2^2*x2^3/99+(x0>=x1)*2^-x2/9",
]


def test_tmva_and_we_give_the_same_scores_for_what_we_write(run_root):
    models = [
        *(trained("RuleFit", f"nTrees=8:{o}", X, Y).model for o in ("", "ModRule", "ModLinear")),
        *(trained("PDEFoam", f"Nmin=50:{o}", X, Y).model for o in ("", "UseYesNoCell")),
        *(trained("FDA", f"Formula={formula}", X, Y).model for formula in FORMULAS),
        trained_for("Regression", "PDEFoam", "Nmin=50", X, TARGET).model,
        trained_for("Regression", "FDA", "VarTransform=N", X, TARGET).model,
        trained_for("Multiclass", "FDA", "", X + X[::-1], CLASSES).model,
    ]
    cuts = models[0].predictor.intervals.ravel()
    cuts = cuts[np.isfinite(cuts)]
    places = np.r_[cuts, *(np.nextafter(cuts, np.float32(end)) for end in (-9, 9))]
    inputs = np.r_[X[:100], np.random.default_rng(0).choice(places, (500, 3))]
    paths = [f"{index}.xml" for index in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        write_xml(model, path)
    scores = real_scores(run_root, paths, [inputs] * len(paths))
    for model, path, theirs in zip(models, paths, scores, strict=True):
        assert_close(model.predict(inputs), theirs, path)
        assert_close(pytmva.load(path).predict(inputs), theirs, path)


def test_fresh_trainings_match_tmva_and_its_foams_are_refused_by_name(run_root):
    quick = "nTrees=5:GDTau=0.3:GDNSteps=300"
    bookings = [
        f"RuleFit {quick}:Model=ModRule",
        f"RuleFit {quick}:Model=ModLinear",
        f"RuleFit {quick}:MinImp=0.3",
        "FDA Formula=(0)+(1)*x0^2+pi*(x1>0)*sq(x2):ParRanges=(0,1);(1,2):FitMethod=MC:SampleSize=9",
    ]
    run_root(TRAINING, "Classification", *bookings, "PDEFoam nActiveCells=5")
    *paths, foam = (f"data/weights/job_m{i}.weights.xml" for i in range(len(bookings) + 1))
    for path, theirs in zip(paths, real_scores(run_root, paths, [X] * len(paths)), strict=True):
        assert theirs.std() > 0.01
        assert_close(pytmva.load(path).predict(X), theirs, path)
    with pytest.raises(WeightFileError, match="its method is 'PDEFoam'"):
        pytmva.load(foam)


def test_what_tmva_would_score_differently_is_not_written():
    for model in (
        *(trained("FDA", f"Formula=(0)*({f})", X, Y).model for f in ("x0%2", "x0>>1", "exp(0)")),
        trained("PDEFoam", "Nmin=50:Kernel=Gauss", X, Y).model,
        trained_for("Multiclass", "PDEFoam", "Nmin=50", X, CLASSES).model,
        trained_for("Regression", "FDA", "", X, 2 * X[:, :2] + X[:, 2:]).model,
    ):
        with pytest.raises(NotExactError):
            write_xml(model, "model.xml")


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("RuleFit", 'Selector="0"', f'Selector="{10**30}"', "does not exist"),
        ("RuleFit", 'NRules="', 'NRules="1', "rules, not"),
        ("RuleFit", "<Linear ", "<Other ", "once for each variable"),
        ("RuleFit", "<Cut ", "<Other ", "no conditions"),
        ("RuleFit", 'LearningModel="0"', 'LearningModel="7"', "LearningModel 7"),
        ("FDA", "*x2", "*x7", "'x7'"),
        ("FDA", "*x2", "*other(x0)", "other"),
        ("FDA", "*x2", "*x2+1/2", "remainder"),
        ("FDA", 'NPars="4"', 'NPars="999999999999"', "once for each"),
        ("FDA", 'NDim="1"', 'NDim="2"', "outputs"),
        *(
            ("FDA", '"FDA::', f'"{name}::', f"method is '{name}'")
            for name in ("PyKeras", "PyTorch")
        ),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(kind, old, new, message):
    write_xml(trained(kind, "nTrees=3:GDTau=0" * (kind == "RuleFit"), X, Y).model, "model.xml")
    Path("model.xml").write_text(Path("model.xml").read_text().replace(old, new))
    with pytest.raises(WeightFileError, match=message):
        pytmva.load("model.xml")
