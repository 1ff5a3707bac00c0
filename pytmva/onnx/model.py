"""A whole model as an ONNX graph, with its metadata."""

import json

import numpy as np
from onnx import ModelProto, TensorProto, helper

from pytmva import __version__
from pytmva.errors import PytmvaError
from pytmva.model import Model
from pytmva.onnx.forest import forest_scores
from pytmva.onnx.graph import Graph, Tensor
from pytmva.onnx.network import ensemble_scores, network_scores
from pytmva.onnx.transforms import restored, transformed
from pytmva.predictors.ensemble import Ensemble
from pytmva.predictors.forest import Forest
from pytmva.predictors.linear import Linear
from pytmva.predictors.network import Network

# Experiments keep a release of their software, and so of ONNX Runtime, for many years.
IR_VERSION = 7
OPSETS = {"": 13, "ai.onnx.ml": 1}


def model_proto(model: Model) -> ModelProto:
    graph = Graph()
    variables = Tensor(graph, "variables", np.dtype(np.float32))
    x = transformed(model.transforms, variables) if model.transforms else variables
    scores = _scores(model, x)
    if model.target_transforms:
        scores = restored(model.target_transforms, scores)
    is_missing = variables.apply("IsNaN").astype(np.float32).row_sums() > 0
    scores = scores.astype(np.float32).unless(is_missing, np.nan)
    graph.nodes.append(helper.make_node("Identity", [scores.name], ["scores"]))

    widths = {"variables": len(model.variables), "scores": model.predictor.n_outputs}
    first, last = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["events", width])
        for name, width in widths.items()
    )
    used = {name for node in graph.nodes for name in node.input}
    constants = [constant for constant in graph.constants if constant.name in used]
    domains = sorted({node.domain for node in graph.nodes})
    proto = helper.make_model(
        helper.make_graph(graph.nodes, model.title or model.method, [first], [last], constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in domains],
        producer_name="pytmva",
        producer_version=__version__,
    )
    helper.set_model_props(proto, _metadata(model))
    return proto


def _scores(model: Model, x: Tensor) -> Tensor:
    """Return the predictor's outputs in float64."""
    match predictor := model.predictor:
        case Forest():
            return forest_scores(predictor, x)
        case Network():
            return network_scores(predictor, x)
        case Ensemble():
            return ensemble_scores(predictor, x)
        case Linear():
            return x.astype(np.float64) @ predictor.coefficients.T + predictor.offsets
    raise PytmvaError(
        f"{model.title} cannot be exported to ONNX, because its method is {model.method}. "
        "pytmva exports forests, networks and linear methods."
    )


def _metadata(model: Model) -> dict[str, str]:
    outputs = {
        "Classification": [model.title],
        "Multiclass": list(model.classes),
        "Regression": [target.expression for target in model.targets],
    }
    return {
        "method": model.method,
        "title": model.title,
        "task": model.task,
        "variables": json.dumps([variable.expression for variable in model.variables]),
        "labels": json.dumps([variable.label for variable in model.variables]),
        "outputs": json.dumps(outputs[model.task]),
    }
