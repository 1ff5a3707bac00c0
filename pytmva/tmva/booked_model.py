"""A model in a Reader, with its entry points, each compiled or loaded when it is first used."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pytmva._arrays import Float32s
from pytmva.errors import DataError, PytmvaError, warn
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from pytmva.tmva.buffers import Buffers

NAN_SCORE = -999.0
"""What TMVA gives for a NaN input. Ported scripts test for it."""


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

    def __reduce__(self) -> tuple[type, tuple[Model, Buffers]]:
        return Booked, (self.model, self._buffers)  # entry points belong to one process

    def at_efficiency(self, signal_efficiency: Any) -> "Booked":
        if not isinstance(boxes := self.model.predictor, Boxes):
            return self
        index = boxes.index_at(signal_efficiency)
        if index not in self._working_points:
            point = Booked(self.model.at_efficiency(signal_efficiency), self._buffers)
            point._reported = self._reported
            self._working_points[index] = point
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

    def score_values(self, values: Float32s) -> float:
        own = self._own
        if not hasattr(own, "score"):
            own.values, own.out = np.empty_like(values), np.empty_like(self._out)
            own.score = self._buffers.scorer(self.model, own.out, own.values)
        own.values[:] = values
        return own.score()

    def outputs(self, values: Float32s | None) -> list[float]:
        """Return all outputs for these values, or else for the buffers'."""
        if values is None:
            self.score_buffers()
            return self._out.tolist()
        self.score_values(values)
        return self._own.out.tolist()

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
