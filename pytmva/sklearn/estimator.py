"""What the classifier and the regressor share: options as parameters, input, and training."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pytmva import log
from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import kernel
from pytmva.data.sample import Dataset, Sample, Task, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError
from pytmva.methods.base import MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.model import Model
from pytmva.numerics.tables import READABLE
from pytmva.tmva.booked_method import method_kind
from pytmva.tmva.option_strings import parse_items
from pytmva.training import Trainer
from pytmva.transforms.steps import Mix


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Every option of the method is a parameter, whether or not it was given at construction.

    As scikit-learn asks, nothing is checked before `fit`.
    """

    model_: Model

    def __init__(self, method: str = "BDT", **options: Any) -> None:
        self.method = method
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, **self._options}

    def set_params(self, **params: Any) -> Self:
        self.method = params.pop("method", self.method)
        self._options = self._options | params
        return self

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_options", ()):
            return self._options[name]
        return super().__getattribute__(name)  # which raises the usual error

    def __setattr__(self, name: str, value: Any) -> None:
        if name.islower() and name not in vars(self).get("_options", ()):
            super().__setattr__(name, value)
        else:  # every option has a capital letter
            self.set_params(**{name: value})

    @property
    def feature_importances_(self) -> Float64s:
        """The method's own ranking of the features, scaled to a sum of 1."""
        check_is_fitted(self)
        if self._ranking is None:
            raise AttributeError(f"{self.model_.method} does not rank its variables.")
        chain = self.model_.transforms
        if chain and any(isinstance(step, Mix) for step in chain.steps):
            raise AttributeError("After VarTransform D or P, a method ranks mixtures of features.")
        scores = self._ranking.scores.clip(min=0)
        return scores / (scores.sum() or 1)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def _checked(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, **rules: bool
    ) -> tuple[Float32s, Array, Float64s]:
        """Start afresh. Return the events that have a weight, whose mean size becomes 1."""
        self.__dict__.pop("model_", None)
        values, y = self._validated(X, y, **rules)
        if len(values) < 2:
            raise DataError("Training needs more than 1 sample.")
        if sample_weight is None:
            return values, y, np.ones(len(y))
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
        if weights.shape != (len(y),):
            raise DataError(f"sample_weight has the shape {weights.shape}, not {(len(y),)}.")
        if not weights.any():
            raise DataError("Every sample weight is zero.")
        if not weights.all():
            values, y, weights = values[weights != 0], y[weights != 0], weights[weights != 0]
        return values, y, weights / abs(weights).mean()

    def _validated(self, X: Any, y: Any, **rules: bool) -> tuple[Float32s, Array]:
        are_labels = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"
        if are_labels and _is_plain(X) and len(X) == len(y):
            with np.errstate(over="ignore"):
                values = np.require(X, np.float32, ["C", "W"])
            if _all_finite(values.ravel()):
                self.__dict__.pop("feature_names_in_", None)
                self.n_features_in_ = values.shape[1]
                return values, y
        return validate_data(self, X, y, dtype=np.float32, order="C", force_writeable=True, **rules)

    def _parsed(self) -> MethodOptions:
        return parse_items(METHODS[method_kind(self.method)].options, self._options.items())

    def _train(
        self,
        task: Task,
        options: MethodOptions,
        sample: Sample,
        class_names: tuple[str, ...],
        targets: tuple[Variable, ...] = (),
    ) -> Model:
        kind = method_kind(self.method)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        variables = tuple(map(Variable.of_column, names))
        nothing = sample[:0]
        data = TrainingData(variables, class_names, sample, nothing, targets)
        # A search would repeat the advice on the data for every fit.
        trainer = Trainer(Dataset("", data, nothing), task, advise=False)
        with log.styled(log.Style(silent=True)):
            trained = trainer.train(kind, kind, options)
        self._ranking = trained.fit.ranking
        return trained.model

    def _scores(self, X: Any) -> Float64s:
        values, is_ready = X, self.__sklearn_is_fitted__() and "feature_names_in_" not in vars(self)
        if not (is_ready and _is_plain(X) and X.shape[1] == self.n_features_in_):
            check_is_fitted(self)
            values = validate_data(self, X, reset=False, dtype=READABLE, ensure_all_finite=False)
        if not _all_finite(values.ravel("K")):
            assert_all_finite(values, estimator_name=type(self).__name__, input_name="X")
        return self.model_.predict(values)


def _is_plain(X: Any) -> bool:
    """Tell a table that needs none of scikit-learn's checks, which can outweigh a small job."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in READABLE


@kernel
def _all_finite(values: Array) -> bool:
    """scikit-learn's own check can take longer than the scoring."""
    finite = True
    for i in range(len(values)):
        finite &= abs(values[i]) < np.inf
    return finite
