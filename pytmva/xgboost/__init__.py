"""Import of forests that XGBoost has trained, from its JSON file."""

from pytmva.xgboost.importing import from_xgboost

__all__ = ["from_xgboost"]
