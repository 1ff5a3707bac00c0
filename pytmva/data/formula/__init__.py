"""The language of ROOT's TTreeFormula, evaluated on whole columns."""

from pytmva.data.formula.custom import register_function
from pytmva.data.formula.formula import Formula, Instances

__all__ = ["Formula", "Instances", "register_function"]
