"""What a weight file holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pytmva import log
from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.predictors.forest import Forest
from pytmva.tmva.weight_files import load, locate


class Facts(msgspec.Struct):
    title: str
    method: str
    task: str
    outputs: list[str]
    """What each is the value of, if there can be several."""
    calibrated: bool
    size: dict[str, int]
    origin: dict[str, str]
    variables: Sequence[Variable]
    targets: Sequence[Variable]
    spectators: Sequence[Variable]
    options: dict[str, Any]


def facts_of(path: Path) -> Facts:
    path = locate(path)
    model = load(path)
    classes = model.classes if model.task == "Multiclass" else ()
    return Facts(
        model.title,
        model.method,
        model.task,
        [*classes, *(target.label for target in model.targets)],
        model.calibration is not None,
        _size(model) | {"bytes": path.stat().st_size},
        {"file": str(path)} | _origin(path),
        model.variables,
        model.targets,
        model.spectators,
        model.options,
    )


def as_json(facts: Facts) -> str:
    return msgspec.json.format(msgspec.json.encode(facts)).decode()


def show(facts: Facts) -> None:
    log.info(f"{facts.title}: {facts.method}, for {facts.task.lower()}")
    if facts.outputs:
        log.info(f"Outputs: {', '.join(facts.outputs)}")
    elif facts.calibrated:
        log.info("It is calibrated, so it also gives probabilities.")
    log.info(f"Size: {', '.join(f'{count:,} {what}' for what, count in facts.size.items())}")
    groups = {
        "Variables": facts.variables,
        "Targets": facts.targets,
        "Spectators": facts.spectators,
    }
    for name, variables in groups.items():
        if variables:
            header = ["Label", "Formula", "Type", "Unit", "Minimum", "Maximum"]
            log.table(name, header, map(_row, variables))
    for name, values in {"Options": facts.options, "Origin": facts.origin}.items():
        if values:
            log.info(f"\n{name}")
            log.info("\n".join(f"  {key} = {value}" for key, value in values.items()))


def _row(variable: Variable) -> list[str]:
    limits = variable.minimum, variable.maximum
    return [
        variable.label,
        variable.expression,
        "integer" if variable.is_integer else "real",
        variable.unit,
        *(f"{limit:.5g}" if any(limits) else "" for limit in limits),
    ]


def _size(model: Model) -> dict[str, int]:
    if isinstance(forest := model.predictor, Forest):
        return {"trees": len(forest.trees), "nodes": len(forest.trees.cut)}
    sizes: list[int] = []
    msgspec.to_builtins(model.predictor, enc_hook=lambda array: sizes.append(array.size))
    return {"stored numbers": sum(sizes)}


def _origin(path: Path) -> dict[str, str]:
    if path.suffix.lower() == ".npz":
        with np.load(path) as arrays:
            return msgspec.json.decode(bytes(arrays["header"]))["libraries"]
    from pytmva.tmva.xml.parsing import parse

    infos = parse(path).all("GeneralInfo/Info")
    return {info.get("name") or "": info.get("value") or "" for info in infos}
