"""The gradient over a batch, shared among threads in pieces that do not depend on their number."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numba import int64

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva._threads import thread_count
from pytmva.methods.networks.architecture import BLOCK, Architecture, Workspace
from pytmva.methods.networks.passes import loss_and_gradient
from pytmva.numerics.hashing import random_bits
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.panels import aligned_zeros
from pytmva.numerics.team import assemble, portion, share

_MOST_PIECES = 16
_LEAST_PIECE = 500_000  # events times parameters


class Batches(NamedTuple):
    """All that a team needs for the gradients of batches of one size."""

    architecture: Architecture
    events: Float32s
    team: Integers
    panels: Float32s
    moments: Float32s
    """This and `panels` hold a `Workspace` for each thread."""
    gradients: Float32s
    losses: Float64s
    """This and `gradients` have a row for each piece."""


@contextmanager
def batches_of(size: int, architecture: Architecture, events: Float32s) -> Iterator[Batches]:
    block = size if architecture.normalises else min(size, BLOCK)
    worthwhile = size * architecture.n_parameters // _LEAST_PIECE
    pieces = max(1, min(size // block, worthwhile, _MOST_PIECES))
    threads = min(thread_count(), pieces)
    work = architecture.workspace(block)
    panels = aligned_zeros(threads, *work.panels.shape)
    panels[:] = work.panels
    moments = np.stack([work.moments] * threads)
    gradients = np.zeros((pieces, architecture.n_parameters), np.float32)
    with assemble(threads) as team:
        yield Batches(architecture, events, team, panels, moments, gradients, np.zeros(pieces))


@kernel
def batch_gradient(batches: Batches, parameters: Float32s, rows: Integers, seed: int) -> float:
    """Return the summed loss of these rows, and leave its gradient in `batches.gradients[0]`."""
    share(batches.team, True, _take_pieces, (batches, parameters, rows, seed))
    total, loss = batches.gradients[0], batches.losses[0]
    for piece in range(1, len(batches.losses)):
        loss += batches.losses[piece]
        gradient = batches.gradients[piece]
        for i in range(len(total)):
            total[i] += gradient[i]
    return loss


@inner
def _take_pieces(
    part: int, batches: Batches, parameters: Float32s, rows: Integers, seed: int
) -> None:
    work, pieces = Workspace(batches.panels[part], batches.moments[part]), len(batches.losses)
    for piece in range(*portion(pieces, part, len(batches.team))):
        start, stop = portion(math.ceil(len(rows) / LANES), piece, pieces)
        batches.losses[piece] = loss_and_gradient(
            batches.architecture,
            parameters,
            batches.events,
            rows[start * LANES : stop * LANES],
            work,
            batches.gradients[piece],
            int64(random_bits(seed, piece)),
        )
