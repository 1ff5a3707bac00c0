"""The HTML templates, in which all text is escaped."""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from pytmva.plots.chart import Chart, Line, Points, Text, shade, shortened
    from pytmva.plots.page import LARGE, MEDIUM, Bars, Grid, Row
    from pytmva.plots.svg import Frame
    from pytmva.plots.tables import Table

    environment = Environment(
        loader=PackageLoader("pytmva.plots"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Frame=Frame, MEDIUM=MEDIUM, LARGE=LARGE)
    environment.filters |= {"shade": shade, "shortened": shortened}
    for kind in Line, Points, Text, Chart, Table, Grid, Bars, Row:
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    return environment
