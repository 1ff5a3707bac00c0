"""What tuning can optimise, under the names that TMVA gives its figures of merit."""

import re
from typing import NamedTuple, Self

from pytmva.data.sample import Task
from pytmva.errors import OptionError
from pytmva.evaluation.classification import Performance
from pytmva.evaluation.merit import Merit
from pytmva.evaluation.tasks import AnyPerformance
from pytmva.numerics.roc import CutScan, RocCurve

HEADLINE = "ROCIntegral"
"""For the other tasks it stands for their own merit, since it is the default of TMVA's calls."""

_AT_EFFICIENCY = re.compile(r"(SigEffAtBkgEff|BkgRejAtSigEff|BkgEffAtSigEff)0\.?(\d{1,9})", re.A)


class Figure(NamedTuple):
    name: str
    efficiency: float = 0.0

    @classmethod
    def named(cls, name: str, task: Task) -> Self:
        if name != HEADLINE and task != "Classification":
            raise OptionError(f"{task} is tuned on its own loss, so the figure cannot be {name!r}.")
        if name in (HEADLINE, "Separation"):
            return cls(name)
        if (match := _AT_EFFICIENCY.fullmatch(name)) and int(match[2]):
            return cls(match[1], float(f"0.{match[2]}"))
        raise OptionError(
            f"There is no figure {name!r}. There are ROCIntegral, Separation, and SigEffAtBkgEff, "
            "BkgRejAtSigEff or BkgEffAtSigEff with an efficiency, as in SigEffAtBkgEff0.01."
        )

    def of(self, found: AnyPerformance) -> Merit:
        if self.name == HEADLINE:
            return found.merit
        assert isinstance(found, Performance)
        if self.name == "Separation":
            return Merit("separation", found.separation, found.errors.separation, True)
        roc, scan, level = found.roc, found.scan, self.efficiency
        if self.name == "SigEffAtBkgEff":
            kept, error = roc.signal_efficiency_at(level), scan.signal_efficiency_error(level)
            return Merit(f"signal efficiency at {level:g} of background", kept, error, True)
        # With the classes' roles exchanged, the same code gives the background's efficiency.
        roc = RocCurve(roc.thresholds, roc.background_efficiency, roc.signal_efficiency)
        scan = CutScan(scan.thresholds, scan.background, scan.signal)
        kept, error = roc.signal_efficiency_at(level), scan.signal_efficiency_error(level)
        if self.name == "BkgEffAtSigEff":
            return Merit(f"background efficiency at {level:g} of signal", kept, error, False)
        return Merit(f"background rejection at {level:g} of signal", 1 - kept, error, True)
