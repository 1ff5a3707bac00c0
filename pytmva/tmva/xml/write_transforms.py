"""Writing <Transformations>, where a single set of parameters serves every class."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.predictors.by_class import ByClass
from pytmva.tmva.xml.base import NotExactError, class_numbers
from pytmva.tmva.xml.histograms import pdf_lines
from pytmva.tmva.xml.markup import Lines, digits, element, joined
from pytmva.tmva.xml.variables import Role
from pytmva.transforms.steps import AnyStep, Flatten, Mix, Normalize


def transformation_lines(model: Model) -> Lines:
    transforms = []
    if model.transforms:
        transforms += [_transform([s], model.variables, "Variable") for s in model.transforms.steps]
    if isinstance(model.predictor, ByClass) and model.predictor.chains[0].steps:
        numbers = class_numbers(model.classes)
        if sorted(numbers) != [0, 1]:
            raise NotExactError(
                "TMVA finds each class's transformation by the names Signal and Background"
            )
        by_class = zip(*(model.predictor.chains[side].steps for side in numbers), strict=True)
        transforms += [_transform(steps, model.variables, "Variable") for steps in by_class]
    if model.target_transforms:
        if len(model.target_transforms.steps) > 1:
            raise NotExactError("TMVA undoes only the first of several transformations of targets")
        transforms += [
            _transform([s], model.targets, "Target") for s in model.target_transforms.steps
        ]
    return element("Transformations", joined(transforms), NTransformations=len(transforms))


def _transform(steps: Sequence[Any], variables: Sequence[Variable], role: Role) -> Lines:
    """Write one step, given its parameters for each class in turn or once for all."""
    step = steps[0]
    selection = _selection(step, variables, role)
    if isinstance(step, Normalize):
        use = "UseOffset" if step.shifts else "NoOffset"
        content = joined([selection, *starmap(_ranges, enumerate(steps))])
        return element("Transform", content, Name="Normalize", UseOffsetOrNot=use)
    if isinstance(step, Flatten):
        shape = "Gauss" if step.gaussian else "Flat"
        content = joined([selection, *(_cumulatives(steps, i) for i in range(len(step.columns)))])
        return element("Transform", content, Name="Gauss", FlatOrGauss=shape)
    if role == "Target":
        raise NotExactError("TMVA cannot undo a decorrelation of targets")
    # Decorrelation has no centre, and without one an offset would swamp the float32 results.
    content = joined([selection, *starmap(_components, enumerate(steps))])
    return element("Transform", content, Name="PCA")


def _selection(step: AnyStep, variables: Sequence[Variable], role: Role) -> Lines:
    for column in step.columns:
        chosen = variables[column]
        for earlier in variables[:column]:
            if earlier.label == chosen.label or earlier.expression == chosen.expression:
                raise NotExactError(
                    f"TMVA's transformations would take '{chosen.label}' for '{earlier.label}', "
                    "as they share a label or an expression"
                )

    def side(tag: str) -> Lines:
        items = (
            element(tag, Type=role, Label=variables[i].label, Expression=variables[i].expression)
            for i in step.columns
        )
        return element(tag, joined(items), **{f"N{tag}s": len(step.columns)})

    return element("Selection", joined([side("Input"), side("Output")]))


def _ranges(owner: int, step: Normalize) -> Lines:
    ranges = (
        element("Range", Index=i, Min=low, Max=high)
        for i, (low, high) in enumerate(zip(step.low.tolist(), step.high.tolist(), strict=True))
    )
    return element("Class", element("Ranges", joined(ranges)), ClassIndex=owner)


def _components(owner: int, step: Mix) -> Lines:
    count = len(step.columns)
    shared = {"Class": "Combined", "ClassIndex": owner, "NRows": count}
    yield from element("Statistics", digits(step.centre), **shared)
    yield from element("Eigenvectors", digits(step.matrix), **shared, NCols=count)


def _cumulatives(steps: Sequence[Flatten], index: int) -> Lines:
    def one(owner: int, step: Flatten) -> Lines:
        d = step.distributions[index]
        pdf = pdf_lines(f"Cumulative_Var{index}_{owner}", d.edges, d.heights, d.interpolated)
        return element(f"CumulativePDF_cls{owner}", pdf)

    return element("Variable", joined(starmap(one, enumerate(steps))), VarIndex=index)
