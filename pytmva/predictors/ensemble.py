"""The mean of several networks, whose spread is the model's uncertainty."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.panels import aligned_zeros
from pytmva.predictors.base import Predictor, score_event, scores_events
from pytmva.predictors.network import Network, PackedNetwork


class PackedEnsemble(NamedTuple):
    """A `PackedNetwork` with a row of weights for each member."""

    layers: Integers
    weights: Float32s
    output: int


class Ensemble(Predictor, frozen=True, tag="ensemble"):
    """The members differ only in their weights, and have one output."""

    members: tuple[Network, ...]

    def __post_init__(self) -> None:
        if len(self.members) < 2:
            raise ValueError("an ensemble needs two networks or more")
        if len(set(map(_form, self.members))) > 1:
            raise ValueError("the networks of the ensemble differ in their layers")
        if (self.members[0].n_inputs, self.members[0].n_outputs) != (self.n_inputs, 1):
            raise ValueError(f"the networks must take {self.n_inputs} values and give one")

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def n_members(self) -> int:
        return len(self.members)

    @cached_property
    def packed(self) -> PackedEnsemble:
        first = self.members[0].packed
        weights = aligned_zeros(self.n_members, len(first.weights))
        np.stack([member.packed.weights for member in self.members], out=weights)
        return PackedEnsemble(first.layers, weights, first.output)

    def score(self, values: Float32s, out: Float64s) -> None:
        out[:, 0] = sum(self.score_members(values).T) / self.n_members  # in an event's order

    def score_members(self, values: Float32s) -> Float64s:
        scores = np.empty((self.n_members, len(values), 1))
        if len(values) < LANES:  # a call for each member would cost more than the work
            _score_members(self.packed, values, scores)
        else:
            for member, own in zip(self.members, scores, strict=True):
                member.score(values, own)
        return scores[:, :, 0].T


def _form(network: Network) -> tuple[object, ...]:
    return network.output, *((layer.weights.shape, layer.activation) for layer in network.layers)


@inner
def _score_member(ensemble: PackedEnsemble, member: int, x: Float32s, out: Float64s) -> None:
    score_event(PackedNetwork(ensemble.layers, ensemble.weights[member], ensemble.output), x, out)


@inner
def _score_event(ensemble: PackedEnsemble, x: Float32s, out: Float64s) -> None:
    total = 0.0
    for member in range(len(ensemble.weights)):
        _score_member(ensemble, member, x, out)
        total += out[0]
    out[0] = total / len(ensemble.weights)


@kernel
def _score_members(ensemble: PackedEnsemble, values: Float32s, out: Float64s) -> None:
    for member in range(len(out)):
        for i in range(len(values)):
            _score_member(ensemble, member, values[i], out[member, i])


scores_events(PackedEnsemble, _score_event)
