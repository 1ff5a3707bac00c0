"""Classification for scikit-learn, whose probabilities follow the classes' shares in training.

TMVA's methods weigh the classes equally. Those that estimate probabilities are trained here with
the classes as they are, which serves them better than a correction afterwards. The others are
trained as usual, and their calibration brings in the shares.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, TypeGuard

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from pytmva._arrays import Array, Float64s
from pytmva.data.preparing import MAX_CLASSES
from pytmva.data.sample import Sample
from pytmva.errors import DataError, OptionError, holding_warnings
from pytmva.methods.base import MethodOptions
from pytmva.methods.bdt_options import BDTOptions
from pytmva.methods.bnn_options import BNNOptions
from pytmva.methods.networks.options import NetworkOptions
from pytmva.methods.registry import METHODS
from pytmva.methods.trees.options import TreeOptions
from pytmva.model import Model
from pytmva.predictors.calibration import settled
from pytmva.predictors.ensemble import Ensemble
from pytmva.predictors.forest import Forest
from pytmva.predictors.network import Network
from pytmva.sklearn.estimator import Estimator
from pytmva.tmva.booked_method import method_kind

_LEAST_PROBABILITY = 1e-16  # which keeps logarithms finite


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Any method, with its options as keywords: `Classifier("BDT", BoostType="Grad", MaxDepth=4)`.

    After `fit`, `model_` is the pytmva model. Of two classes, `classes_[1]` is its signal.
    """

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        values, y, weights = self._checked(X, y, sample_weight)
        if y.dtype != bool:  # which needs no check, and is slow to sort
            check_classification_targets(y)
        classes = np.unique(y)
        numbers = y == classes[-1] if len(classes) == 2 else classes.searchsorted(y)
        totals, options = np.bincount(numbers, weights), self._parsed()
        self._check_classes(classes, totals)
        if _gives_probability(options) and not options.create_pdfs:
            options = replace(options, calibration_fraction=options.calibration_fraction or 0.0)
        unbalanced = self._keeping_shares(options)
        if len(classes) > 2:
            sample, names = Sample.of(values, numbers, weights), tuple(map(str, classes))
            model = self._train("Multiclass", unbalanced or options, sample, names)
        else:
            weights = weights if unbalanced else weights * (totals.mean() / totals).take(numbers)
            sample, names = Sample.of(values, 1 - numbers, weights), ("Signal", "Background")
            model = self._train("Classification", unbalanced or options, sample, names)
            model = self._calibrated_if_needed(model, options.create_pdfs)
        self.classes_, self.class_prior_, self.model_ = classes, totals / totals.sum(), model
        return self

    def predict_proba(self, X: Any) -> Float64s:
        """Return each event's probability for each of `classes_`."""
        scores = self._scores(X)
        if scores.ndim > 1:
            return scores
        if not self._score_range:
            return self.model_.require_calibration().both_chances(scores, self.class_prior_[1])
        (low, high), both = self._score_range, np.empty((len(scores), 2))
        scores -= low
        scores /= high - low
        both[:, 1] = scores.clip(0, 1, out=scores)  # a preselection gives -1
        np.subtract(1, scores, out=both[:, 0])
        return both

    def decision_function(self, X: Any) -> Float64s:
        """Return the log-odds of `classes_[1]`; for more classes, the log of each probability."""
        chances = self._chances(X).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.log(chances if chances.ndim > 1 else chances / (1 - chances))

    def predict(self, X: Any) -> Array:
        """Return each event's most probable class."""
        chances = self._chances(X)
        return self.classes_.take(chances.argmax(axis=1) if chances.ndim > 1 else chances > 0.5)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with suppress(OptionError):  # fit refuses an unknown method
            tags.classifier_tags.multi_class = self._takes_many_classes()
        return tags

    def _takes_many_classes(self) -> bool:
        return "Multiclass" in METHODS[method_kind(self.method)].tasks

    def _check_classes(self, classes: Array, totals: Array) -> None:
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise DataError(
                f"The events with a weight are of {len(classes)} class(es), "
                f"but there must be from 2 to {MAX_CLASSES}."
            )
        if len(classes) > 2 and not self._takes_many_classes():
            raise DataError(
                f"Only binary classification is supported. For {len(classes)} classes, put "
                f"{self.method} into scikit-learn's OneVsRestClassifier."
            )
        if not totals.min() > 0:
            raise DataError(
                f"The weights of the class {classes[totals.argmin()]} have no positive sum."
            )

    def _keeping_shares(self, options: MethodOptions) -> MethodOptions | None:
        """Switch off a method's own balancing, unless it is asked for. None if it has no switch."""
        given = {name.casefold() for name, value in self._options.items() if value is not None}
        if given & {"skipnormalization", "sigtobkgfraction", "balanceclasses"}:
            return options
        if isinstance(options, TreeOptions):
            return replace(options, keep_class_weights=True)
        if isinstance(options, NetworkOptions | BNNOptions):
            return replace(options, balance=False)
        return None

    def _calibrated_if_needed(self, model: Model, asked: bool) -> Model:
        """Left pending, a calibration would keep the events, and train again inside pickle."""
        self._score_range = _range_as_probability(model)
        if self._score_range and not asked:
            return msgspec.structs.replace(model, calibration=None)
        with holding_warnings() as reasons:
            calibration = settled(model.calibration)
        if calibration is None:
            raise DataError(" ".join(reasons))
        return msgspec.structs.replace(model, calibration=calibration)

    def _chances(self, X: Any) -> Float64s:
        """Return the signal's probability, or a column for each of more than two classes."""
        chances = self.predict_proba(X)
        return chances if len(self.classes_) > 2 else chances[:, 1]


def _gives_probability(options: MethodOptions) -> TypeGuard[TreeOptions]:
    """Tell the trees that need no calibration, and so can be trained on every event."""
    if not isinstance(options, TreeOptions) or options.boost_count:
        return False
    if isinstance(options, BDTOptions):
        return options.boost_type == "Grad"
    return not options.yes_no_leaves


def _range_as_probability(model: Model) -> tuple[float, float] | None:
    """If the score is a probability in all but range, return the scores that stand for 0 and 1."""
    match model.predictor:
        case Forest(link="tanh"):
            return -1, 1
        case Forest() if model.method != "BDT" and model.options.get("UseYesNoLeaf") is False:
            return 0, 1
        case Network(output="sigmoid") | Ensemble(members=[Network(output="sigmoid"), *_]):
            return 0, 1
    return None
