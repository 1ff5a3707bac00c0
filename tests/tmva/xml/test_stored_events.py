"""KNN and PDERS against real TMVA."""

import gzip
from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva.errors import WeightFileError
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.methods.densities.test_methods import events, train
from tests.tmva.xml.real_tmva import real_scores

WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 1200)
POINTS = np.vstack([events(200, seed=1)[0], events()[0][::40]])
BOOKINGS = [
    ("KNN", ""),
    ("KNN", "nkNN=15:ScaleFrac=0.7:VarTransform=None"),
    ("KNN", "nkNN=15:!UseWeight:UseKernel:ScaleFrac=1:VarTransform=N"),
    ("KNN", "nkNN=15:Kernel=Gaus:SigmaFact=0.7:ScaleFrac=0"),
    ("PDERS", "Adaptive:Box"),
    ("PDERS", "Sphere:NEventsMin=50:NEventsMax=55:DeltaFrac=1:InitialScale=0.9:VarTransform=None"),
]

# The Reader leaves the options of PDERS unprocessed, unless asked.
PROCESSED = """
import sys
import numpy as np
import ROOT

for path in sys.argv[1:]:
    reader, buffer = ROOT.TMVA.Reader("Silent"), np.zeros(3, np.float32)
    for i in range(3):
        reader.AddVariable(f"x{i}", buffer[i:])
    method = reader.BookMVA("model", path)
    ROOT.gInterpreter.ProcessLine(f"((TMVA::MethodBase*){ROOT.addressof(method)})->ProcessOptions();")
    scores = []
    for buffer[:] in np.load("points.npy"):
        scores.append(reader.EvaluateMVA("model"))
    np.save(path, scores)
"""


def case(reference, name):
    folder = reference / "tmva-weights" / name
    text = gzip.decompress((folder / "weights.xml.gz").read_bytes()).decode()
    return text, np.load(folder / "expected.npz")["inputs"]


def test_tmva_gives_the_scores_of_what_we_train(run_root):
    paths, ours = [f"{i}.xml" for i in range(len(BOOKINGS))], []
    for path, (kind, options) in zip(paths, BOOKINGS, strict=True):
        model, _ = train(kind, *events(), WEIGHTS, options)
        write_xml(model, path)
        ours.append(model.predict(POINTS))
        np.testing.assert_allclose(pytmva.load(path).predict(POINTS), ours[-1], atol=1e-5)
    scores = real_scores(run_root, paths, [POINTS] * len(paths))
    for booking, our, their in zip(BOOKINGS, ours, scores, strict=True):
        np.testing.assert_allclose(our, their, atol=1e-5, err_msg=str(booking))


def test_we_give_the_readers_scores_for_its_rarer_files(reference, run_root):
    knn, inputs = case(reference, "knn-root624")
    pders, more = case(reference, "trained-pders")
    kernel = knn.replace('"UseKernel" modified="Yes">False', '"UseKernel">True')
    texts = [
        kernel,
        kernel.replace(">Gaus<", ">Poln<"),
        knn.replace('"Trim" modified="Yes">False', '"Trim">True').replace(
            'Type="2"', 'Type="1"', 200
        ),
        knn.replace('Weight="1.0', 'Weight="-1.0', 300),
        pders.replace(">Adaptive<", ">RMS<"),
        pders.replace('Name="Signal"', 'Name="Other"')
        .replace('Name="Background"', 'Name="Signal"')
        .replace('type="0"', 'type="1"', 40),
    ]
    paths, points = [Path(f"{i}.xml") for i in range(6)], [inputs] * 4 + [more] * 2
    for path, text in zip(paths, texts, strict=True):
        assert text not in (knn, pders)
        path.write_text(text)
    for path, x, theirs in zip(paths, points, real_scores(run_root, paths, points), strict=True):
        np.testing.assert_allclose(
            pytmva.load(path).predict(x), theirs, atol=1e-5, err_msg=str(path)
        )


def test_the_boxes_and_kernels_of_pders_are_tmvas(run_root):
    sizes = "VarTransform=None:DeltaFrac=2:NEventsMin=40:NEventsMax=90:GaussSigma=0.3"
    write_xml(train("PDERS", *events(), WEIGHTS, f"{sizes}:Box")[0], "box.xml")
    choices = [("RMS", "Gauss"), ("kNN", "Gauss"), ("kNN", "Box")]
    choices += [("Adaptive", k) for k in ("Teepee", "Sinc3", "Sinc11", "Lanczos2", "Lanczos8")]
    for mode, kernel in choices:
        text = Path("box.xml").read_text().replace(">Adaptive<", f">{mode}<")
        Path(f"{mode}{kernel}.xml").write_text(text.replace(">Box<", f">{kernel}<"))
    np.save("points.npy", POINTS)
    run_root(PROCESSED, *(f"{mode}{kernel}.xml" for mode, kernel in choices))
    for mode, kernel in choices:
        ours = train("PDERS", *events(), WEIGHTS, f"{sizes}:{mode}:{kernel}")[0].predict(POINTS)
        theirs = np.load(f"{mode}{kernel}.xml.npy")
        np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=mode + kernel)


@pytest.mark.parametrize(
    ("kind", "options", "change", "reason"),
    [
        ("KNN", "Kernel=Gaus", lambda x, w: (x, w), "unscaled"),
        ("KNN", "", lambda x, w: (x, w - 0.6), "negative"),
        ("KNN", "", lambda x, w: (x.round(), w), "coincide"),
        ("KNN", "", lambda x, w: (x * [1, 1, 0], w), "share a value"),
        ("KNN", "", lambda x, w: (x, w * (np.arange(1200) % 20 == 0)), "needs 100"),
        ("PDERS", "", lambda x, w: (x, w), "Reader would use"),
        ("PDERS", "Adaptive:Box", lambda x, w: (x * [1, 1, 0], w), "constant"),
    ],
)
def test_what_tmva_would_score_differently_is_not_written(kind, options, change, reason):
    values, is_signal = events()
    values, weights = change(values, WEIGHTS)
    with pytest.raises(NotExactError, match=reason):
        write_xml(train(kind, values, is_signal, weights, options)[0], "model.xml")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("trained-knn-regression", ">10<", ">151<", "151 neighbours"),
        ("trained-knn-regression", 'NTgt="1"', 'NTgt="2"', "5 numbers, not 6"),
        ("knn-root624", 'Type="2"', 'Type="3"', "Type other than"),
        ("trained-pders", 'type="1"', 'type="0"', "no positive weight"),
        ("trained-pders", ">1.500000e+02<", ">inf<", "MaxVIterations"),
    ],
)
def test_damage_is_named(reference, name, old, new, message):
    Path("model.xml").write_text(case(reference, name)[0].replace(old, new))
    with pytest.raises(WeightFileError, match=message):
        pytmva.load("model.xml")
