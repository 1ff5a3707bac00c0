"""The options of PDEFoam."""

from dataclasses import dataclass
from typing import Literal

from pytmva.methods.base import MethodOptions
from pytmva.options import option

Kernel = Literal["None", "Gauss", "LinNeighbors"]


@dataclass(frozen=True, kw_only=True)
class PDEFoamOptions(MethodOptions):
    most_cells: int | None = option(
        "nActiveCells", None, "The most cells in a foam.", at_least=1, tmva=500
    )
    least_events: int | None = option(
        "Nmin",
        None,
        "Only a cell with more events is split; with DTLogic, each part keeps at least as many. "
        "Unset, it is chosen on the validation sample.",
        at_least=0,
        tmva=100,
    )
    max_depth: int = option(
        "MaxDepth", 0, "The most levels of cells, the root among them; 0 for any.", at_least=0
    )
    logic: Literal[
        "None",
        "GiniIndex",
        "MisClassificationError",
        "CrossEntropy",
        "GiniIndexWithLaplace",
        "SDivSqrtSPlusB",
    ] = option("DTLogic", "None", "What a split should reduce. With None, it is the variance.")
    n_bins: int = option(
        "nBin", 5, "The least number of bins to cut between; never fewer than 255.", at_least=1
    )
    tail: float = option(
        "TailCut",
        0.001,
        "The share of events beyond each end of the foam, in each variable. They count towards "
        "the outermost cells.",
        at_least=0,
        below=0.5,
    )
    kernel: Kernel | None = option(
        "Kernel",
        None,
        "Give the value of the event's cell, or blend it with those around. Unset, it is chosen "
        "on the validation sample if Nmin is.",
        tmva="None",
    )
    box_share: float | None = option(
        "VolFrac",
        None,
        "Twice the width of Gauss, as a share of the foam's size; 1/15 unless given.",
        above=0,
    )
    votes: bool = option("UseYesNoCell", False, "Give 1 from a purity of a half up, and else -1.")
    seed: int = option("Seed", 1, "The seed that chooses the validation events.", at_least=0)

    separate: bool = option("SigBgSeparate", False, "", inactive=True)
    original_weights: bool = option("FillFoamWithOrigWeights", False, "", inactive=True)
    joint_targets: bool = option("MultiTargetRegression", False, "", inactive=True)
    selection: Literal["Mean", "Mpv"] = option("TargetSelection", "Mean", "", inactive=True)
    without_effect = ("nSampl", "Compress", "CutNmin", "PeekMax")
