"""MLP, where each neuron lists its outgoing weights, and DL, where each layer holds a matrix."""

import itertools

import numpy as np

from pytmva._arrays import Array
from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.numerics.activations import Activation
from pytmva.predictors.network import Dense, Network, Output, Scaling, folded
from pytmva.predictors.precise_network import PreciseNetwork
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import Lines, digits, element, joined, matrix

_NEURON_TYPES: dict[Activation, str] = {
    "linear": "linear",
    "relu": "ReLU",
    "sigmoid": "sigmoid",
    "tanh": "tanh",
    "radial": "radial",
}
# By their numbers in a DL file. The last is "fast tanh", which a ROOT without VDT computes exactly.
_DL_ACTIVATIONS: tuple[Activation, ...] = (
    "linear", "relu", "sigmoid", "tanh", "abs", "softsign", "gauss", "tanh",
)  # fmt: skip
_DL_OUTPUTS: dict[Output, str] = {"identity": "I", "sigmoid": "S", "softmax": "M"}


def read_mlp(setup: Setup) -> Network:
    if (combination := setup.option("NeuronInputType", "sum")) != "sum":
        raise WeightFileError(f"its NeuronInputType is '{combination}', and pytmva reads only sum")
    name = setup.option("NeuronType", "sigmoid")
    activation = next((ours for ours, its in _NEURON_TYPES.items() if its.lower() == name), None)
    if activation is None:
        raise ValueError(f"the NeuronType '{name}' is not one of TMVA's")
    layout = setup.root.one("Weights/Layout")
    found = layout.indexed("Layer", "Index", layout.integer("NLayers"))
    neurons, layers = [layer.all("Neuron") for layer in found], []
    for sources, targets in itertools.pairwise(neurons):
        last = targets is neurons[-1]
        nodes = len(targets) - (not last)  # the others end in the bias neuron
        weights = np.array([neuron.numbers(nodes) for neuron in sources], np.float32)
        layers.append(Dense(np.ascontiguousarray(weights.T), "linear" if last else activation))
    output: Output = "softmax" if setup.analysis == "Multiclass" else "identity"
    if setup.analysis == "Classification" and setup.option("EstimatorType", "MSE") == "ce":
        output = "sigmoid"
    kind = PreciseNetwork if setup.analysis == "Regression" else Network
    return _checked(kind(setup.n_inputs, tuple(layers), output), setup)


def read_dl(setup: Setup) -> Network:
    weights, width = setup.root.one("Weights"), setup.n_inputs
    if len(weights.children) != weights.integer("NetDepth"):
        raise ValueError(f"<Weights> holds {len(weights.children)} layers, not its NetDepth")
    parts: list[Dense | Scaling] = []
    for layer in weights.children:
        if layer.tag == "DenseLayer":
            parts.append(dense := _read_dense(layer, width))
            width = dense.n_nodes
        elif layer.tag == "BatchNormLayer":
            names = "Training-mu", "Training-variance", "Gamma", "Beta"
            mean, variance, gain, offset = (layer.one(name).numbers(width) for name in names)
            with np.errstate(divide="ignore"):  # Dense refuses what is not finite
                parts.append(Scaling.of(mean, variance + layer.number("Epsilon"), gain, offset))
        else:
            raise WeightFileError(
                f"it has a {layer.tag}, and pytmva reads only dense layers and batch normalisations"
            )
    letter = weights["OutputFunction"]
    output = next((ours for ours, its in _DL_OUTPUTS.items() if its == letter), None)
    if output is None:
        raise ValueError(f"the OutputFunction '{letter}' is not one of TMVA's")
    return _checked(Network(setup.n_inputs, folded(parts), output), setup)


def write_mlp(model: Model) -> Written:
    network, analysis = _network(model), model.task
    *hidden, last = network.layers
    activation, *others = {layer.activation for layer in hidden} or {"linear"}
    outputs = {"Classification": ("identity", "sigmoid"), "Regression": ("identity",)}
    if activation not in _NEURON_TYPES:
        raise NotExactError(f"TMVA has no {activation} nodes; book NeuronType=ReLU or tanh for XML")
    if others:
        raise NotExactError("TMVA's MLP has one type of hidden node")
    if last.activation != "linear":
        raise NotExactError(f"TMVA's MLP has no {last.activation} output node")
    if network.output not in outputs.get(analysis, ("softmax",)):
        raise NotExactError(f"TMVA's MLP has no {network.output} output for {analysis}")

    def layer_lines(index: int, rows: Array) -> Lines:
        neurons = (element("Neuron", digits(row) or None, NSynapses=len(row)) for row in rows)
        return element("Layer", joined(neurons), Index=index, NNeurons=len(rows))

    outgoing = [*(layer.weights.T for layer in network.layers), np.empty((last.n_nodes, 0))]
    layers = joined(itertools.starmap(layer_lines, enumerate(outgoing)))
    options = {
        "HiddenLayers": ",".join(str(layer.n_nodes) for layer in hidden) or "N",
        "NeuronType": _NEURON_TYPES[activation],
        "EstimatorType": "CE" if network.output == "sigmoid" else "MSE",
    }
    weights = element("Weights", element("Layout", layers, NLayers=len(outgoing)))
    return Written("MLP", analysis, options, weights)


def write_dl(model: Model) -> Written:
    network, analysis = _network(model), model.task
    for layer in network.layers:
        if layer.activation not in _DL_ACTIVATIONS:
            raise NotExactError(
                f"TMVA has no {layer.activation} nodes; book a Layout of RELU or TANH for XML"
            )
    weights = element(
        "Weights",
        joined(map(_dense_lines, network.layers)),
        NetDepth=len(network.layers),
        **dict.fromkeys(("InputDepth", "InputHeight", "BatchSize", "BatchDepth", "BatchHeight"), 1),
        **dict.fromkeys(("InputWidth", "BatchWidth"), network.n_inputs),
        OutputFunction=_DL_OUTPUTS[network.output],
        # The Reader needs these, but only training uses them.
        LossFunction="C",
        Initialization="X",
        Regularization=0,
        WeightDecay=0,
    )
    return Written("DL", analysis, {}, weights)


def _read_dense(layer: Element, inputs: int) -> Dense:
    nodes, code = layer.integer("Width"), layer.integer("ActivationFunction")
    if code not in range(len(_DL_ACTIVATIONS)):
        raise ValueError(f"the ActivationFunction {code} is not one of TMVA's")
    weights = layer.one("Weights").numbers(nodes * inputs).reshape(nodes, inputs)
    table = np.column_stack([weights, layer.one("Biases").numbers(nodes)])
    return Dense(table.astype(np.float32), _DL_ACTIVATIONS[code])


def _dense_lines(layer: Dense) -> Lines:
    parts = {"Weights": layer.weights[:, :-1], "Biases": layer.weights[:, -1:]}
    matrices = itertools.starmap(matrix, parts.items())
    code = _DL_ACTIVATIONS.index(layer.activation)
    return element("DenseLayer", joined(matrices), Width=layer.n_nodes, ActivationFunction=code)


def _checked(network: Network, setup: Setup) -> Network:
    if network.n_outputs != setup.n_outputs:
        raise ValueError(f"the network has {network.n_outputs} outputs, not {setup.n_outputs}")
    return network


def _network(model: Model) -> Network:
    network = model.predictor
    if not isinstance(network, Network):
        raise NotExactError(f"TMVA's {model.method} is one network")
    return network
