"""The base of predictors that compare two descriptions of an event, one by each class."""

from functools import cached_property

from pytmva._arrays import Float32s
from pytmva._jit import inner
from pytmva.predictors.base import Predictor
from pytmva.transforms.chain import Chain, PackedChain, transform_event

MAX_INPUTS = 10_000
"""Kernels keep a copy of the event on the stack."""


class ByClass(Predictor, frozen=True):
    """Here and in subclasses, a pair holds the signal's part and then the background's."""

    chains: tuple[Chain, Chain]
    """What each class does to the variables first."""

    def __post_init__(self) -> None:
        if self.n_inputs > MAX_INPUTS:
            raise ValueError(f"there are {self.n_inputs} variables; the limit is {MAX_INPUTS}")
        if any(chain.n_inputs != self.n_inputs for chain in self.chains):
            raise ValueError("a class's transformation takes another number of variables")

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def packed_chains(self) -> tuple[PackedChain, PackedChain]:
        return self.chains[0].packed, self.chains[1].packed

    def views_of(self, values: Float32s) -> tuple[Float32s, ...]:
        """Return the events as each class sees them."""
        return tuple(chain.apply(values) if chain.steps else values for chain in self.chains)


@inner
def view_event(chain: PackedChain, x: Float32s, view: Float32s) -> None:
    """Fill `view` with the event as one class sees it."""
    for j in range(len(x)):
        view[j] = x[j]
    if len(chain.operations):
        transform_event(chain, view)
