"""pytmva's methods as scikit-learn estimators."""

from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ModuleNotFoundError(
        "pytmva.sklearn needs scikit-learn: pip install 'pytmva[sklearn]'", name="sklearn"
    )

from pytmva.sklearn.classifier import Classifier
from pytmva.sklearn.regressor import Regressor

__all__ = ["Classifier", "Regressor"]
