"""From a model to a weight file that real TMVA evaluates to the same scores."""

import os
from pathlib import Path

from pytmva import __version__
from pytmva._files import replacing
from pytmva.model import Model
from pytmva.parts.part import Blend, Choice
from pytmva.tmva.xml.base import NotExactError, Written
from pytmva.tmva.xml.markup import Lines, element, joined, write_lines
from pytmva.tmva.xml.output_densities import density_lines
from pytmva.tmva.xml.registry import FORMATS
from pytmva.tmva.xml.variables import variable_lines
from pytmva.tmva.xml.write_composite import write_boost, write_category
from pytmva.tmva.xml.write_transforms import transformation_lines

__all__ = ["NotExactError", "stage_xml", "write_xml", "xml_lines"]

# Readers go by these. From TMVA 4.2.1 an MLP's tanh may be approximated, to 1e-4, and CMSSW's own
# reader takes from ROOT's release whether to cut at >= or at >.
_RELEASES = {"TMVA Release": "4.2.0 [262656]", "ROOT Release": "6.38/04 [402948]"}
_BUFFER_BYTES = 2**18


def write_xml(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the file whole or not at all. NotExactError is raised before the disk is touched."""
    lines = xml_lines(model)
    with replacing(Path(path).expanduser()) as staged:
        stage_xml(lines, staged)


def stage_xml(lines: Lines, path: Path) -> None:
    """Write `xml_lines` to a temporary file, which the caller puts in place."""
    with path.open("w", _BUFFER_BYTES, encoding="utf-8", newline="\n") as file:
        file.write('<?xml version="1.0"?>\n')
        write_lines(file, lines)


def xml_lines(model: Model) -> Lines:
    written, lines = _sections(model)
    return element("MethodSetup", lines, Method=f"{written.method}::{model.title}")


def _written(model: Model) -> Written:
    if model.method == "CrossValidation":
        raise NotExactError("TMVA would round event numbers, and needs a file for each fold")
    if isinstance(model.predictor, Blend):
        return write_boost(model, model.predictor, _written)
    if isinstance(model.predictor, Choice):
        return write_category(model, model.predictor, _sections)
    if model.method not in FORMATS:
        raise NotExactError(
            f"pytmva writes TMVA's XML for {', '.join(FORMATS)}, not {model.method}"
        )
    return FORMATS[model.method].write(model)


def _sections(model: Model) -> tuple[Written, Lines]:
    written = _written(model)
    infos = _RELEASES | {"Creator": f"pytmva {__version__}", "AnalysisType": written.analysis}
    options = (
        element("Option", str(value), name=name, modified="Yes")
        for name, value in {"V": False, **written.options}.items()
    )
    # With several classes, TMVA would look for a set of parameters each to restore the targets.
    names = ("Regression",) if model.targets else model.classes or ("Signal", "Background")
    classes = (element("Class", Name=name, Index=i) for i, name in enumerate(names))
    sections = [
        element("GeneralInfo", joined(element("Info", name=k, value=v) for k, v in infos.items())),
        element("Options", joined(options)),
        variable_lines(model.variables, "Variable"),
        variable_lines(model.spectators, "Spectator"),
        element("Classes", joined(classes), NClass=len(names)),
        variable_lines(model.targets, "Target") if model.targets else (),
        transformation_lines(model),
        density_lines(model),
        written.weights,
    ]
    return written, joined(sections)
