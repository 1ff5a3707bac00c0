"""Regression for scikit-learn."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from pytmva._arrays import Float64s
from pytmva.data.sample import Sample
from pytmva.data.variables import Variable
from pytmva.errors import DataError
from pytmva.sklearn.estimator import Estimator


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """A method that does regression, with its options as keywords: `Regressor("MLP", NCycles=50)`.

    After `fit`, `model_` is the pytmva model.
    """

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """`y` has one value for each event, or a column for each target."""
        values, y, weights = self._checked(X, y, sample_weight, multi_output=True)
        if not weights.sum() > 0:
            raise DataError("The sample weights must have a positive sum.")
        columns = check_array(
            y, ensure_2d=False, dtype=np.float32, order="C", copy=True, input_name="y"
        )
        sample = Sample.of(values, np.zeros(len(y)), weights)
        sample = replace(sample, targets=columns.reshape(len(y), -1))
        names = ["y"] if y.ndim == 1 else [f"y{k}" for k in range(y.shape[1])]
        targets = tuple(map(Variable.parse, names))
        self.model_ = self._train("Regression", self._parsed(), sample, ("Regression",), targets)
        self._target_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Float64s:
        return self._scores(X).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
