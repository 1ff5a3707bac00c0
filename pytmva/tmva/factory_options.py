"""The options of the Factory itself."""

from dataclasses import dataclass
from typing import Literal

from pytmva.data.sample import Task
from pytmva.options import Options, option
from pytmva.transforms.fitting import parse_chain


@dataclass(frozen=True, kw_only=True)
class FactoryOptions(Options):
    analysis: Literal["Auto", "Classification", "Regression", "Multiclass"] = option(
        "AnalysisType", "Auto", "Auto goes by the number of classes, and the targets."
    )
    defaults: Literal["pytmva", "TMVA"] = option(
        "Defaults", "pytmva", "Whose defaults a method takes for the options that are not given."
    )
    save_models: bool = option("ModelPersistence", True, "Write weight files.")
    print_results: bool = option("ROC", True, "Print the tables of results.")
    silent: bool = option("Silent", False, "Print nothing. Warnings are still issued.")
    colour: bool = option("Color", True, "Use colour and bold type on a terminal.")
    progress_bars: bool = option("DrawProgressBar", True, "Show progress bars on a terminal.")
    verbose: bool = option("V", False, "Give every method the option V.")
    verbosity: Literal["Debug", "Verbose", "Info"] = option(
        "VerboseLevel", "Info", "Debug and Verbose act as V."
    )

    report: bool = option("Report", True, "Write the HTML report, `<loader>/<job>.html`.")
    signal_yield: float = option(
        "SignalYield", 1000.0, "Signal events expected before any cut, for significances.", above=0
    )
    background_yield: float = option(
        "BackgroundYield", 1000.0, "Background events expected before any cut.", above=0
    )
    transformations: str = option(
        "Transformations",
        "I",
        "Also plot the variables after each of these chains, such as D;P;G,D. Methods ignore it.",
    )
    correlations: bool = option(
        "Correlations", False, "Print how the scores correlate with the variables and each other."
    )

    def __post_init__(self) -> None:
        self.chains()

    @property
    def task(self) -> Task | None:
        return None if self.analysis == "Auto" else self.analysis

    def chains(self) -> list[str]:
        """Return the items of Transformations that change something."""
        return [chain for chain in self.transformations.split(";") if parse_chain(chain)]
