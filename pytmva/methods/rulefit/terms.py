"""The terms that RuleFit may use: the nodes of a forest, and the variables themselves."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytmva import log
from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva._threads import slices
from pytmva.errors import OptionError
from pytmva.methods.lone_tree import grow_tree, node_boxes
from pytmva.methods.rulefit.options import RuleFitOptions
from pytmva.methods.trees.grower import Shape
from pytmva.methods.trees.histograms import DENSE_BINS
from pytmva.methods.trees.leaves import leaves_of
from pytmva.numerics.binning import quantile_bins
from pytmva.predictors.rules import Rules
from pytmva.predictors.trees import MAX_DEPTH

MOST_RULES = 10_000  # the fit keeps two tables with a number for each pair
_BLOCK = 2048
_RULE_WIDTH = 0.4  # a typical rule's standard deviation, which linear terms are scaled to


class Events(NamedTuple):
    values: Float32s
    labels: Float64s
    """1 for signal, -1 for background."""
    weights: Float64s
    """Each class adds up to a half."""

    def at(self, rows: Bools, factors: Array | float = 1) -> "Events":
        return Events(self.values[rows], self.labels[rows], factors * self.weights[rows])


class Terms(NamedTuple):
    """A constant, the rules and the linear terms, in this order. All but the first have mean 0."""

    rules: Rules
    """Its slopes scale the linear terms."""
    means: Float64s

    @classmethod
    def of(cls, events: Events, options: RuleFitOptions) -> "Terms":
        values, sizes = events.values, np.abs(events.weights)
        tails = options.tail, 1 - options.tail
        ranges = np.array(
            [np.quantile(x, tails, weights=sizes, method="inverted_cdf") for x in values.T], float
        )
        widths = np.array([_width(x.clip(*ranges[j]), sizes) for j, x in enumerate(values.T)])
        linear = (ranges[:, 1] > ranges[:, 0]) & (options.model != "ModRule")
        slopes = np.divide(_RULE_WIDTH, widths, out=np.zeros(len(widths)), where=linear)
        boxes = _distinct_boxes(events, options)
        rule, variable = np.nonzero(np.isfinite(boxes).any(axis=2))
        intervals = boxes[rule, variable]
        highs = intervals[:, 1]
        np.nextafter(highs, np.float32(-np.inf), out=highs, where=np.isfinite(highs))
        starts = rule.searchsorted(np.arange(len(boxes) + 1))
        rules = Rules(
            len(ranges),
            starts,
            variable.copy(),
            intervals,
            np.zeros(len(boxes)),
            ranges,
            slopes,
            0.0,
        )
        # A rough origin first, since float32 would lose a narrow variable that is far from 0.
        rough = cls(rules, np.r_[np.zeros(1 + len(boxes)), slopes * ranges.mean(axis=1)])
        shifts = sum(table @ sizes[rows] for rows, table in rough.tables(values)) / sizes.sum()
        return cls(rules, np.r_[0, (rough.means + shifts)[1:]])

    @property
    def n_rules(self) -> int:
        return len(self.rules.coefficients)

    def tables(self, values: Float32s) -> Iterator[tuple[slice, Float32s]]:
        """Yield blocks of events, with the terms' values in the shape (terms, events)."""
        rules, linear = self.rules, 1 + self.n_rules
        for rows in slices(len(values), _BLOCK):
            block = values[rows]
            table = np.ones((len(self.means), len(block)), np.float32)
            table[1:linear] = rules.holding(block) - self.means[1:linear, None].astype(np.float32)
            table[linear:] = (block.clip(*rules.ranges.T) * rules.slopes - self.means[linear:]).T
            yield rows, table

    def summed(self, coefficients: Float64s) -> Rules:
        linear = 1 + self.n_rules
        return replace(
            self.rules,
            coefficients=coefficients[1:linear].copy(),
            slopes=self.rules.slopes * coefficients[linear:],
            offset=float(coefficients[0] - coefficients @ self.means),
        )


def _width(column: Array, weights: Float64s) -> float:
    return math.sqrt(np.cov(column, aweights=weights, ddof=0))


def _distinct_boxes(events: Events, options: RuleFitOptions) -> Float32s:
    """Return the forest's boxes, but for those that cut like an earlier one and close to it."""
    widths = np.array([_width(x, np.abs(events.weights)) for x in events.values.T])
    kept: list[Float32s] = []
    alike: defaultdict[bytes, list[Float64s]] = defaultdict(list)
    for box in _boxes(events, options) if options.model != "ModLinear" else ():
        cuts = np.isfinite(box)
        place, others = box[cuts] / widths[cuts.nonzero()[0]], alike[cuts.tobytes()]
        if not others or np.linalg.norm(others - place, axis=1).min() >= options.least_distance:
            others.append(place)
            kept.append(box)
        if len(kept) > MOST_RULES:
            raise OptionError(
                f"The forest has more than {MOST_RULES} rules. Lower nTrees, or raise fEventsMin."
            )
    return np.array(kept, np.float32).reshape(-1, len(widths), 2)


def _boxes(events: Events, options: RuleFitOptions) -> Iterator[Float32s]:
    assert options.least_share is not None
    assert options.most_share is not None
    (count, n_inputs), labels = events.values.shape, events.labels
    binned = quantile_bins(events.values, (labels > 0).view(np.uint8), DENSE_BINS - 1)
    random = np.random.default_rng(options.seed)
    # Boosting would blow up negative weights. They have their say in the coefficients.
    weights = events.weights.clip(min=0)
    least, most = sorted([options.least_share, options.most_share / 2])
    with log.progress("Growing trees", options.n_trees) as advance:
        for _ in range(options.n_trees):
            shape = Shape(MAX_DEPTH, min(random.uniform(least, most), 0.45))
            if options.forest == "Random":
                shape = shape._replace(
                    candidates=int(n_inputs**0.5 + 0.6),
                    bag_fraction=min(0.5, (100 + 6 * count**0.5) / count),
                )
            nodes = grow_tree(binned, labels, weights, shape, seed=int(random.integers(2**62)))
            yield from node_boxes(nodes, n_inputs)[1:]
            if options.forest == "AdaBoost":
                votes = nodes["gradient"][leaves_of(nodes, None, events.values)] > 0
                weights = _boosted(weights, votes != (labels > 0))
            advance(1)


def _boosted(weights: Float64s, wrong: Bools) -> Float64s:
    error = max(weights[wrong].sum() / weights.sum(), 1 / len(weights))
    boosted = weights * np.where(wrong, (1 - error) / error, 1)
    return boosted / boosted.sum()
