"""The options of FDA."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pytmva._arrays import Float64s
from pytmva.data.formula.parametric import PARAMETER
from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions
from pytmva.methods.cuts.options import CutsOptions
from pytmva.options import option

MOST_PARAMETERS = 1000
_RANGE = re.compile(r"\(([^,()]+),([^,()]+)\)")


@dataclass(frozen=True, kw_only=True)
class FDAOptions(MethodOptions):
    formula: str | None = option(
        "Formula",
        None,
        "A function of the variables x0, x1, ... and the parameters (0), (1), ... Unset, it is "
        "linear in every variable.",
    )
    ranges: str | None = option(
        "ParRanges", None, "Each parameter's limits, such as (-1,1);(0,10). Unset, there are none."
    )
    n_starts: int = option(
        "Starts",
        30,
        "The number of points from which a formula that is not linear in its parameters is fitted.",
        at_least=1,
        at_most=10_000,
    )
    seed: int = option("Seed", 1, "The seed of those points.", at_least=0)

    fitter: Literal["MC", "GA", "SA", "MINUIT"] = option("FitMethod", "MINUIT", "", inactive=True)
    converger: Literal["None", "MINUIT"] = option("Converger", "None", "", inactive=True)
    without_effect = CutsOptions.without_effect  # the two share TMVA's fitters

    def __post_init__(self) -> None:
        self.limits()

    def limits(self) -> Float64s:
        """Return each parameter's lowest and highest value."""
        if self.ranges is None:
            count = max(map(int, PARAMETER.findall(self.formula or "")), default=-1) + 1
        else:
            count = len(texts := [text for text in "".join(self.ranges.split()).split(";") if text])
        if count > MOST_PARAMETERS:
            raise OptionError(f"FDA has {count} parameters; the limit is {MOST_PARAMETERS}.")
        limits = [(-np.inf, np.inf)] * count if self.ranges is None else list(map(_limits, texts))
        return np.array(limits).reshape(-1, 2)


def _limits(text: str) -> tuple[float, float]:
    match = _RANGE.fullmatch(text)
    try:
        low, high = map(float, match.groups() if match else ())
    except ValueError:
        raise OptionError(f"ParRanges has {text!r}, but looks like (-1,1);(0,10).") from None
    if not (low < high or (low == high and np.isfinite(low))):
        raise OptionError(f"ParRanges has {text!r}, which holds no number.")
    return low, high
