"""The methods that can be booked, by the names that TMVA gives them."""

from pytmva.methods.base import Method
from pytmva.methods.fisher import FISHER
from pytmva.methods.ld import LD

METHODS: dict[str, Method] = {
    "Fisher": FISHER,
    "LD": LD,
}
