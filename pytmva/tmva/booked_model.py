"""A model in a Reader, with its entry points, each compiled or loaded when it is first used."""

import math
import struct
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from pytmva._arrays import Float32s
from pytmva.errors import DataError, PytmvaError, warn
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from pytmva.tmva.buffers import Buffers

NAN_SCORE = -999.0
"""What TMVA gives for a NaN input. Ported scripts test for it."""

_SEQUENCES = (list, tuple)


class Booked:
    def __init__(self, model: Model, buffers: Buffers) -> None:
        self.model, self.task = model, model.task
        self.has_members = model.predictor.n_members > 0
        self.is_plain = model.predictor.n_outputs == 1 and not self.has_members
        self._buffers = buffers
        self._shape = (len(model.variables),)
        self._out = np.empty(model.predictor.n_outputs)
        self._own = threading.local()  # threads may share a Reader that is given values
        self._reported: set[str] = set()
        self._working_points: dict[int, Booked] = {}
        self._last_point: tuple[float, Booked] = math.nan, self

    def __reduce__(self) -> tuple[type, tuple[Model, Buffers]]:
        return Booked, (self.model, self._buffers)  # entry points belong to one process

    def at_efficiency(self, signal_efficiency: Any) -> "Booked":
        last, point = self._last_point
        if type(signal_efficiency) is float and signal_efficiency == last:
            return point
        if not isinstance(boxes := self.model.predictor, Boxes):
            return self
        index = boxes.index_at(signal_efficiency)
        if index not in self._working_points:
            point = Booked(self.model.at_efficiency(signal_efficiency), self._buffers)
            point._reported = self._reported
            self._working_points[index] = point
        self._last_point = signal_efficiency, self._working_points[index]
        return self._working_points[index]

    def only_output(self) -> "Booked":
        if len(self._out) != 1:
            raise PytmvaError(
                f"{self.model.title} has {len(self._out)} outputs, and EvaluateMVA gives one. "
                f"Use Evaluate{self.task}."
            )
        return self

    @cached_property
    def score_buffers(self) -> Callable[[], float]:
        return self._buffers.scorer(self.model, self._out, None)

    def score_values(self, values: Any) -> float:
        try:
            pack, x, score = self._own.entry
        except AttributeError:
            pack, x, score = self._own.entry = self._new_entry()
        if type(values) is np.ndarray and values.shape == self._shape:
            x[:] = values
            return score()
        try:  # several times as fast as numpy; `checked` takes whatever it refuses
            pack(*(values if type(values) in _SEQUENCES else ()))
        except (struct.error, OverflowError):
            x[:] = self.checked(values)
        return score()

    def _new_entry(self) -> tuple[Callable[..., None], Float32s, Callable[[], float]]:
        x, self._own.out = np.empty(self._shape, np.float32), np.empty_like(self._out)
        pack = partial(struct.Struct(f"={len(x)}f").pack_into, x.data, 0)
        return pack, x, self._buffers.scorer(self.model, self._own.out, x)

    def buffer_outputs(self) -> list[float]:
        self.score_buffers()
        return self._out.tolist()

    def outputs(self, values: Any) -> list[float]:
        self.score_values(values)
        return self._own.out.tolist()

    def values_of(self, given: Any) -> Float32s:
        """Return a copy of the given values, or else of the buffers'."""
        return self._buffers.values() if given is None else self.checked(given)

    def checked(self, values: Any) -> Float32s:
        x = np.array(values, np.float32)
        if x.shape != self._shape:
            given = f"{len(x)} values" if x.ndim == 1 else f"an array of shape {x.shape}"
            raise DataError(f"{self.model.title} has {self._shape[0]} variables, but got {given}.")
        return x

    def report_nan(self, values: Float32s) -> None:
        """Say once why an event has no score. A number that chooses no fold is an error."""
        # Infinite inputs give no score either if a method subtracts one from another.
        at_fault = np.isnan(values) if np.isnan(values).any() else np.isinf(values)
        for index in np.flatnonzero(at_fault):
            label = self.model.variables[index].label
            self._report(label, f"The variable '{label}' is {values[index]}")
        if (switch := self.model.switch) and not at_fault.any():
            if switch.n_folds:
                switch.choose(values[None], [*self._buffers.spectator_values(self.model).values()])
            self._report("", f"An event is in no {'fold' if switch.n_folds else 'category'}")

    def _report(self, key: str, cause: str) -> None:
        if key not in self._reported:
            self._reported.add(key)
            warn(f"{cause}, so {self.model.title} gives {NAN_SCORE:g}. This is reported only once.")
