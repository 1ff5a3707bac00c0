"""Regression and multiclass in TMVA's XML, for the methods other than trees."""

import numpy as np

import pytmva
from pytmva.tmva.xml.writing import write_xml
from tests.other_tasks import blobs, curved
from tests.tmva.xml.real_tmva import real_scores
from tests.training import trained_for

SHORT = "TrainingStrategy=MaxEpochs=5"
WRITTEN = [
    ("Regression", "LD", "", 1),
    ("Regression", "LD", "VarTransform=G,D", 2),
    ("Regression", "MLP", "HiddenLayers=8:NCycles=5:VarTransform=N", 1),
    ("Regression", "MLP", "HiddenLayers=8,4:NeuronType=ReLU:NCycles=5", 2),
    ("Regression", "DL", f"Layout=TANH|8,BNORM,LINEAR:{SHORT}", 2),
    ("Multiclass", "MLP", "HiddenLayers=8:NCycles=5", 3),
    ("Multiclass", "MLP", "HiddenLayers=8:NCycles=5:EstimatorType=MSE:VarTransform=D", 2),
    ("Multiclass", "DL", f"Layout=RELU|8,LINEAR:{SHORT}", 3),
]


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
