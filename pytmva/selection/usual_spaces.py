"""What is worth tuning in each method, for users who give no space of their own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Booking
from pytmva.options import declarations
from pytmva.selection.spaces import Read, Space, in_effect, ranges_of

# To give one on the left is to decide the one on the right.
_SETTLED_BY = {
    "nEventsMin": "MinNodeSize",
    "NNodesMax": "MaxDepth",
    "GradBaggingFraction": "BaggedSampleFraction",
    "UseNTrainEvents": "BaggedSampleFraction",
    "UseNvars": "UseRandomisedTrees",
}


def usual_space(
    booking: Booking, given: Mapping[str, Any], read: Read, data: TrainingData
) -> Space:
    """Leave out what the user gave, and what has no effect beside that."""
    now, taken = in_effect(booking.options, data.task), _settled(booking, given)
    every = _ranges(booking.kind, now, data)
    left_open = {name: values for name, values in every.items() if name.casefold() not in taken}
    space = Space(ranges_of(left_open, given, read), given, read, data.task, holds_booking=True)
    idle = space.idle()
    return replace(space, ranges={n: values for n, values in space.ranges.items() if n not in idle})


def _settled(booking: Booking, given: Mapping[str, Any]) -> set[str]:
    taken = {name.casefold() for name in given}
    taken |= {new.casefold() for old, new in _SETTLED_BY.items() if old.casefold() in taken}
    for declared in declarations(type(booking.options)):
        if any(given[name] is True and declared.spelling(name) for name in given):  # a bare value
            taken.add(declared.name.casefold())
        if declared.name == "VarTransform" and booking.options.transformations != declared.default:
            taken.add(declared.name.casefold())  # other options are then in the variables' units
    return taken


def _ranges(kind: str, now: Mapping[str, Any], data: TrainingData) -> dict[str, Any]:
    events, variables = data.training.values.shape
    # From a few events to a tenth of them, in percent.
    leaves = {"MinNodeSize": (min(max(400 / events, 0.002), 5.0), 10.0, "log")}
    distances = {"VarTransform": ["G+D", "G", "None"]}
    match kind:
        case "BDT":
            return {
                **({} if now.get("EarlyStopping") else {"NTrees": (50, 1500, "log")}),
                "MaxDepth": (2, 10),
                **leaves,
                "Shrinkage": (0.01, 0.3, "log"),
                "L2Regularisation": (0.3, 300.0, "log"),
                "AdaBoostBeta": (0.05, 1.0, "log"),
                "BaggedSampleFraction": (0.2, 2.0, "log"),
                "UseRandomisedTrees": [False, True],
            }
        case "RandomForest":
            return {**leaves, "UseNvars": (1, variables), "BaggedSampleFraction": (0.2, 2.0, "log")}
        case "DT":
            return {"MaxDepth": (2, 20), **leaves}
        case "MLP" | "TMlpANN" | "CFMlpANN":
            return {
                "HiddenLayers": ["N+5", "32", "32,16", "64,64", "128,32", "64,32,16"],
                "LearningRate": (0.002, 0.05, "log"),
                "WeightDecay": (0.003, 1.0, "log"),
                "Dropout": (0.0, 0.3),
            }
        case "DL" | "DNN":
            shapes = (32,), (32, 16), (64, 64), (128, 32), (64, 64, 64), (256, 64)
            hidden = ("".join(f"DENSE|{width}|RELU," for width in shape) for shape in shapes)
            return {"Layout": [f"{layers}DENSE|{data.n_outputs}|LINEAR" for layers in hidden]}
        case "BNN":
            return {"HiddenLayers": ["16", "16,16", "32,16"], "PriorWidth": [0.5, 1.0, 2.0]}
        case "SVM":
            spread = float(variables)
            if now["VarTransform"] == "None":
                spread = float(data.training.values.var(axis=0, dtype=np.float64).sum())
            return {"C": (0.05, 100.0, "log"), "Gamma": (0.03 / spread, 30 / spread, "log")}
        case "KNN":
            most = min(max(events // 10, 4), 1000)
            return {"nkNN": (3, most, "log"), "UseKernel": [True, False], **distances}
        case "KDE":
            own_widths = now["Bandwidth"].casefold() not in ("cv", "plugin")
            return {"Adaptive": [False, True], **({} if own_widths else distances)}
        case "Mixture":
            return {"NComponents": (1, min(max(events // 200, 2), 32), "log"), **distances}
        case "PDERS":
            return {"KernelEstimator": ["Gauss", "Teepee", "Box"], **distances}
        case "Likelihood":
            binned = {"NAvEvtPerBin": (10, 500, "log"), "NSmooth": (0, 10)}
            rotations = {"VarTransform": ["None", "D", "P", "G+D"]}
            return rotations | binned if "PDFInterpol" in now else rotations
        case "RuleFit":
            return {"nTrees": (10, 150, "log"), "GDTau": (0.0, 1.0)}
        case "PDEFoam":
            most = max(events // 4, 20)
            return {"Nmin": (10, most, "log"), "Kernel": ["None", "Gauss", "LinNeighbors"]}
        case "Cuts":
            return {"CutPenalty": [0.0, 0.2, 0.8, 1.6]}
    return {}
