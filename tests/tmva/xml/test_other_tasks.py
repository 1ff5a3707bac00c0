"""Regression and multiclass in TMVA's XML, for the methods other than trees."""

import numpy as np
import pytest

import pytmva
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.other_tasks import blobs, curved
from tests.tmva.xml.real_tmva import real_scores
from tests.training import trained_for

SHORT = "TrainingStrategy=MaxEpochs=5"
WRITTEN = [
    ("Regression", "LD", "", 1),
    ("Regression", "LD", "VarTransform=N(_V_,_T_)", 2),
    ("Regression", "LD", "VarTransform=U", 2),
    ("Regression", "MLP", "HiddenLayers=8:NCycles=5:VarTransform=D,G(_T_)", 1),
    ("Regression", "LD", "VarTransform=G,D", 2),
    ("Regression", "MLP", "HiddenLayers=8:NCycles=5:VarTransform=N", 1),
    ("Regression", "MLP", "HiddenLayers=8,4:NeuronType=ReLU:NCycles=5", 2),
    ("Regression", "DL", f"Layout=TANH|8,BNORM,LINEAR:{SHORT}", 2),
    ("Regression", "KNN", "nkNN=7", 2),
    ("Regression", "PDERS", "NEventsMin=20:KernelEstimator=Box", 1),
    ("Regression", "SVM", "Gamma=0.5:C=1:Epsilon=0.1", 1),
    ("Multiclass", "MLP", "HiddenLayers=8:NCycles=5", 3),
    ("Multiclass", "MLP", "HiddenLayers=8:NCycles=5:EstimatorType=MSE:VarTransform=D", 2),
    ("Multiclass", "DL", f"Layout=RELU|8,LINEAR:{SHORT}", 3),
]

TMVA_TRAINS = """
import numpy as np
import ROOT
from ROOT import TMVA

loader = TMVA.DataLoader("dataset")
for name in "x0", "x1", "x2":
    loader.AddVariable(name, "F")
loader.AddTarget("t")
for i, row in enumerate(np.load("events.npy").tolist()):
    name = ("Signal", "Background")[i % 2] if SVM else "Regression"  # its SVM needs these two
    loader.AddEvent(name, TMVA.Types.kTraining, ROOT.std.vector("double")(row), 1 + i % 3)
    loader.AddEvent(name, TMVA.Types.kTesting, ROOT.std.vector("double")(row), 1)
loader.PrepareTrainingAndTestTree("", "NormMode=NumEvents")
factory = TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Regression")
factory.BookMethod(loader, KIND, KIND, OPTIONS)
factory.TrainAllMethods()
"""


def model_for(task, kind, options, outputs):
    x, truth = curved(400) if task == "Regression" else blobs(400)
    truth = truth[:, :outputs] if task == "Regression" else truth % outputs
    return trained_for(task, kind, options, x, truth).model


def test_real_tmva_gives_the_outputs_of_what_we_train(run_root):
    models, x = [model_for(*booking) for booking in WRITTEN], curved(100, 1)[0]
    paths = [f"{number}.xml" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        write_xml(model, path)
    theirs = real_scores(run_root, paths, [x] * len(paths))
    for booking, model, path, outputs in zip(WRITTEN, models, paths, theirs, strict=True):
        for ours in model, pytmva.load(path):
            np.testing.assert_allclose(ours.predict(x), outputs, 1e-5, 1e-5, err_msg=str(booking))
            assert ours.task == booking[0]


def test_we_give_the_outputs_of_the_svm_and_pders_that_tmva_trains(run_root):
    x, targets = curved(300)
    np.save("events.npy", np.column_stack([x, targets[:, 1]]))
    bookings = {"SVM": "Gamma=0.5:C=1:VarTransform=N", "PDERS": "NEventsMin=20:NEventsMax=40"}
    run_root(
        "".join(
            f"KIND, OPTIONS, SVM = {kind!r}, {options!r}, {kind == 'SVM'}{TMVA_TRAINS}"
            for kind, options in bookings.items()
        )
    )
    paths, points = (
        [f"dataset/weights/job_{kind}.weights.xml" for kind in bookings],
        curved(100, 1)[0],
    )
    for path, theirs in zip(paths, real_scores(run_root, paths, [points] * 2), strict=True):
        assert theirs.std() > 10
        np.testing.assert_allclose(pytmva.load(path).predict(points), theirs, 1e-5, err_msg=path)


@pytest.mark.parametrize(
    ("booking", "reason"),
    [
        (("Regression", "KNN", "nkNN=9:UseKernel", 1), "no kernel in regression"),
        (("Multiclass", "KNN", "nkNN=9", 3), "no multiclass"),
        (("Regression", "PDERS", "NEventsMin=20:KernelEstimator=Box", 2), "one output"),
        (("Multiclass", "PDERS", "NEventsMin=20:KernelEstimator=Box", 2), "one output"),
        (("Regression", "SVM", "Gamma=0.5:C=1:Epsilon=0.1", 2), "one target"),
    ],
)
def test_what_tmva_cannot_evaluate_is_not_written(booking, reason):
    with pytest.raises(NotExactError, match=reason):
        write_xml(model_for(*booking), "model.xml")
