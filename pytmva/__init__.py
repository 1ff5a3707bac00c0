"""TMVA's workflow for separating signal from background, in pure Python."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Names are imported on first use, so that a job that only scores never loads uproot or training.
_HOMES = {
    "CrossValidation": "pytmva.tmva.cross_validation",
    "DataLoader": "pytmva.tmva.dataloader",
    "Factory": "pytmva.tmva.factory",
    "Formula": "pytmva.data.formula",
    "GaussianMixture": "pytmva.methods.densities.mixture_estimator",
    "KDE": "pytmva.methods.densities.kde_estimator",
    "Model": "pytmva.model",
    "PytmvaError": "pytmva.errors",
    "PytmvaWarning": "pytmva.errors",
    "Reader": "pytmva.tmva.reader",
    "TChain": "pytmva.tmva.tchain",
    "TCut": "pytmva.tmva.tcut",
    "TMVA": "pytmva.tmva.namespace",
    "TMVAGui": "pytmva.tmva.gui",
    "TMVAMultiClassGui": "pytmva.tmva.gui",
    "TMVARegGui": "pytmva.tmva.gui",
    "Types": "pytmva.tmva.types",
    "apply": "pytmva.tmva.apply",
    "best_working_point": "pytmva.evaluation.working_points",
    "bootstrap": "pytmva.evaluation.model_uncertainty",
    "calibrate": "pytmva.evaluation.calibrating",
    "check_calibration": "pytmva.evaluation.reliability",
    "compare": "pytmva.selection.comparing",
    "compression_efficiency": "pytmva.evaluation.compression",
    "cut_table": "pytmva.plots.tables",
    "cut_uncertainty": "pytmva.evaluation.model_uncertainty",
    "draw_confusion": "pytmva.plots.drawing",
    "draw_correlations": "pytmva.plots.drawing",
    "draw_efficiencies": "pytmva.plots.drawing",
    "draw_history": "pytmva.plots.drawing",
    "draw_network": "pytmva.plots.drawing",
    "draw_ranking": "pytmva.plots.drawing",
    "draw_residuals": "pytmva.plots.drawing",
    "draw_roc": "pytmva.plots.drawing",
    "draw_scatter": "pytmva.plots.drawing",
    "draw_scores": "pytmva.plots.drawing",
    "draw_sculpting": "pytmva.plots.drawing",
    "draw_significance": "pytmva.plots.drawing",
    "draw_tree": "pytmva.plots.drawing",
    "draw_variable": "pytmva.plots.drawing",
    "fit_signal_fraction": "pytmva.evaluation.extraction",
    "format_tree": "pytmva.plots.tree_text",
    "from_xgboost": "pytmva.xgboost",
    "gConfig": "pytmva.tmva.namespace",
    "load": "pytmva.tmva.weight_files",
    "register_function": "pytmva.data.formula",
    "set_threads": "pytmva._threads",
    "signal_weight": "pytmva.evaluation.extraction",
    "to_onnx": "pytmva.onnx",
    "tune": "pytmva.tmva.tuning",
    "verify_density": "pytmva.evaluation.verification",
    "verify_discriminant": "pytmva.evaluation.verification",
    "working_point": "pytmva.evaluation.working_points",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "sklearn":  # not in __all__, as it needs an extra
        return import_module("pytmva.sklearn")
    if name not in _HOMES:
        raise AttributeError(f"module 'pytmva' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
