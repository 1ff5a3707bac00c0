"""TMVA's Reader: applies weight files inside an event loop."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytmva import log
from pytmva._arrays import Float32s
from pytmva.data.sample import Task
from pytmva.data.variables import Variable
from pytmva.errors import DataError, PytmvaError, suggest
from pytmva.model import Model
from pytmva.options import Options, option
from pytmva.predictors.calibration import Calibration
from pytmva.tmva.booked_model import NAN_SCORE, Booked
from pytmva.tmva.buffers import Buffers, as_items
from pytmva.tmva.found_cuts import FoundCuts
from pytmva.tmva.option_strings import parse_options
from pytmva.tmva.weight_files import load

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
        self._booked: dict[str, Booked] = {}
        self._direct: dict[str, Callable[[], float]] = {}
        self._direct_values: dict[str, Callable[[Any], float]] = {}
        self._uncertain: tuple[Model, Float32s] | None = None
        self._is_copy = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_direct": {}, "_direct_values": {}, "_is_copy": True}

    def AddVariable(self, expression: str, buffer: Any) -> None:
        """Declare the next variable. The first item of `buffer` is read at each evaluation."""
        self._declare(str(expression), as_items(expression, buffer), 0)

    def AddVariablesArray(self, expression: str, buffer: Any) -> None:
        """Declare `expression[0]`, `expression[1]` and so on, one for each item of `buffer`."""
        items = as_items(expression, buffer)
        for index in range(len(items)):
            self._declare(f"{expression}[{index}]", items, index)

    def AddSpectator(self, expression: str, buffer: Any) -> None:
        """Declare a spectator. Only those that choose a category or fold are needed."""
        items = as_items(expression, buffer)
        self._buffers.spectators[Variable.parse(str(expression)).expression] = items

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
        self._buffers.spectator_values(model)
        self._booked[tag] = Booked(model, self._buffers)
        if self._options.verbose:
            with log.styled(log.Style(self._options.silent, self._options.colour)):
                log.info(f"Booked '{tag}' from {weight_file}: {model}")
        return model

    def FindMVA(self, tag: str) -> Model:
        """Return the model that is booked under this tag."""
        return self._find(tag).model

    def FindCutsMVA(self, tag: str) -> FoundCuts:
        return FoundCuts(self.FindMVA(tag))

    def EvaluateMVA(self, first: Any, second: Any = None, aux: float = 0.0) -> float:
        """Score the buffers' present values, `(tag)`, or the given ones, `(values, tag)`.

        An event with a NaN variable gets -999. `aux` is the signal efficiency for the method Cuts,
        and can follow the tag in both forms. As in TMVA, other methods ignore it.
        """
        # An event loop's usual calls. For a small model, anything more would outweigh the scoring.
        if second is None and not aux and type(first) is str and first in self._direct:
            self._uncertain, score = None, self._direct[first]()
            if score == score:
                return score
        elif type(second) is str and not aux and second in self._direct_values:
            self._uncertain, score = None, self._direct_values[second](first)
            if score == score:
                return score
        if type(second) is not str and (second is None or isinstance(second, _NUMBERS)):
            booked, values = self._find(first), None
            if second or aux:
                booked = booked.at_efficiency(second or aux)
            elif booked.is_plain:
                self._direct[str(first)] = booked.score_buffers
            score = booked.only_output().score_buffers()
        else:
            booked = self._find(second).at_efficiency(aux) if aux else self._find(second)
            if booked.is_plain and not aux:
                self._direct_values[str(second)] = booked.score_values
            score = booked.only_output().score_values(values := first)
        self._uncertain = None
        if score == score:
            if booked.has_members:  # the buffers may be refilled before GetMVAError
                self._uncertain = booked.model, booked.values_of(values)
            return score
        booked.report_nan(booked.values_of(values))
        return NAN_SCORE

    def EvaluateRegression(self, first: Any, second: Any = None) -> Any:
        """Return a list with each target's value, for `(tag)` or `(values, tag)`.

        `(number, tag)` gives that target alone.
        """
        return self._outputs("Regression", first, second)

    def EvaluateMulticlass(self, first: Any, second: Any = None) -> Any:
        """Return a list with each class's output, for `(tag)` or `(values, tag)`.

        `(number, tag)` gives that class alone.
        """
        return self._outputs("Multiclass", first, second)

    def _outputs(self, task: Task, first: Any, second: Any) -> Any:
        only_tag = second is None or isinstance(second, _NUMBERS)  # TMVA's `aux` may follow it
        booked = self._find(first if only_tag else second)
        if booked.task != task:
            call = "MVA" if booked.task == "Classification" else booked.task
            raise PytmvaError(f"{booked.model.title} does {booked.task}: call Evaluate{call}.")
        is_numbered = not only_tag and isinstance(first, int | np.integer)
        values = None if only_tag or is_numbered else first
        outputs = booked.buffer_outputs() if only_tag or is_numbered else booked.outputs(values)
        self._uncertain = None
        if outputs[0] != outputs[0]:
            booked.report_nan(booked.values_of(values))
            outputs = [NAN_SCORE] * len(outputs)
        elif booked.has_members and len(outputs) == 1:
            self._uncertain = booked.model, booked.values_of(values)
        if is_numbered and not 0 <= first < len(outputs):
            raise PytmvaError(f"{booked.model.title} has the outputs 0 to {len(outputs) - 1}.")
        return outputs[first] if is_numbered else outputs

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
        expression, position = Variable.parse(definition).expression, len(self._buffers)
        # A copy knows its variables, and is given buffers for them anew.
        if not (self._is_copy and self._expressions[position : position + 1] == [expression]):
            if self._booked:
                raise PytmvaError(f"Declare the variable '{definition}' before calling BookMVA.")
            self._expressions.append(expression)
        self._buffers.add(items, index)

    def _find(self, tag: object) -> Booked:
        try:
            return self._booked[tag if type(tag) is str else str(tag)]
        except KeyError:
            raise PytmvaError(
                f"No method is booked under the tag '{tag}'; the tags are {list(self._booked)}."
                + suggest(str(tag), self._booked)
            ) from None
