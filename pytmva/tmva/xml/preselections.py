"""A BDT's preselections: four optional cuts on each variable, as attributes of <Weights>."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from pytmva.predictors.forest import Preselection
from pytmva.tmva.xml.base import NotExactError
from pytmva.tmva.xml.elements import Element


class _Slot(NamedTuple):
    """Slots sort in the order in which TMVA tries them."""

    variable: int
    is_high: bool
    response: float

    @property
    def name(self) -> str:
        side, kind = "High" if self.is_high else "Low", "Sig" if self.response > 0 else "Bkg"
        return f"Preselection{side}{kind}Var{self.variable}"


def _slots(n_inputs: int) -> list[_Slot]:
    return [_Slot(*s) for s in itertools.product(range(n_inputs), (False, True), (-1.0, 1.0))]


def read_preselections(weights: Element, n_inputs: int) -> tuple[Preselection, ...]:
    found = []
    for slot in _slots(n_inputs):
        if weights.integer(slot.name):
            cut = weights.number(f"{slot.name}Value")
            low, high = (None, cut) if slot.is_high else (cut, None)
            found.append(Preselection(slot.variable, low, high, slot.response))
    return tuple(found)


def preselection_attributes(given: Sequence[Preselection], n_inputs: int) -> dict[str, object]:
    cuts: dict[_Slot, float] = {}
    for preselection in given:
        for is_high, cut in ((False, preselection.low), (True, preselection.high)):
            slot = _Slot(preselection.variable, is_high, preselection.response)
            if cut is None:
                continue
            if abs(slot.response) != 1 or slot in cuts or not abs(cut) < float("inf"):
                raise NotExactError("TMVA preselects with one finite cut a side, to -1 or to 1")
            cuts[slot] = cut
    for earlier, later in itertools.combinations(cuts, 2):
        apart = (
            earlier.variable == later.variable
            and earlier.is_high > later.is_high
            and cuts[later] <= cuts[earlier]
        )
        if earlier > later and earlier.response != later.response and not apart:
            raise NotExactError("TMVA would try conflicting preselections in another order")

    attributes: dict[str, object] = {}
    for slot in _slots(n_inputs) if given else []:
        attributes |= {slot.name: int(slot in cuts), f"{slot.name}Value": cuts.get(slot, 0)}
    return attributes
