"""`pytmva.apply`: from weight files and ROOT files to friend trees of scores."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pytmva import log
from pytmva._executors import Executor
from pytmva.applying.running import Applied, apply_models
from pytmva.data.sources.access import is_url
from pytmva.errors import OptionError
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from pytmva.tmva.config import gConfig
from pytmva.tmva.names import title_branch_name
from pytmva.tmva.weight_files import load

Name: TypeAlias = str | os.PathLike[str]
Weights: TypeAlias = Model | Name


def apply(
    weights: Weights | Iterable[Weights] | Mapping[str, Weights],
    inputs: Name | Iterable[Name],
    output: Name,
    *,
    tree: str = "",
    keep: str | Iterable[str] = (),
    signal_efficiency: float | None = None,
    executor: Executor = None,
    overwrite: bool = False,
) -> list[Applied]:
    """Score files, and write a friend tree for each into the folder `output`.

    `weights` are models or weight files, whose branches are named for their titles, or for their
    keys in a dict. `inputs` are names such as `data/*.root:Events`, and `tree` is that of files
    which name none. `keep` names branches to copy, and `signal_efficiency` is the working point
    of any Cuts.

    Finished outputs are skipped, and files that hold anything else are left alone, unless
    `overwrite` is set. If files fail, an error names them once the others are done; its `results`
    is the list that would have been returned.
    """
    if is_url(str(output)):
        raise OptionError(f"The output must be a folder that is mounted here, not {output}.")
    models = _at_efficiency(_by_branch(weights), signal_efficiency)
    names = [*map(_file_name, _several(inputs))]
    folder = Path(output).expanduser()
    with log.styled(gConfig().style):
        return apply_models(models, names, folder, tree, _several(keep), executor, overwrite)


def _several(given: Any) -> list[Any]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(given) if is_list else [given]


def _file_name(given: Any) -> str:
    if not isinstance(given, str | os.PathLike):
        raise OptionError(
            f"An input is a name such as 'file.root:tree', not a {type(given).__name__}. "
            "A model's predict takes events in other forms."
        )
    return os.fspath(given)


def _by_branch(weights: Any) -> dict[str, Model]:
    is_named = isinstance(weights, Mapping)
    models: dict[str, Model] = {}
    for name, given in weights.items() if is_named else ((None, w) for w in _several(weights)):
        model = given if isinstance(given, Model) else load(given)
        branch = title_branch_name(name or model.title)
        if branch in models:
            raise OptionError(
                f"Two models would have the branch {branch!r}. Name them, as in "
                "-w NAME=FILE or {'NAME': model}."
            )
        models[branch] = model
    if not models:
        raise OptionError("There is no model to apply.")
    return models


def _at_efficiency(models: dict[str, Model], efficiency: float | None) -> dict[str, Model]:
    cuts = {name: model for name, model in models.items() if isinstance(model.predictor, Boxes)}
    if efficiency is None:
        for name, model in cuts.items():
            if len(model.boxes.lower) > 1:
                raise OptionError(f"{name} is a model of cuts, so it needs a signal efficiency.")
        return models
    if not cuts:
        raise OptionError("A signal efficiency is given, but none of the models is Cuts.")
    return models | {name: model.at_efficiency(efficiency) for name, model in cuts.items()}
