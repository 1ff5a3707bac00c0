"""The options of Cuts."""

from dataclasses import dataclass
from typing import Literal

from pytmva.methods.base import MethodOptions
from pytmva.options import option


@dataclass(frozen=True, kw_only=True)
class CutsOptions(MethodOptions):
    sides: Literal["NotEnforced", "FMax", "FMin", "FSmart"] = option(
        "VarProp",
        "NotEnforced",
        "NotEnforced allows cuts on both sides. FMax keeps high values, FMin low ones, and FSmart "
        "those on the side of the signal's mean.",
        per_variable=True,
    )
    range_low: float | None = option(
        "CutRangeMin", None, "The lower cut is at least this.", per_variable=True
    )
    range_high: float | None = option(
        "CutRangeMax",
        None,
        "The upper cut is at most this. If it equals CutRangeMin, neither applies.",
        per_variable=True,
    )
    fitter: Literal["GA", "SA", "MC", "MCEvents", "MINUIT", "EventScan"] | None = option(
        "FitMethod", None, "One search serves all of TMVA's choices."
    )
    efficiencies: Literal["EffSel", "EffPDF"] | None = option(
        "EffMethod", None, "Efficiencies are counted from the events for both choices."
    )
    penalty: float = option(
        "CutPenalty",
        0.4,
        "The background that a cut must remove to be kept, in statistical errors. With 0, a box is "
        "the best for the training events, whatever their luck.",
        at_least=0,
        at_most=100,
        tmva=0.0,
    )
    seed: int = option("Seed", 1, "The seed of the search.", at_least=0)

    without_effect = (
        "SampleSize", "Sigma", "PopSize", "Steps", "Cycles", "SC_steps", "SC_rate", "SC_factor",
        "ConvCrit", "SaveBestGen", "SaveBestCycle", "Trim", "MaxCalls", "InitialTemp", "MinTemp",
        "Eps", "TempScale", "AdaptiveSpeed", "TempAdaptiveStep", "UseDefaultScale",
        "UseDefaultTemp", "KernelTemp", "ErrorLevel", "PrintLevel", "FitStrategy", "PrintWarnings",
        "UseImprove", "UseMinos", "SetBatch", "Tolerance",
    )  # fmt: skip
