"""Reading the methods that hold others: Boost, Category and CrossValidation."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pytmva.composite import folded, region_switch
from pytmva.data.variables import Variable
from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.parts.kernels import VOTES
from pytmva.parts.part import Blend, Choice, Part
from pytmva.predictors.kinds import AnyPredictor
from pytmva.tmva.option_strings import split_options
from pytmva.tmva.xml.base import Setup
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.parsing import parse
from pytmva.tmva.xml.variables import read_variables

ReadModel = Callable[[Element], Model]

_MOST_FOLDS = 1000


def read_boost(setup: Setup, read_predictor: Callable[[str, Setup], AnyPredictor]) -> Blend:
    setup.require_classification()
    shared = [child for child in setup.root.children if child.tag != "Weights"]
    parts, ballots = [], []
    for member in _listed(setup, "Method", "NMethods"):
        root = Element(setup.root.tag, children=shared + member.children, trees=member.trees)
        given = split_options(member["Options"].replace("~", ""))
        own = setup._replace(root=root, options={name: str(value) for name, value in given})
        method, columns = member["MethodTypeName"], tuple(range(setup.n_inputs))
        parts.append(Part(method, member["MethodName"], columns, read_predictor(method, own)))
        names = "Weight", "MethodSigCut", "MethodSigCutOrientation"
        ballots.append([member.number(name) for name in names])
    vote = setup.option("Boost_Transform", "step")
    if vote not in VOTES:
        raise ValueError(f"the Boost_Transform '{vote}' is not one of TMVA's")
    table = np.array(ballots).reshape(-1, 3)
    if not table[:, 0].sum():
        raise ValueError("the weights of the boosted methods sum to 0")
    table[:, 0] /= table[:, 0].sum()
    return Blend(setup.n_inputs, tuple(parts), table, vote)


def read_category(setup: Setup, read_model: ReadModel) -> Choice:
    variables = read_variables(setup.root, "Variable")
    columns = {variable.expression: column for column, variable in enumerate(variables)}
    regions, parts = _listed(setup, "SubMethod", "NSubMethods"), []
    for region in regions:
        model = read_model(_of_one_method(region))
        if unknown := {variable.expression for variable in model.variables} - set(columns):
            raise ValueError(f"the category {model.title} takes the unknown {sorted(unknown)}")
        parts.append(model.as_part([columns[variable.expression] for variable in model.variables]))
    cuts = [region["Cut"] for region in regions]
    switch = region_switch(cuts, variables, read_variables(setup.root, "Spectator"))
    return Choice(setup.n_inputs, tuple(parts), switch)


def read_folds(setup: Setup, folder: Path, read_model: ReadModel) -> Blend | Choice:
    """TMVA keeps each fold in a file of its own, in the same folder."""
    section, models = setup.root.one("Weights"), []
    count = section.integer("NumFolds")
    if not 1 <= count <= _MOST_FOLDS:
        raise ValueError(f"it has {count} folds")
    for fold in range(1, count + 1):
        name = f"{section['JobName']}_{section['EncapsulatedMethodName']}_fold{fold}.weights.xml"
        if Path(name).name != name or not (folder / name).is_file():
            raise WeightFileError(f"the file of its fold {fold}, '{name}', is not beside it")
        models.append(read_model(_of_one_method(parse(folder / name))))
        if _expressions(models[-1].variables) != _expressions(models[0].variables):
            raise ValueError(f"'{name}' has other variables than the first fold")
    averages = section.get("OutputEnsembling") == "Avg"
    predictor = folded(models, None if averages else section.get("SplitExpr")).predictor
    assert isinstance(predictor, Blend | Choice)
    return predictor


def _listed(setup: Setup, tag: str, count: str) -> list[Element]:
    section = setup.root.one("Weights")
    return section.indexed(tag, "Index", section.integer(count))


def _of_one_method(root: Element) -> Element:
    if root["Method"].partition("::")[0] in ("Category", "CrossValidation"):
        raise WeightFileError("one of its parts is itself made of categories or folds")
    return root


def _expressions(variables: tuple[Variable, ...]) -> list[str]:
    return [variable.expression for variable in variables]
