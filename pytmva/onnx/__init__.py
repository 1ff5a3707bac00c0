"""Export to ONNX, for scoring in C++ and elsewhere with ONNX Runtime."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pytmva._files import replacing
from pytmva.errors import PytmvaError
from pytmva.model import Model

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Model, path: str | os.PathLike[str] | None = None) -> "ModelProto":
    """Return a forest, network or linear model as ONNX, and write it to `path` if one is given.

    The input `variables` is float32 of shape (events, variables). The output `scores` is float32
    of shape (events, outputs), and holds what `model.predict` gives.
    """
    if not find_spec("onnx"):
        raise ModuleNotFoundError(
            "Export to ONNX needs the package onnx: pip install 'pytmva[onnx]'", name="onnx"
        )
    from pytmva.onnx.model import model_proto

    if not isinstance(model, Model):
        raise PytmvaError(
            f"to_onnx takes a model, not a {type(model).__name__}. Get one from pytmva.load, "
            "from a booked method's .model, or from an estimator's .model_."
        )
    proto = model_proto(model)
    if path is not None:
        with replacing(Path(path).expanduser()) as temporary:
            temporary.write_bytes(proto.SerializeToString())
    return proto
