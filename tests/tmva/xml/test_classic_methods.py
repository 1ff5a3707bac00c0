"""The XML of Cuts, HMatrix, Likelihood and the SVM, against real TMVA in both directions."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva.errors import WeightFileError
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.tmva.xml.real_tmva import TRAINING, cases, real_scores
from tests.training import fit, gaussians

LEVEL = 0.705


def scores(model, inputs, level=LEVEL):
    return model.predict(inputs, signal_efficiency=level if model.method == "Cuts" else None)


@pytest.fixture(scope="module")
def loaded(reference):
    found = {
        folder.name: (
            pytmva.load(folder / "weights.xml.gz"),
            dict(np.load(folder / "expected.npz")),
        )
        for method, folder in cases(reference)
        if method in ("Cuts", "HMatrix", "Likelihood", "SVM")
    }
    assert len(found) >= 12
    return found


def test_every_case_matches_tmva(loaded):
    for name, (model, expected) in loaded.items():
        ours = scores(model, expected["inputs"], expected.get("signal_efficiency"))
        tolerance = 1e-4 if "kde" in name else 1e-5  # TMVA sums its kernels in float32
        np.testing.assert_allclose(ours, expected["outputs"][:, 0], 0, tolerance, err_msg=name)


def test_tmva_gives_the_same_scores_for_what_we_write_back(loaded, run_root):
    with pytest.raises(NotExactError, match="interpolates it again"):
        write_xml(loaded["trained-likelihood-kde"][0], "kde.xml")
    names = [name for name in loaded if "kde" not in name]
    for name in names:
        write_xml(loaded[name][0], f"{name}.xml")
    inputs = [loaded[name][1]["inputs"] for name in names]
    results = real_scores(run_root, [f"{name}.xml" for name in names], inputs, LEVEL)
    for name, events, theirs in zip(names, inputs, results, strict=True):
        np.testing.assert_allclose(theirs, scores(loaded[name][0], events), 0, 1e-5, err_msg=name)


BY_TMVA = [
    "HMatrix VarTransform=G+N",
    "Likelihood NSmooth=2:VarTransform=G+P",
    "Likelihood MinNSmooth=1:MaxNSmooth=5:NAvEvtPerBin=10",
    "Likelihood PDFInterpol=Spline0:TransformOutput",
    "Likelihood PDFInterpol=KDE:KDEborder=Mirror:KDEFineFactor=2",
    "Likelihood PDFInterpol=KDE:KDEborder=Renorm:KDEiter=Adaptive",
    "SVM Kernel=MultiGauss:GammaList=0.5,0.1,0.02",
    "SVM Kernel=Polynomial:Order=3:Theta=0.5:VarTransform=N",
]


def test_fresh_trainings_with_the_background_first_match_tmva(run_root):
    run_root(TRAINING, "Classification", *BY_TMVA)
    paths = [Path(f"data/weights/job_m{i}.weights.xml") for i in range(len(BY_TMVA))]
    inputs = np.random.default_rng(1).normal(0.5, 1.5, (400, 3)).astype(np.float32)
    results = real_scores(run_root, paths, [inputs] * len(paths))
    for booking, path, theirs in zip(BY_TMVA, paths, results, strict=True):
        assert theirs.std() > 0.01, booking
        tolerance = 1e-3 if "KDE" in booking else 1e-5
        np.testing.assert_allclose(
            pytmva.load(path).predict(inputs), theirs, 0, tolerance, err_msg=booking
        )


BY_US = [
    ("Cuts", ""),
    ("Cuts", "VarProp=FSmart:VarTransform=D"),
    ("HMatrix", ""),
    ("Likelihood", ""),
    ("Likelihood", "VarTransform=G+D+N:TransformOutput"),
    ("Likelihood", "NSmooth=1:PDFInterpolSig[0]=KDE:PDFInterpolBkg[1]=Spline0"),
    ("Likelihood", "PDFInterpolSig=Spline0:NbinsBkg[0]=1"),
    ("SVM", ""),
    ("SVM", "VarTransform=None"),
    ("SVM", "Kernel=Linear"),
    ("SVM", "Kernel=Polynomial"),
    ("SVM", "MaxExactEvents=0:NLandmarks=50"),
]


def test_real_tmva_gives_the_scores_of_what_the_factory_trains(run_root):
    x, y = gaussians(1600)
    x[:, 1] += x[:, 0] * y
    x[:, 2] = x[:, 2].round()
    loader, factory = pytmva.DataLoader("dataset"), pytmva.Factory("job", "Silent")
    loader.SetInputVariables(list("abc"))
    for name, rows in ("Background", ~y), ("Signal", y):
        loader.AddTree(dict(zip("abc", x[rows].T, strict=True)), name)
    booked = [factory.BookMethod(loader, kind, f"m{i}", o) for i, (kind, o) in enumerate(BY_US)]
    factory.TrainAllMethods()

    paths, inputs = [method.GetWeightFileName() for method in booked], np.r_[x[:400], 3 * x[:50]]
    results = real_scores(run_root, paths, [inputs] * len(paths), 0.7)
    for booking, method, path, theirs in zip(BY_US, booked, paths, results, strict=True):
        ours = scores(method.model, inputs, 0.7)
        assert theirs[:400:2].mean() > theirs[1:400:2].mean(), booking
        tolerance = 2e-4 if method.kind == "SVM" else 1e-5  # C multiplies float32's rounding
        np.testing.assert_allclose(theirs, ours, 0, tolerance, err_msg=str(booking))
        again, native = pytmva.load(path).predict(inputs), method.model.predict(inputs)
        np.testing.assert_allclose(again, native, 0, tolerance, err_msg=str(booking))


def test_a_sigmoid_kernel_has_no_xml():
    with pytest.raises(NotExactError, match="no sigmoid kernel"):
        write_xml(fit("SVM", "Sigmoid:C=1:Kappa=0.1", *gaussians(100))[0], "model.xml")


@pytest.mark.parametrize(
    ("case", "pattern", "damage", "message"),
    [
        ("cuts-root624", 'nbins="100"', 'nbins="99"', "once for each ibin"),
        ("cuts-root624", "cutMax_2", "cutMax_3", "lacks the attribute cutMax_2"),
        ("hmatrix-root608", r"(<InvHMatB[^>]*>)", r"\1 1", "101 numbers"),
        ("likelihood-root633", 'InterpolMethod="2"', 'InterpolMethod="9"', "not one of TMVA's"),
        ("likelihood-root633", 'MaxNSmooth="20"', 'MaxNSmooth="999999999"', "smoothed over"),
        ("likelihood-root633", 'XMax="[^"]*"', 'XMax="-99"', "no range"),
        ("trained-likelihood-kde", 'finefactor="[^"]*"', 'finefactor="0"', "KDE_finefactor"),
        ("trained-likelihood-kde", 'NBins="60"', 'NBins="99999"', "minutes to rebuild"),
        ("svm-root624", 'NSupVec="94"', 'NSupVec="95"', "NSupVec"),
        ("svm-root624", ">RBF<", ">Prod<", "its kernel is 'prod'"),
        ("svm-root624", 'fGamma="', 'fGamma="-', "negative"),
    ],
)
def test_damaged_files_are_refused(reference, case, pattern, damage, message):
    text = gzip.decompress((reference / "tmva-weights" / case / "weights.xml.gz").read_bytes())
    Path("damaged.xml").write_text(re.sub(pattern, damage, text.decode()))
    with pytest.raises(WeightFileError, match=message):
        pytmva.load("damaged.xml")
