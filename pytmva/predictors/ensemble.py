"""The mean of several networks, whose spread is the model's uncertainty."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, aligned_zeros
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import LANES, stack_space
from pytmva.predictors.base import Predictor, score_event, scores_events
from pytmva.predictors.network import MAX_WIDTH, Network, PackedNetwork


class PackedEnsemble(NamedTuple):
    """A `PackedNetwork` with a row of weights for each member."""

    layers: Integers
    weights: Float32s
    output: int


class Ensemble(Predictor, frozen=True, tag="ensemble"):
    """The members differ only in their weights."""

    members: tuple[Network, ...]

    def __post_init__(self) -> None:
        if len(self.members) < 2:
            raise ValueError("an ensemble needs two networks or more")
        if len(set(map(_form, self.members))) > 1:
            raise ValueError("the networks of the ensemble differ in their layers")
        if self.members[0].n_inputs != self.n_inputs:
            raise ValueError(f"the networks must take {self.n_inputs} values")

    @property
    def n_outputs(self) -> int:
        return self.members[0].n_outputs

    @property
    def n_members(self) -> int:
        return len(self.members)

    @cached_property
    def packed(self) -> PackedEnsemble:
        first = self.members[0].packed
        weights = aligned_zeros((self.n_members, len(first.weights)), np.float32)
        np.stack([member.packed.weights for member in self.members], out=weights)
        return PackedEnsemble(first.layers, weights, first.output)

    def score(self, values: Float32s, out: Float64s) -> None:
        out[:] = sum(self._member_scores(values)) / self.n_members  # in an event's order

    def score_members(self, values: Float32s) -> Float64s:
        """With several outputs, the shape is (events, members, outputs)."""
        scores = self._member_scores(values).transpose(1, 0, 2)
        return scores[:, :, 0] if self.n_outputs == 1 else scores

    def _member_scores(self, values: Float32s) -> Float64s:
        scores = np.empty((self.n_members, len(values), self.n_outputs))
        if len(values) < LANES:  # a call for each member would cost more than the work
            _score_members(self.packed, values, scores)
        else:
            for member, own in zip(self.members, scores, strict=True):
                member.score(values, own)
        return scores


def _form(network: Network) -> tuple[object, ...]:
    return network.output, *((layer.weights.shape, layer.activation) for layer in network.layers)


@inner
def _score_member(ensemble: PackedEnsemble, member: int, x: Float32s, out: Float64s) -> None:
    score_event(PackedNetwork(ensemble.layers, ensemble.weights[member], ensemble.output), x, out)


@inner
def _score_event(ensemble: PackedEnsemble, x: Float32s, out: Float64s) -> None:
    totals = stack_space(MAX_WIDTH, np.float64)
    for j in range(len(out)):
        totals[j] = 0
    for member in range(len(ensemble.weights)):
        _score_member(ensemble, member, x, out)
        for j in range(len(out)):
            totals[j] += out[j]
    for j in range(len(out)):
        out[j] = totals[j] / len(ensemble.weights)


@kernel
def _score_members(ensemble: PackedEnsemble, values: Float32s, out: Float64s) -> None:
    for member in range(len(out)):
        for i in range(len(values)):
            _score_member(ensemble, member, values[i], out[member, i])


scores_events(PackedEnsemble, _score_event)
