"""From a weight file in TMVA's XML to a model."""

import os
import textwrap
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from pytmva.data.sample import Task
from pytmva.data.variables import Variable
from pytmva.errors import MissingFileError, WeightFileError, warn
from pytmva.model import Model
from pytmva.parts.part import Blend, Choice
from pytmva.predictors.by_class import ByClass
from pytmva.predictors.kinds import AnyPredictor
from pytmva.tmva.xml.base import Setup
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.output_densities import read_calibration
from pytmva.tmva.xml.parsing import parse
from pytmva.tmva.xml.read_composite import read_boost, read_category, read_folds
from pytmva.tmva.xml.read_transforms import read_chain
from pytmva.tmva.xml.registry import FORMATS
from pytmva.tmva.xml.variables import read_variables

_MAX_CLASSES = 10_000
_COMPOSITE = ("Boost", "Category", "CrossValidation")


def read_xml(path: str | os.PathLike[str]) -> Model:
    """Read a weight file, gzipped or not, that TMVA or a converter wrote."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is refused by name
            model = _read_model(Path(path).parent, parse(Path(path)))
    except FileNotFoundError:
        raise MissingFileError(f"The weight file '{path}' does not exist.") from None
    except (ValueError, OSError, EOFError, zlib.error) as error:
        reason = textwrap.shorten(str(error)[:1000], 300)  # it can quote the file
        if isinstance(error, WeightFileError | OSError):
            raise WeightFileError(f"The weight file '{path}' cannot be read: {reason}.") from None
        raise WeightFileError(
            f"The weight file '{path}' is damaged or foreign: {reason}."
        ) from None
    if model.target_transforms and len(model.target_transforms.steps) > 1:
        warn(
            f"The weight file '{path}' transforms its targets more than once. pytmva undoes every "
            "step; TMVA's Reader undoes only the first, so its results differ."
        )
    return model


def _read_model(folder: Path, root: Element) -> Model:
    method, _, title = root["Method"].partition("::")
    if method not in _COMPOSITE:
        _reader(method)
    variables = read_variables(root, "Variable")
    if not variables:
        raise ValueError("it has no variables")
    analysis, classes = _analysis(root), _classes(root)
    targets: tuple[Variable, ...] = ()
    if analysis == "Regression":  # converters can leave the target out
        targets = read_variables(root, "Target") or (Variable.parse("target"),)
    if analysis == "Multiclass" and len(classes) < 2:
        raise ValueError("it is multiclass, but has fewer than two classes")
    n_outputs = len(classes) if analysis == "Multiclass" else len(targets) or 1
    options = {option["name"]: option.text for option in root.all("Options/Option")}
    setup = Setup(root, analysis, len(variables), n_outputs, options, classes)
    predictor = _read_predictor(method, setup, folder)
    if predictor.n_outputs != n_outputs:
        raise ValueError(f"it gives {predictor.n_outputs} outputs, not {n_outputs}")
    return Model(
        method=method,
        title=title or method,
        variables=variables,
        predictor=predictor,
        spectators=read_variables(root, "Spectator"),
        targets=targets,
        classes=classes or (("Regression",) if targets else ("Signal", "Background")),
        transforms=None if _transforms_itself(method, predictor) else read_chain(root, "Variable"),
        target_transforms=read_chain(root, "Target") if targets else None,
        options=dict(options),
        calibration=read_calibration(root) if analysis == "Classification" else None,
    )


def _read_predictor(method: str, setup: Setup, folder: Path) -> AnyPredictor | Blend | Choice:
    if method == "Boost":
        return read_boost(setup, lambda name, own: _reader(name)(own))
    if method == "Category":
        return read_category(setup, partial(_read_model, folder))
    if method == "CrossValidation":
        return read_folds(setup, folder, partial(_read_model, folder))
    return _reader(method)(setup)


def _reader(method: str) -> Callable[[Setup], AnyPredictor]:
    readers = {name: entry.read for name, entry in FORMATS.items() if entry.read}
    if method not in readers:
        known = ", ".join(sorted([*readers, *_COMPOSITE]))
        raise WeightFileError(f"its method is '{method}', and pytmva reads {known}")
    return readers[method]


def _transforms_itself(method: str, predictor: AnyPredictor | Blend | Choice) -> bool:
    if method == "Boost" and isinstance(predictor, Blend):
        predictor = predictor.parts[0].predictor
    return method in ("Category", "CrossValidation") or isinstance(predictor, ByClass)


def _analysis(root: Element) -> Task:
    infos = {info.get("name"): info.get("value") for info in root.all("GeneralInfo/Info")}
    name = infos.get("AnalysisType", "Classification")
    for analysis in get_args(Task):
        if analysis == name.capitalize():
            return analysis
    raise ValueError(f"the AnalysisType '{name}' is not one of TMVA's")


def _classes(root: Element) -> tuple[str, ...]:
    if not root.all("Classes"):
        return ()
    section = root.one("Classes")
    if section.children:
        return tuple(child["Name"] for child in section.children)
    count = section.integer("NClass")  # older files only count them
    if count > _MAX_CLASSES:
        raise ValueError(f"it has {count} classes; the limit is {_MAX_CLASSES}")
    return tuple(f"class{i}" for i in range(count))
