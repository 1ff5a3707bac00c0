"""`AddMethod`, which gives a booked Category one more region."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pytmva.data.formula import Formula
from pytmva.errors import OptionError, PytmvaError
from pytmva.methods.base import Booking
from pytmva.methods.category import CategoryOptions, Region
from pytmva.methods.registry import METHODS
from pytmva.tmva.booked_method import BookedMethod, method_kind
from pytmva.tmva.option_strings import parse_options

_SEPARATOR = re.compile(r"(?<!:):(?![:=])")


def add_method(
    booked: BookedMethod,
    cut: object,
    variables: Any,
    kind: object,
    title: str,
    options: str,
    keywords: Mapping[str, Any],
) -> None:
    """`variables` is a list of labels or expressions, or one text with colons between them."""
    if not isinstance(before := booked.booked_options, CategoryOptions):
        raise PytmvaError(f"AddMethod is for a Category, and {booked.title} is {booked.kind}.")
    kind = method_kind(kind)
    if kind in ("Category", "Cuts"):
        raise OptionError(f"A region of a Category cannot have the method {kind}.")
    is_list = isinstance(variables, list | tuple)
    names: Iterable[str] = map(str, variables) if is_list else _SEPARATOR.split(str(variables))
    parsed = parse_options(METHODS[kind].options, options, keywords, booked.tmva_defaults)
    region = Region(
        Formula(str(cut).strip() or "true").text,
        tuple(filter(str.strip, names)),
        Booking(kind, METHODS[kind], str(title), parsed),
    )
    booked.booked_options, booked.result = replace(before, regions=(*before.regions, region)), None
