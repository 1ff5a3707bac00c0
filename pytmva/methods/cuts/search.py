"""The search for the cheapest box among those that keep enough signal.

A box costs its background, and a price for each cut. A trial moves one cut at random, and then
gives another variable its best interval. So the box slides along the boundary of what is allowed,
and annealing lets it leave a local minimum.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from pytmva import log
from pytmva._arrays import Bools, Integers
from pytmva._jit import inner, kernel
from pytmva._stopping import stop_if_asked
from pytmva.methods.cuts.tally import Tally, adopt, move
from pytmva.numerics.hashing import random_unit

_HEAT = 0.15  # the first temperature, in statistical errors of the background
_MOST_SEARCHED = 30  # variables that bring trials; a box uses few, and more trials find no better
_IMPOSSIBLE = 2**62
_WORK_PER_CALL = 2**26  # events times variables times trials: a fraction of a second, for Ctrl-C


class Goal(NamedTuple):
    signal: int
    """The least to keep."""
    price: int
    n_bins: Integers
    movable: Bools
    """For each variable, whether its lower and its upper cut may move."""


def best_boxes(
    tally: Tally, movable: Bools, targets: Integers, penalty: float, seed: int
) -> tuple[Integers, Integers]:
    """Return a box for each rising target of signal, and the two classes' weights inside it.

    The box is tightened from level to level, and then loosened again, to carry back what it found.
    A target that is out of reach gets the loosest box.
    """
    n_bins = tally.box[:, 1].copy()
    trials = _trials_per_variable(len(tally.weights)) * min(len(movable), _MOST_SEARCHED)
    boxes = np.repeat(tally.box[None], len(targets), axis=0)
    kept = np.repeat(tally.inside[None], len(targets), axis=0)
    background = tally.weights[tally.sides == 1].astype(np.float64)
    event_weight = np.square(background).sum() / max(abs(background).sum(), 1)
    total = background.sum()
    levels = np.flatnonzero(targets <= tally.inside[0])
    sweeps = np.concatenate([levels[::-1], levels])
    seeds = np.random.default_rng(seed).integers(2**62, size=len(sweeps))
    with log.progress("Searching for cuts", len(sweeps)) as advance:
        for level, own_seed in zip(sweeps, seeds, strict=True):
            # The smaller of the background kept and removed is what can fluctuate.
            inside = float(tally.inside[1])
            count = min(abs(inside), abs(total - inside)) + event_weight
            error = math.sqrt(event_weight * count)
            goal = Goal(int(targets[level]), int(penalty * error), n_bins, movable)
            _improve(tally, goal, boxes[level], kept[level, 1], trials, _HEAT * error, own_seed)
            kept[level] = tally.inside
            advance(1)
    for level in levels[-2::-1]:  # a looser box serves too, if it is no worse
        if kept[level + 1, 1] <= kept[level, 1]:
            boxes[level], kept[level] = boxes[level + 1], kept[level + 1]
    return boxes, kept


def _trials_per_variable(events: int) -> int:
    """A small sample is rough and cheap to search. A large one is smooth and costly."""
    if events > 50_000:
        return max(4, 800_000 // events)
    return int(16 * min(1 + 2000 / events, 3))


def _improve(
    tally: Tally, goal: Goal, best: Integers, background: int, trials: int, heat: float, seed: int
) -> None:
    """Search from the tally's box for one that beats `best`. Both end up as the winner."""
    costs = _meet_target(tally, goal, best, background)
    stride = 1 + _WORK_PER_CALL // (len(tally.weights) * len(best))
    for start in range(0, trials if len(best) > 1 else 0, stride):
        stop_if_asked()
        span = start, min(start + stride, trials), trials
        costs = _anneal(tally, goal, best, costs, span, heat, seed)
    _polish(tally, goal, best, costs[1])


@kernel
def _meet_target(tally: Tally, goal: Goal, best: Integers, background: int) -> tuple[int, int]:
    """Move the cheapest variable's cuts. Return the costs of the tally's box and of the best."""
    count, least = len(best), background + _price(goal, best)
    cost, change = _IMPOSSIBLE, (0, 0, 0)
    for j in range(count):
        low, high, offer = _best_interval(tally, goal, j)
        if offer < cost:
            cost, change = offer, (j, low, high)
    if cost < _IMPOSSIBLE:
        move(tally, *change)
    else:
        adopt(tally, best)
        cost = least
    return cost, _recorded(tally, cost, best, least)


@kernel
def _anneal(
    tally: Tally,
    goal: Goal,
    best: Integers,
    costs: tuple[int, int],
    span: tuple[int, int, int],
    heat: float,
    seed: int,
) -> tuple[int, int]:
    count, (cost, least), (start, stop, trials) = len(best), costs, span
    for trial in range(start, stop):
        j = int(random_unit(seed, 5 * trial) * count)
        other = (j + 1 + int(random_unit(seed, 5 * trial + 1) * (count - 1))) % count
        old_low, old_high = tally.box[j, 0], tally.box[j, 1]
        low, high = _shifted(goal, j, old_low, old_high, seed, 5 * trial + 2)
        move(tally, j, low, high)
        low, high, offer = _best_interval(tally, goal, other)
        temperature = heat * (1 - trial / trials)
        if offer - cost <= -temperature * math.log(1 - random_unit(seed, 5 * trial + 4)):
            move(tally, other, low, high)
            cost, least = offer, _recorded(tally, offer, best, least)
        else:
            move(tally, j, old_low, old_high)
    return cost, least


@kernel
def _polish(tally: Tally, goal: Goal, best: Integers, least: int) -> None:
    adopt(tally, best)
    for j in range(len(best)):
        low, high, offer = _best_interval(tally, goal, j)
        if offer <= least:
            low, high = _widened(tally, goal, j, low, high)
            move(tally, j, low, high)
            least = _recorded(tally, offer, best, least)


@inner
def _shifted(goal: Goal, j: int, low: int, high: int, seed: int, draw: int) -> tuple[int, int]:
    """Move one cut either way, mostly by a few bins and sometimes by very many."""
    choice, bins = int(4 * random_unit(seed, draw)), goal.n_bins[j]
    step = int((bins + 1.0) ** (random_unit(seed, draw + 1) ** 2)) * (1 if choice & 1 else -1)
    if goal.movable[j, 0] and (choice < 2 or not goal.movable[j, 1]):
        return min(max(low + step, 0), high - 1), high
    return low, max(min(high + step, bins), low + 1)


@inner
def _best_interval(tally: Tally, goal: Goal, j: int) -> tuple[int, int, int]:
    """Return the cuts on one variable that make the box cheapest, and what it then costs."""
    signal, background, bins = tally.histograms[j, 0], tally.histograms[j, 1], goal.n_bins[j]
    spare = -goal.signal
    cost = _price(goal, tally.box) - _price_of(goal, j, tally.box[j, 0], tally.box[j, 1])
    for i in range(bins):
        spare += signal[uint64(i)]
        cost += background[uint64(i)]
    if spare < 0:
        return 0, bins, _IMPOSSIBLE
    best = 0, bins, cost
    for from_top in (True, False):
        best = _slide(signal, background, goal, j, spare, cost, from_top, best)
    return best


@inner
def _slide(
    signal: Integers,
    background: Integers,
    goal: Goal,
    j: int,
    spare: int,
    cost: int,
    from_top: bool,
    best: tuple[int, int, int],
) -> tuple[int, int, int]:
    """Cut all the spare signal off the top, or none, and then slide the interval upwards."""
    low, high, bins = 0, goal.n_bins[j], goal.n_bins[j]
    if from_top and not goal.movable[j, 1]:
        return best
    while from_top and high > 1 and signal[uint64(high - 1)] <= spare:
        high -= 1
        spare, cost = spare - signal[uint64(high)], cost - background[uint64(high)]
    while True:
        if spare >= 0:
            offer = cost + _price_of(goal, j, low, high)
            if offer < best[2]:
                best = low, high, offer
            if not goal.movable[j, 0] or low == bins - 1:
                return best
            spare, cost = spare - signal[uint64(low)], cost - background[uint64(low)]
            low += 1
        elif high < bins:
            spare, cost = spare + signal[uint64(high)], cost + background[uint64(high)]
            high += 1
        else:
            return best


@inner
def _widened(tally: Tally, goal: Goal, j: int, low: int, high: int) -> tuple[int, int]:
    """Take in the bins next to an interval that cost no background."""
    signal, background = tally.histograms[j, 0], tally.histograms[j, 1]
    while low > 0 and background[low - 1] == 0 and signal[low - 1] >= 0:
        low -= 1
    while high < goal.n_bins[j] and background[high] == 0 and signal[high] >= 0:
        high += 1
    return low, high


@inner
def _price(goal: Goal, box: Integers) -> int:
    total = 0
    for j in range(len(box)):
        total += _price_of(goal, j, box[j, 0], box[j, 1])
    return total


@inner
def _price_of(goal: Goal, j: int, low: int, high: int) -> int:
    return goal.price * (int(low > 0) + int(high < goal.n_bins[j]))


@inner
def _recorded(tally: Tally, cost: int, best: Integers, least: int) -> int:
    """Copy the tally's box to `best` if it costs no more than that, and return the lower cost."""
    for j in range(len(best) if cost <= least else 0):
        best[j, 0], best[j, 1] = tally.box[j, 0], tally.box[j, 1]
    return min(cost, least)
