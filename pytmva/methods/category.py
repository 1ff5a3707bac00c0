"""Category: regions of the events, each with its own method and variables."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Integers
from pytmva.composite import region_switch
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError, suggest, warn
from pytmva.methods.base import Booking, Fit, Method, MethodOptions
from pytmva.methods.fitting import fit_model
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.model import Model
from pytmva.parts.part import Choice
from pytmva.predictors.switch import NOWHERE, Switch
from pytmva.transforms.requests import parse_chain


class Region(NamedTuple):
    cut: str
    variables: tuple[str, ...]
    """Labels or expressions. With none, it takes them all."""
    booking: Booking

    def with_options(self, options: MethodOptions) -> "Region":
        return self._replace(booking=self.booking._replace(options=options))


@dataclass(frozen=True, kw_only=True)
class CategoryOptions(MethodOptions):
    regions: tuple[Region, ...] = ()

    def __post_init__(self) -> None:
        if parse_chain(self.transformations):
            raise OptionError("Give VarTransform to each region's method, in AddMethod.")

    def for_share(self, share: float) -> Self:
        regions = (r.with_options(r.booking.options.for_share(share)) for r in self.regions)
        return replace(self, regions=tuple(regions))


def fit(data: TrainingData, options: CategoryOptions) -> Fit:
    regions = options.regions
    if not regions:
        raise OptionError("The method Category has no regions. Call AddMethod on it.")
    switch = region_switch([region.cut for region in regions], data.variables, data.spectators)
    chosen, held = map(switch.choose_among, (data.training, data.validation))
    _report_coverage(switch, data, chosen)

    # All regions are checked before any is trained.
    columns = [_columns(region, data.variables) for region in regions]
    counts = [_counts(region, data, chosen == number) for number, region in enumerate(regions)]
    parts, used, rows = [], [], []
    for number, (region, own) in enumerate(zip(regions, columns, strict=True)):
        log.info(f"Region {region.cut}: {region.booking.title}")
        _report_misplaced(region.booking.options)
        inside = replace(
            data,
            variables=tuple(data.variables[column] for column in own),
            training=_narrowed(data.training[chosen == number], own),
            validation=_narrowed(_if_complete(data.validation[held == number], data), own),
        )
        model, fitted = _fit_region(region, inside)
        parts.append(model.as_part(own))
        used.append(region.with_options(fitted.options))
        labels = ", ".join(variable.label for variable in inside.variables)
        rows.append({"Region": region.cut, "Method": model.title, "Variables": labels})
    table: list[dict[str, object]] = [{**row, **n} for row, n in zip(rows, counts, strict=True)]
    return Fit(
        Choice(len(data.variables), tuple(parts), switch),
        replace(options, regions=tuple(used)),
        tables={"Regions, and their training events": table},
    )


def _fit_region(region: Region, data: TrainingData) -> tuple[Model, Fit]:
    try:
        region.booking.options.check_scopes(len(data.variables))
        return fit_model(region.booking, data)
    except (DataError, OptionError) as error:
        raise type(error)(f"In the region {region.cut!r}: {error}") from error


def _report_misplaced(options: MethodOptions) -> None:
    given = {"H": options.print_help, "V": options.verbose, "CreateMVAPdfs": options.create_pdfs}
    if names := ", ".join(name for name, value in given.items() if value):
        log.info(f"These act on a whole method, and have no effect in a region: {names}.")


def _report_coverage(switch: Switch, data: TrainingData, chosen: Integers) -> None:
    if count := np.count_nonzero(chosen == NOWHERE):
        found = f"{count} of {len(chosen)} training events are in no category."
        if data.task != "Classification":
            cut = "||".join(f"({program.text})" for program in switch.programs)
            raise DataError(f"{found} Add a region for them, or remove them with the cut {cut}")
        warn(
            f"{found} Such events get NaN from predict and -999 from a Reader, and rank lowest in "
            "the results."
        )
    for number, program in enumerate(switch.programs):
        inside = Switch((program,), switch.n_spectators).choose_among(data.training) != NOWHERE
        for other, count in zip(*np.unique(chosen[inside], return_counts=True), strict=True):
            if other != number:
                warn(
                    f"The categories {switch.programs[other].text!r} and {program.text!r} overlap "
                    f"in {count} training events. Such events belong to the first."
                )


def _columns(region: Region, variables: tuple[Variable, ...]) -> list[int]:
    known = {getattr(v, key): i for key in ("label", "expression") for i, v in enumerate(variables)}
    names = [Variable.parse(name).expression for name in region.variables]
    for name in names:
        if name not in known:
            raise OptionError(
                f"The region {region.cut!r} takes {name!r}, which is not among the loader's "
                f"variables.{suggest(name, known)}"
            )
    return [known[name] for name in names] or list(range(len(variables)))


def _counts(region: Region, data: TrainingData, inside: Bools) -> dict[str, int]:
    counts = {}
    for number, name in enumerate(data.class_names):
        weights = data.training.weights[inside & (data.training.classes == number)]
        if not weights.sum() > 0:
            raise DataError(
                f"The region {region.cut!r} has {len(weights)} training events of the class "
                f"{name}, whose weights sum to {weights.sum():g}."
            )
        counts[name] = len(weights)
    return counts


def _if_complete(validation: Sample, data: TrainingData) -> Sample:
    """With none, a method that needs validation events takes them from its training events."""
    totals = np.bincount(validation.classes, validation.weights, len(data.class_names))
    if not len(validation) or totals.min() > 0:
        return validation
    log.info(f"Its validation events lack {data.class_names[totals.argmin()]}, so are not used.")
    return validation[:0]


def _narrowed(sample: Sample, columns: list[int]) -> Sample:
    return replace(sample, values=sample.values.take(columns, axis=1))


CATEGORY = Method(CategoryOptions, fit, robust=True, mixes_within="each", tasks=ALL_TASKS)
