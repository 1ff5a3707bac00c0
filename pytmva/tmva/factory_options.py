"""The options of the Factory itself."""

from dataclasses import dataclass
from typing import Literal

from pytmva.errors import OptionError
from pytmva.options import Options, option
from pytmva.transforms.fitting import parse_chain


@dataclass(frozen=True, kw_only=True)
class FactoryOptions(Options):
    analysis: Literal["Auto", "Classification", "Regression", "Multiclass"] = option(
        "AnalysisType", "Auto", "Only classification into two classes is available."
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

    # What TMVA plots of the input variables.
    transformations: str = option("Transformations", "I", "", inactive=True)
    correlations: bool = option("Correlations", False, "", inactive=True)

    def __post_init__(self) -> None:
        if self.analysis in ("Regression", "Multiclass"):
            raise OptionError(
                f"AnalysisType={self.analysis} is not available: pytmva trains classifiers of two "
                "classes."
            )
        for chain in self.transformations.split(";"):
            parse_chain(chain)
