"""TMVA's global settings, which scripts reach through `gConfig()`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytmva._threads import set_threads
from pytmva.errors import OptionError, suggest, warn
from pytmva.log import Style


@dataclass(slots=True)
class IONames:
    """Weight files are `<prefix>/<loader>/<dir>/<job>_<title>.<extension>.npz` and `.xml`."""

    fWeightFileDirPrefix: str = ""
    fWeightFileDir: str = "weights"
    fWeightFileExtension: str = "weights"

    def weight_file(self, dataset: str, job: str, title: str) -> Path:
        """Return the path of a method's native weight file."""
        name = f"{job}_{title}.{self.fWeightFileExtension}.npz"
        return self._path(dataset, self.fWeightFileDir, name)

    def report_file(self, dataset: str, job: str) -> Path:
        return self._path(dataset, f"{job or 'report'}.html")  # ".html" would be a hidden file

    def _path(self, *parts: str) -> Path:
        # Joined as text, as in TMVA: an absolute part does not discard those before it.
        return Path("/".join(filter(None, map(str, (self.fWeightFileDirPrefix, *parts)))))


_ACTIVE_PLOT_SETTINGS = {  # each with its least value
    "fNbins1D": 1,
    "fNbinsMVAoutput": 1,
    "fNbinsXOfROCCurve": 1,
    "fMaxNumOfAllowedVariablesForScatterPlots": 0,
}
_LARGEST_PLOT_SETTING = 10_000


class VariablePlotting:
    """TMVA's plot settings, with its defaults. Some are only accepted, and have no effect."""

    fTimesRMS = 8.0
    fNbins1D = 40
    fNbins2D = 300
    fMaxNumOfAllowedVariables = 200
    fMaxNumOfAllowedVariablesForScatterPlots = 20
    fNbinsMVAoutput = 40
    fNbinsXOfROCCurve = 100
    fUsePaperStyle = False
    fPlotFormat = 0

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(self, name):
            raise AttributeError(f"There is no plot setting {name!r}.{suggest(name, dir(self))}")
        if name not in _ACTIVE_PLOT_SETTINGS:
            warn(f"Accepted, but with no effect in pytmva: {name}.")
        elif value in (allowed := range(_ACTIVE_PLOT_SETTINGS[name], _LARGEST_PLOT_SETTING + 1)):
            value = int(value)
        else:
            raise OptionError(
                f"{name} takes a whole number from {allowed[0]} to {allowed[-1]}, not {value!r}."
            )
        super().__setattr__(name, value)


class Config:
    def __init__(self) -> None:
        self.fIONames = IONames()
        self.fVariablePlotting = VariablePlotting()
        self.style = Style()
        """What a Factory may print at most; its own options can only take away from this."""

    @staticmethod
    def Instance() -> "Config":
        return _CONFIG

    def GetIONames(self) -> IONames:
        return self.fIONames

    def GetVariablePlotting(self) -> VariablePlotting:
        return self.fVariablePlotting

    def SetSilent(self, silent: bool) -> None:
        self.style = self.style._replace(silent=silent)

    def SetUseColor(self, colour: bool) -> None:
        self.style = self.style._replace(colour=colour)

    def SetDrawProgressBar(self, draw: bool) -> None:
        self.style = self.style._replace(progress_bars=draw)

    def EnableMT(self, threads: int = 0) -> None:
        set_threads(threads or None)

    def DisableMT(self) -> None:
        set_threads(1)


_CONFIG = Config()


def gConfig() -> Config:
    return _CONFIG
