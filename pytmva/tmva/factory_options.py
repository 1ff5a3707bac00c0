"""The options of the Factory itself, and of a CrossValidation."""

from dataclasses import dataclass
from typing import Literal

from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError, warn
from pytmva.methods.base import report_idle
from pytmva.options import Options, option
from pytmva.selection.folds import MAX_FOLDS, Folds
from pytmva.transforms.requests import parse_chain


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


@dataclass(frozen=True, kw_only=True)
class CrossValidationOptions(FactoryOptions):
    n_folds: int | None = option(
        "NumFolds",
        None,
        "The number of folds: 5, or 2 with a SplitExpr or Defaults=TMVA.",
        at_least=2,
        at_most=MAX_FOLDS,
    )
    split_type: Literal["Deterministic", "Random", "RandomStratified"] | None = option(
        "SplitType",
        None,
        "Deterministic with a SplitExpr, and else RandomStratified, which shares out each class.",
    )
    split: str = option(
        "SplitExpr", "", "Each event's fold, from spectators: int([eventID])%int([NumFolds])."
    )
    seed: int | None = option(
        "SplitSeed", None, "Fixes random folds; 100 unless given.", at_least=1
    )
    ensembling: Literal["None", "Avg"] = option(
        "OutputEnsembling",
        "None",
        "With Avg the model averages the folds, as it always does if they are random.",
    )
    fold_files: bool = option(
        "FoldFileOutput", False, "Write `<title>_fold<n>.root` beside the output file, from 1."
    )
    workers: int = option(
        "NumWorkerProcs",
        1,
        "Train so many folds at once, on threads; with 0, one for each core.",
        at_least=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.split and self.split_type not in (None, "Deterministic"):
            raise OptionError(f"A SplitExpr cannot go with SplitType={self.split_type}.")

    @property
    def count(self) -> int:
        return self.n_folds or (2 if self.split or self.defaults == "TMVA" else 5)

    def folds(self, data: TrainingData) -> Folds:
        if self.split:
            report_idle(["SplitSeed"] if self.seed else [])
            return Folds.by_formula(data, self.count, self.split)
        if self.split_type == "Deterministic":
            warn("SplitType=Deterministic has no SplitExpr to go by, so the folds are random.")
        return Folds.at_random(data, self.count, self.seed or 100, self.split_type != "Random")
