"""What `Reader.FindCutsMVA` returns."""

from typing import Any

from pytmva.model import Model


class FoundCuts:
    def __init__(self, model: Model) -> None:
        self._model, self._boxes = model, model.boxes

    def GetCuts(self, effS: float, cutMin: Any, cutMax: Any) -> float:
        """Fill two lists or std::vectors with the box that `EvaluateMVA` applies, and return its
        signal efficiency. As in TMVA, the cuts are on the transformed variables.
        """
        index = self._boxes.index_at(effS)
        for given, bounds in (cutMin, self._boxes.lower), (cutMax, self._boxes.upper):
            given.clear()
            given += bounds[index].tolist()
        return float(self._boxes.efficiencies[index, 0])

    def GetInputVar(self, number: int) -> str:
        return self._model.variables[number].expression
