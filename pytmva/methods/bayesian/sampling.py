"""Running chains side by side, and judging whether they have converged."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._threads import parallel_map, slices
from pytmva.errors import warn
from pytmva.methods.bayesian.chains import Chain, Move
from pytmva.numerics.convergence import LEAST_DRAWS, effective_samples, r_hat

_HISTORY_ROWS = 5
_WORST_SHARE = 0.1  # of the probes. The very worst of many would be mostly bad luck.
_MOST_R_HAT = 1.1
_LEAST_SAMPLES = 40
_MOST_DIVERGENT = 0.05
_NOISE = "noise of "


class Draws(NamedTuple):
    """What the chains did after their burn-in. The first axis of each array is the chain."""

    moves: Float64s
    """The fields of each iteration's `Move`."""
    outputs: Float32s
    """Each iteration's outputs for the probe events, end to end."""
    noise: Float32s
    """Each iteration's noise of each target."""
    widths: Float64s
    """The mean of each group's width."""
    weights: dict[tuple[int, int], Float32s]
    """Those that were to be kept, by chain and iteration."""


def run(
    chains: Sequence[Chain],
    burn_in: int,
    length: int,
    kept: set[tuple[int, int]],
    probes: Integers,
    stride: int,
) -> Draws:
    """Run `length` iterations after the burn-in, heeding Ctrl-C every `stride` of them."""
    nodes = len(chains[0].noise)
    draws = Draws(
        np.empty((len(chains), length, len(Move._fields))),
        np.empty((len(chains), length, len(probes) * nodes), np.float32),
        np.empty((len(chains), length, nodes), np.float32),
        np.zeros((len(chains), len(chains[0].widths))),
        {},
    )

    def work(part: slice, index: int) -> None:
        chain = chains[index]
        for iteration in range(part.start - burn_in, part.stop - burn_in):
            move = chain.advance()
            if iteration >= 0:
                draws.moves[index, iteration] = move
                draws.outputs[index, iteration] = chain.outputs(probes).ravel()
                draws.noise[index, iteration] = chain.noise
                draws.widths[index] += chain.widths / length
                if (index, iteration) in kept:
                    draws.weights[index, iteration] = chain.weights

    with log.progress("Iterations", burn_in + length) as advance:
        for part in slices(burn_in + length, stride):
            parallel_map(partial(work, part), range(len(chains)))
            advance(part.stop - part.start)
    return draws


def history(draws: Draws, burn_in: int, units: Sequence[tuple[str, float]]) -> dict[str, Float64s]:
    """Each row sums up all iterations from the burn-in to its own.

    `units` has each target's label, and what turns its standardised noise back.
    """
    length = draws.moves.shape[1]
    rows = []
    for count in np.unique(np.linspace(LEAST_DRAWS, length, _HISTORY_ROWS + 1, dtype=int)[1:]):
        moves, outputs = draws.moves[:, :count], draws.outputs[:, :count]
        noise = draws.noise[:, :count].mean(axis=(0, 1), dtype=np.float64)
        loss, step_size, acceptance, _ = moves.mean(axis=(0, 1))
        rows.append(
            {
                "iteration": burn_in + count,
                "training loss": loss,
                "step size": step_size,
                "acceptance": acceptance,
                "divergences": moves[..., -1].sum(),
                "R-hat": np.quantile(r_hat(outputs), 1 - _WORST_SHARE, method="higher"),
                "effective samples": np.quantile(effective_samples(outputs), _WORST_SHARE),
                **{f"{_NOISE}{label}": unit * noise[j] for j, (label, unit) in enumerate(units)},
            }
        )
    return {name: np.array([row[name] for row in rows], np.float64) for name in rows[0]}


def report(curves: dict[str, Float64s], trajectories: int, exact: bool) -> None:
    last = {name: curve[-1] for name, curve in curves.items()}
    figures = (
        f"R-hat {last['R-hat']:.3f} and {last['effective samples']:,.0f} effective samples of the "
        "predictions"
    )
    tested = f"Accepted {last['acceptance']:.0%} of" if exact else "Took, with no Metropolis test,"
    log.info(
        f"{tested} {trajectories:,} trajectories; {last['divergences']:,.0f} diverged. {figures}."
    )
    for name in last:
        if name.startswith(_NOISE):
            log.info(f"The {name} is {last[name]:.3g}.")
    if last["R-hat"] > _MOST_R_HAT or last["effective samples"] < _LEAST_SAMPLES:
        warn(
            f"The BNN has not converged: it has {figures}, and needs at most {_MOST_R_HAT} and at "
            f"least {_LEAST_SAMPLES}. Its mean can still predict well, but its spread is only "
            "a rough uncertainty. Raise ChainLength or LeapfrogSteps, or use fewer nodes."
        )
    if (share := last["divergences"] / trajectories) > _MOST_DIVERGENT:
        warn(
            f"{share:.0%} of the BNN's trajectories diverged, so it may have missed part of the "
            f"posterior. Raise {'TargetAcceptance' if exact else 'BatchSize'} or BurnIn."
        )
