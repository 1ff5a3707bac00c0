"""Writing the methods that hold others: Boost and Category."""

from collections.abc import Callable

import msgspec

from pytmva.model import Model
from pytmva.parts.part import Blend, Choice, Part
from pytmva.predictors.by_class import ByClass
from pytmva.tmva.xml.base import NotExactError, Written
from pytmva.tmva.xml.markup import Lines, element, joined

_SELECTS_VARIABLES = ("Fisher", "LD", "MLP")


def write_boost(model: Model, blend: Blend, write: Callable[[Model], Written]) -> Written:
    if model.task != "Classification":
        raise NotExactError("TMVA boosts only classifiers of two classes")
    members = []
    for index, (part, (share, cut, side)) in enumerate(
        zip(blend.parts, blend.ballots, strict=True)
    ):
        if isinstance(part.predictor, ByClass) and part.predictor.chains[0].steps:
            raise NotExactError("TMVA has one transformation for all of the boosted methods")
        own = write(_alone(part, model))
        members.append(
            element(
                "Method",
                own.weights,
                Index=index,
                Weight=share,
                MethodSigCut=cut,
                MethodSigCutOrientation=side,
                MethodTypeName=own.method,
                MethodName=part.title,
                JobName="job",
                Options=":".join(f"{k}={v}" for k, v in {"V": False, **own.options}.items()),
            )
        )
    options = {"Boost_Num": len(members), "Boost_Transform": blend.vote}
    weights = element("Weights", joined(members), NMethods=len(members))
    return Written("Boost", "Classification", options, weights)


def write_category(
    model: Model, choice: Choice, sections: Callable[[Model], tuple[Written, Lines]]
) -> Written:
    from pytmva.data.formula import Formula

    if model.task != "Classification":
        raise NotExactError("TMVA's Reader is known to match only for categories of two classes")
    if not model.spectators:
        raise NotExactError("TMVA's Reader crashes on categories with no spectator")
    declared = {each.expression for each in (*model.variables, *model.spectators)}
    regions = []
    for index, (part, cut) in enumerate(zip(choice.parts, choice.switch.programs, strict=True)):
        if not Formula(cut.text).branches <= declared:
            raise NotExactError(f"TMVA's Reader has no branch for every name in {cut.text!r}")
        own = _alone(part, model)
        if any(":" in variable.expression for variable in own.variables):
            raise NotExactError("TMVA splits a category's list of variables at every colon")
        written, lines = sections(own)
        is_leading = part.columns == tuple(range(len(part.columns)))
        if not (is_leading or written.method in _SELECTS_VARIABLES):
            raise NotExactError(f"TMVA's Reader would give {part.title} the first variables")
        regions.append(
            element(
                "SubMethod",
                lines,
                Index=index,
                Method=f"{written.method}::{part.title}",
                Cut=cut.text,
                Variables=":".join(variable.expression for variable in own.variables),
            )
        )
    weights = element("Weights", joined(regions), NSubMethods=len(regions))
    return Written("Category", "Classification", {}, weights)


def _alone(part: Part, whole: Model) -> Model:
    return msgspec.structs.replace(
        whole,
        method=part.method,
        title=part.title,
        variables=tuple(whole.variables[column] for column in part.columns),
        predictor=part.predictor,
        transforms=part.transforms,
        options=part.options or whole.options,
        calibration=None,
    )
