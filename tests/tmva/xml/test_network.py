"""MLP and DL files, beyond the reference cases."""

import re
from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva.data.variables import Variable
from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.networks import random_network
from tests.tmva.xml.real_tmva import real_scores

SHORT = "TrainingStrategy=MaxEpochs=20"
BOOKINGS = [
    *(("MLP", f"NCycles=20:HiddenLayers=N+2,3:NeuronType={name}") for name in ("ReLU", "radial")),
    ("MLP", "NCycles=20:HiddenLayers=4:NeuronType=linear:VarTransform=None"),
    ("MLP", "NCycles=20:HiddenLayers=N:TrainingMethod=BFGS:EstimatorType=MSE:VarTransform=N,D"),
    ("MLP", "NCycles=20:HiddenLayers="),
    ("TMlpANN", "NCycles=20"),
    ("CFMlpANN", "NCycles=20"),
    ("Perceptron", ""),
    ("DL", f"{SHORT}:Layout=BNORM,RELU|9,BNORM,SOFTSIGN|7,SYMMRELU|5,LINEAR,BNORM"),
    ("DL", f"{SHORT}:Layout=GAUSS|9,SIGMOID|7,FTANH|5,TANH:ErrorStrategy=SUMOFSQUARES"),
    ("DNN", f"{SHORT}:Layout=TANH|8,LINEAR:VarTransform=N"),
]


def test_real_tmva_gives_the_scores_of_what_we_train(run_root):
    random, loader = np.random.default_rng(0), pytmva.DataLoader("dataset")
    loader.SetInputVariables(["a", "b"])
    inputs = random.normal(size=(2, 1000, 2)) + np.array([[[0, 0]], [[1, 1]]])
    inputs = (inputs * [1, 50] + [0, 200]).astype(np.float32)
    for name, values in zip(["Background", "Signal"], inputs, strict=True):
        loader.AddTree(dict(zip("ab", values.T, strict=True)), name)
    factory = pytmva.Factory("job", "Silent")
    booked = [factory.BookMethod(loader, m, f"m{i}", text) for i, (m, text) in enumerate(BOOKINGS)]
    factory.TrainAllMethods()

    paths, inputs = [method.GetWeightFileName() for method in booked], inputs.reshape(-1, 2)
    scores = real_scores(run_root, paths, [inputs] * len(paths))
    for booking, method, path, theirs in zip(BOOKINGS, booked, paths, scores, strict=True):
        ours = method.model.predict(inputs)
        np.testing.assert_allclose(theirs, ours, atol=1e-5, err_msg=str(booking))
        np.testing.assert_array_equal(pytmva.load(path).predict(inputs), ours, str(booking))
        assert theirs[1000:].mean() > theirs[:1000].mean(), booking


def write(method, activation="tanh"):
    variables = tuple(map(Variable.parse, "ab"))
    write_xml(Model(method, "net", variables, random_network([2, 3, 1], activation)), "net.xml")
    return Path("net.xml")


@pytest.mark.parametrize(("method", "name"), [("MLP", "silu"), ("MLP", "abs"), ("DL", "radial")])
def test_nodes_that_tmva_lacks_are_not_written(method, name):
    with pytest.raises(NotExactError, match=name):
        write(method, name)
    assert not Path("net.xml").exists()


@pytest.mark.parametrize(
    ("method", "old", "new", "message"),
    [
        ("MLP", ">tanh<", ">swish<", "NeuronType 'swish'"),
        ("MLP", '"V" modified="Yes">False', '"NeuronInputType">sqsum', "reads only sum"),
        ("MLP", 'NLayers="3"', 'NLayers="4"', "once for each Index"),
        ("MLP", r'(?<=NSynapses="3">)\S+', "", "holds 2 numbers, not 3"),
        ("MLP", r'(?<=NSynapses="3">)\S+', "1e300", "not finite"),
        ("MLP", r'<Neuron NSynapses="3">.*', "", "takes 1 values, but is given 2"),
        ("DL", 'NetDepth="2"', 'NetDepth="3"', "NetDepth"),
        ("DL", "(?s)<DenseLayer.*?</DenseLayer>", "<ConvLayer/>", "has a ConvLayer"),
        ("DL", 'ActivationFunction="3"', 'ActivationFunction="-1"', "ActivationFunction -1"),
        ("DL", ' Width="3"', ' Width="999999999999"', "holds 6 numbers"),
        ("DL", 'OutputFunction="S"', 'OutputFunction="Q"', "OutputFunction 'Q'"),
    ],
)
def test_damaged_and_unsupported_files_are_refused_by_cause(method, old, new, message):
    path = write(method)
    path.write_text(re.sub(old, new, path.read_text(), count=1))
    with pytest.raises(WeightFileError, match=message):
        pytmva.load(path)
