"""A trained model: variables, transformations and a predictor."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import msgspec
import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.batches import Batches
from pytmva.data.sample import Task
from pytmva.data.spectators import spectator_columns
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError, PytmvaError
from pytmva.packed import PackedModel, restore_targets
from pytmva.parts.part import Blend, Choice, Part, Settings
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.calibration import AnyCalibration, Calibration, settled
from pytmva.predictors.kinds import AnyPredictor
from pytmva.predictors.members import Members, Spread
from pytmva.predictors.switch import Switch
from pytmva.transforms.chain import Chain


class Model(msgspec.Struct, frozen=True, eq=False, dict=True):
    """What a weight file holds. It is immutable, so any number of threads may share it."""

    method: str
    title: str
    variables: tuple[Variable, ...]
    predictor: AnyPredictor | Blend | Choice
    spectators: tuple[Variable, ...] = ()
    targets: tuple[Variable, ...] = ()
    classes: tuple[str, ...] = ()
    transforms: Chain | None = None
    target_transforms: Chain | None = None
    options: Settings = {}
    calibration: AnyCalibration | None = None

    def __post_init__(self) -> None:
        if not self.variables:
            raise ValueError("the model has no variables")
        self.as_part()  # which checks that the pieces fit
        if (switch := self.switch) and (
            switch.n_spectators != len(self.spectators) or self.transforms
        ):
            raise ValueError("the categories or folds do not fit the model's inputs")

    def __repr__(self) -> str:
        return f"<Model {self.title!r}: {self.method} of {self._labels}>"

    @property
    def task(self) -> Task:
        if self.targets:
            return "Regression"
        return "Classification" if self.predictor.n_outputs == 1 else "Multiclass"

    @property
    def switch(self) -> Switch | None:
        """What chooses each event's category or fold, if the model has them."""
        return self.predictor.switch if isinstance(self.predictor, Choice) else None

    @property
    def needed_spectators(self) -> tuple[Variable, ...]:
        """Those that a category or fold is chosen by."""
        return tuple(self.spectators[i] for i in self.switch.needed) if self.switch else ()

    def predict(
        self, events: Any, *, spectators: Any = None, signal_efficiency: float | None = None
    ) -> Float64s:
        """Return one score for each event, or one row of them if the model has several outputs.

        `events` is either an array of shape (events, variables) that holds the variables' values,
        or anything that a DataLoader takes as a tree, on which the model evaluates its own
        formulas; arrays give a list for each entry. An event with a NaN or missing input gets NaN,
        as does one in no category.

        With an array, categories and folds need `spectators`: an array of shape (events,
        spectators), a tuple of columns, or columns by name.
        With `signal_efficiency`, cuts give 1 for an event that passes at that working point, or 0.
        """
        if signal_efficiency is not None:
            return self.at_efficiency(signal_efficiency).predict(events)
        if type(events) is np.ndarray and (scores := self._batches.few(events)) is not None:
            return scores
        return self._predict(events, spectators, lambda scores: scores)

    def probability(
        self, events: Any, *, spectators: Any = None, signal_fraction: float = 0.5
    ) -> Float64s:
        """Return the calibrated chance that each event is signal, by default for equal priors."""
        look_up = partial(self.require_calibration().probability, signal_fraction=signal_fraction)
        return self._predict(events, spectators, look_up)

    def rarity(self, events: Any, *, spectators: Any = None) -> Float64s:
        """Return the share of background that scores no higher than each event."""
        return self._predict(events, spectators, self.require_calibration().rarity)

    def require_calibration(self) -> Calibration:
        """Return the map from scores to probabilities. If there is none, say how to get one."""
        if calibration := settled(self.calibration):
            return calibration
        if self.task != "Classification":
            raise PytmvaError(f"{self.title} does not classify events as signal or background.")
        raise PytmvaError(
            f"{self.title} has no calibration, so it gives no probability or rarity. An XML file "
            "has one only if it was trained with CreateMVAPdfs. Load the .weights.npz beside it, "
            "train again with that option, or fit one to labelled events with pytmva.calibrate."
        )

    @property
    def boxes(self) -> Boxes:
        """The working points of the method Cuts."""
        if not isinstance(self.predictor, Boxes):
            raise OptionError(f"Only Cuts has working points, and {self.title} is {self.method}.")
        return self.predictor

    def at_efficiency(self, signal_efficiency: float) -> "Model":
        """Return the model of one working point."""
        box = self.boxes.only(self.boxes.index_at(signal_efficiency))
        return msgspec.structs.replace(self, predictor=box, calibration=None)

    def for_numba(self) -> PackedModel:
        """Return the model in a form that your own `@njit` function can take as an argument."""
        return self.as_part().packed

    def as_part(self, columns: Sequence[int] | None = None) -> Part:
        """Return it as a part of a larger model, of whose variables it takes these columns."""
        return Part(
            self.method,
            self.title,
            tuple(columns or range(len(self.variables))),
            self.predictor,
            self.transforms,
            self.target_transforms,
            self.options,
        )

    def predict_members(self, events: Any) -> Float64s:
        """Return the scores (events, members[, outputs]) of the models that `predict` averages."""
        scores, outputs = self._view(Members, events), self.predictor.n_outputs
        if self.target_transforms:
            restore_targets(self.target_transforms.packed, scores.reshape(-1, outputs))
        shape = len(scores), self.predictor.n_members, outputs
        return scores if outputs == 1 else scores.reshape(shape)

    def predict_spread(self, events: Any) -> Float64s:
        """Return the standard deviation of each event's scores among the members."""
        if self.target_transforms:
            return self.predict_members(events).std(axis=1)
        return self._view(Spread, events)

    def _view(self, view: type[Members | Spread], events: Any) -> Float64s:
        if not self.predictor.n_members:
            raise PytmvaError(
                f"{self.title} is a single {self.method} model, so it has no members and no "
                "spread. The method BNN has them, and pytmva.bootstrap makes them for any other."
            )
        viewed = view(len(self.variables), self.predictor)
        model = msgspec.structs.replace(self, predictor=viewed, target_transforms=None)
        return model._predict(events, None, lambda scores: scores)

    @cached_property
    def _batches(self) -> Batches:
        return Batches(self.as_part())

    @property
    def _labels(self) -> str:
        return ", ".join(variable.label for variable in self.variables)

    def _checked(self, events: Any) -> Array:
        if np.ma.isMaskedArray(events):
            events = np.ma.filled(events.astype(np.float32), np.nan)
        try:
            values = np.asarray(events, None if isinstance(events, np.ndarray) else np.float32)
        except (TypeError, ValueError) as error:
            raise DataError(f"The events are not a table of numbers: {error}") from None
        if values.dtype.kind not in "biuf":
            raise DataError(f"The events must be real numbers, not {values.dtype}.")
        if values.ndim != 2 or values.shape[1] != len(self.variables):
            raise DataError(
                f"{self.title} takes an array of shape (events, {len(self.variables)}) with the "
                f"columns {self._labels}, but this one has the shape {values.shape}."
            )
        return values

    def _predict(self, events: Any, spectators: Any, finish: Callable[[Float64s], Any]) -> Any:
        def score(values: Array, columns: list[Array]) -> Float64s:
            return finish(self._batches.scores(values, columns))

        if _is_matrix(events):
            values = self._checked(events)
            scores = score(values, self._spectator_columns(spectators, len(values)))
        elif spectators is not None and self.needed_spectators:
            raise DataError("A tree brings its own spectators: give `spectators` with an array.")
        else:
            from pytmva.data.scoring import score_entries

            groups = self.variables, self.needed_spectators
            variables, needed = ([each.spelling for each in group] for group in groups)
            names = {each.label for each in self.variables if each.is_column}
            scores = score_entries(events, score, variables, needed, names)
        return scores[..., 0] if self.predictor.n_outputs == 1 else scores

    def _spectator_columns(self, given: Any, count: int) -> list[Array]:
        if not (self.switch and self.switch.needed):
            return []
        return spectator_columns(given, self.spectators, self.switch.needed, count)


def _is_matrix(events: Any) -> bool:
    """Tell the variables' values from a tree, whose columns have names."""
    if isinstance(events, np.ndarray):
        return events.dtype.names is None
    return (
        isinstance(events, list | tuple)
        and len(events) > 0
        and isinstance(events[0], list | tuple | np.ndarray | int | float | np.number)
    )
