"""Writing <Transformations>, with one set of parameters, which TMVA then uses for every class."""

from collections.abc import Iterator, Sequence

from pytmva.data.variables import Variable
from pytmva.model import Model
from pytmva.tmva.xml.base import NotExactError
from pytmva.tmva.xml.markup import Lines, digits, element, joined
from pytmva.tmva.xml.variables import Role
from pytmva.transforms.steps import AnyStep, Cumulative, Flatten, Mix, Normalize


def transformation_lines(model: Model) -> Lines:
    transforms = []
    if model.transforms:
        transforms += [_transform(s, model.variables, "Variable") for s in model.transforms.steps]
    if model.target_transforms:
        if len(model.target_transforms.steps) > 1:
            raise NotExactError("TMVA undoes only the first of several transformations of targets")
        transforms += [
            _transform(s, model.targets, "Target") for s in model.target_transforms.steps
        ]
    return element("Transformations", joined(transforms), NTransformations=len(transforms))


def _transform(step: AnyStep, variables: Sequence[Variable], role: Role) -> Lines:
    selection = _selection(step, variables, role)
    if isinstance(step, Normalize):
        use = "UseOffset" if step.shifts else "NoOffset"
        content = joined([selection, _ranges(step)])
        return element("Transform", content, Name="Normalize", UseOffsetOrNot=use)
    if isinstance(step, Flatten):
        shape = "Gauss" if step.gaussian else "Flat"
        content = joined([selection, *map(_cumulative, step.distributions, range(len(variables)))])
        return element("Transform", content, Name="Gauss", FlatOrGauss=shape)
    if role == "Target":
        raise NotExactError("TMVA cannot undo a decorrelation of targets")
    # Decorrelation has no centre, and without one an offset would swamp the float32 results.
    return element("Transform", joined([selection, _components(step)]), Name="PCA")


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


def _ranges(step: Normalize) -> Lines:
    ranges = (
        element("Range", Index=i, Min=low, Max=high)
        for i, (low, high) in enumerate(zip(step.low.tolist(), step.high.tolist(), strict=True))
    )
    return element("Class", element("Ranges", joined(ranges)), ClassIndex=0)


def _components(step: Mix) -> Iterator[str]:
    count = len(step.columns)
    shared = {"Class": "Combined", "ClassIndex": 0, "NRows": count}
    yield from element("Statistics", digits(step.centre), **shared)
    yield from element("Eigenvectors", digits(step.matrix), **shared, NCols=count)


def _cumulative(distribution: Cumulative, index: int) -> Lines:
    name, edges, bins = f"Cumulative_Var{index}", distribution.edges, len(distribution.heights)
    histogram = element(
        "Histogram",
        digits(distribution.heights),
        Name=f"{name}_original",
        NBins=bins,
        XMin=edges[0],
        XMax=edges[-1],
        HasEquidistantBins=0,
    )
    pdf = element(
        "PDF",
        joined([histogram, element("HistogramBinning", digits(edges), NBins=bins)]),
        Name=name,
        MinNSmooth=0,
        MaxNSmooth=0,
        InterpolMethod=int(distribution.interpolated),
        KDE_type=0,
        KDE_iter=1,
        KDE_border=1,
        KDE_finefactor=0,
    )
    return element("Variable", element("CumulativePDF_cls0", pdf), VarIndex=index)
