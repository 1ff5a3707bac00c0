"""TMVA's Reader: applies weight files inside an event loop."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pytmva import log
from pytmva._arrays import Float32s
from pytmva._jit import compiled_for
from pytmva.data.variables import Variable
from pytmva.errors import DataError, PytmvaError, suggest, warn
from pytmva.model import Model
from pytmva.options import Options, option
from pytmva.packed import evaluate
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.calibration import Calibration
from pytmva.tmva.buffers import Buffers, as_items
from pytmva.tmva.option_strings import parse_options
from pytmva.tmva.weight_files import load

NAN_SCORE = -999.0
"""What TMVA gives for a NaN input. Ported scripts test for it."""
NO_ERROR = -1.0
"""What TMVA gives as the error of a score that has none."""

_NO_SCORE = -9999999.0  # TMVA's default, which ported scripts may pass
_NUMBERS = (float, int, np.number)


@dataclass(frozen=True, kw_only=True)
class ReaderOptions(Options):
    verbose: bool = option("V", False, "Print each model as it is booked.")
    silent: bool = option("Silent", False, "Print nothing, even with V.")
    colour: bool = option("Color", True, "Allow colour in what is printed.")
    without_effect = ("Error",)


class Reader:
    """Declare the variables with their buffers, book weight files, and evaluate event by event.

    `Reader(["x", "y"])` declares variables without buffers, for `EvaluateMVA(values, tag)`.
    """

    def __init__(self, variables: Iterable[str] | str = "", options: str = "", **keywords: Any):
        if isinstance(variables, str):
            variables, options = [], f"{variables}:{options}"
        self._options = parse_options(ReaderOptions, options, keywords)
        self._expressions = [Variable.parse(str(name)).expression for name in variables]
        self._buffers = Buffers()
        self._booked: dict[str, _Booked] = {}
        self._direct: dict[str, Callable[[], float]] = {}
        self._uncertain: tuple[Model, Float32s] | None = None

    def AddVariable(self, expression: str, buffer: Any) -> None:
        """Declare the next variable. The first item of `buffer` is read at each evaluation."""
        self._declare(str(expression), as_items(expression, buffer), 0)

    def AddVariablesArray(self, expression: str, buffer: Any) -> None:
        """Declare `expression[0]`, `expression[1]` and so on, one for each item of `buffer`."""
        items = as_items(expression, buffer)
        for index in range(len(items)):
            self._declare(f"{expression}[{index}]", items, index)

    def AddSpectator(self, expression: str, buffer: Any) -> None:
        """Declare a spectator. Scores do not depend on spectators, so this may be left out."""
        as_items(expression, buffer)

    def BookMVA(self, tag: str, weight_file: str | os.PathLike[str]) -> Model:
        """Load a weight file under a name of your choice, and return its model."""
        tag = str(tag)
        if tag in self._booked:
            raise PytmvaError(f"The tag '{tag}' is already booked in this Reader.")
        model = load(weight_file)
        expected = [variable.expression for variable in model.variables]
        if self._expressions and self._expressions != expected:
            raise DataError(
                f"'{weight_file}' takes the variables {expected}, in this order, "
                f"but the Reader was given {self._expressions}."
            )
        self._booked[tag] = _Booked(model, self._buffers)
        if self._options.verbose:
            with log.styled(log.Style(self._options.silent, self._options.colour)):
                log.info(f"Booked '{tag}' from {weight_file}: {model}")
        return model

    def FindMVA(self, tag: str) -> Model:
        """Return the model that is booked under this tag."""
        return self._find(tag).model

    def EvaluateMVA(self, first: Any, second: Any = None, aux: float = 0.0) -> float:
        """Score the buffers' present values, `(tag)`, or the given ones, `(values, tag)`.

        An event with a NaN variable gets -999. `aux` is the signal efficiency for the method Cuts,
        and can follow the tag in both forms. As in TMVA, other methods ignore it.
        """
        # An event loop's usual call. For a small model, anything more would outweigh the scoring.
        if second is None and not aux and type(first) is str and first in self._direct:
            self._uncertain, score = None, self._direct[first]()
            if score == score:
                return score
        if second is None or isinstance(second, _NUMBERS):
            booked, values = self._find(first), None
            if second or aux:
                booked = booked.at_efficiency(second or aux)
            elif not booked.has_members:
                self._direct[str(first)] = booked.score_buffers
            score = booked.score_buffers()
        else:
            booked = self._find(second).at_efficiency(aux) if aux else self._find(second)
            values = booked.checked(first)
            score = booked.score_values(values, None)
        self._uncertain = None
        if score == score:
            if booked.has_members:  # the buffers may be refilled before GetMVAError
                self._uncertain = booked.model, self._buffers.values() if values is None else values
            return score
        booked.report_nan(self._buffers.values() if values is None else values)
        return NAN_SCORE

    def GetProba(self, tag: str, ap_sig: float = 0.5, mvaVal: float = _NO_SCORE) -> float:
        """Return the chance of being signal, in a sample whose share of signal is `ap_sig`.

        It is for the buffers' present values, unless a score is given as `mvaVal`.
        """
        return self._calibrated(tag, mvaVal, Calibration.probability, ap_sig)

    def GetRarity(self, tag: str, mvaVal: float = _NO_SCORE) -> float:
        """Return the share of background that scores no higher than the buffers, or `mvaVal`."""
        return self._calibrated(tag, mvaVal, Calibration.rarity)

    def _calibrated(
        self, tag: str, score: float, look_up: Callable[..., float], *extra: float
    ) -> float:
        calibration = self._find(tag).model.require_calibration()
        score = self.EvaluateMVA(tag) if score == _NO_SCORE else score
        if score == NAN_SCORE or score != score:
            return NAN_SCORE
        return float(look_up(calibration, score, *extra))

    def GetMVAError(self) -> float:
        """Return the members' spread around the last `EvaluateMVA`, or -1 if there is none."""
        if self._uncertain is None:
            return NO_ERROR
        model, values = self._uncertain
        return float(model.predict_spread(values[None])[0])

    def _declare(self, definition: str, items: Any, index: int) -> None:
        if self._booked:
            raise PytmvaError(f"Declare the variable '{definition}' before calling BookMVA.")
        self._expressions.append(Variable.parse(definition).expression)
        self._buffers.add(items, index)

    def _find(self, tag: object) -> "_Booked":
        try:
            return self._booked[str(tag)]
        except KeyError:
            raise PytmvaError(
                f"No method is booked under the tag '{tag}'; the tags are {list(self._booked)}."
                + suggest(str(tag), self._booked)
            ) from None


class _Booked:
    """A model with its entry points, each compiled or loaded when it is first used."""

    def __init__(self, model: Model, buffers: Buffers) -> None:
        self.model = model
        self.has_members = model.predictor.n_members > 0
        self._buffers = buffers
        self._shape = (len(model.variables),)
        self._reported: set[str] = set()
        self._working_points: dict[int, _Booked] = {}

    def __reduce__(self) -> tuple[type, tuple[Model, Buffers]]:
        return _Booked, (self.model, self._buffers)  # entry points belong to one process

    def at_efficiency(self, signal_efficiency: Any) -> "_Booked":
        if not isinstance(boxes := self.model.predictor, Boxes):
            return self
        index = boxes.index_at(signal_efficiency)
        if index not in self._working_points:
            point = _Booked(self.model.at_efficiency(signal_efficiency), self._buffers)
            point._reported = self._reported
            self._working_points[index] = point
        return self._working_points[index]

    @cached_property
    def score_buffers(self) -> Callable[[], float]:
        if len(self._buffers) != len(self.model.variables):
            raise DataError(
                "EvaluateMVA(tag) needs a buffer for each variable: call AddVariable before "
                "BookMVA, or pass the values, as in EvaluateMVA(values, tag)."
            )
        return self._buffers.scorer(self._packed)

    @cached_property
    def score_values(self) -> Callable[[Float32s, None], float]:
        example = np.zeros(self._shape, np.float32)
        return partial(compiled_for(evaluate, self._packed, example, None), self._packed)

    @cached_property
    def _packed(self) -> Any:
        if (count := self.model.predictor.n_outputs) != 1:
            raise PytmvaError(
                f"{self.model.title} has {count} outputs, and EvaluateMVA gives one. "
                "Use FindMVA(tag).predict."
            )
        return self.model.for_numba()

    def checked(self, values: Any) -> Float32s:
        x = np.array(values, np.float32)
        if x.shape != self._shape:
            given = f"{len(x)} values" if x.ndim == 1 else f"an array of shape {x.shape}"
            raise DataError(f"{self.model.title} has {self._shape[0]} variables, but got {given}.")
        return x

    def report_nan(self, values: Float32s) -> None:
        # Infinite inputs give no score either if a method subtracts one from another.
        at_fault = np.isnan(values) if np.isnan(values).any() else np.isinf(values)
        for index in np.flatnonzero(at_fault):
            label = self.model.variables[index].label
            if label not in self._reported:
                self._reported.add(label)
                warn(
                    f"The variable '{label}' is {values[index]}, so {self.model.title} gives "
                    f"{NAN_SCORE:g}. This is reported only once."
                )
