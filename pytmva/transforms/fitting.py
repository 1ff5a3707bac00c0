"""Fitting a chain to the weighted training events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float32s, Float64s
from pytmva._threads import parallel_map
from pytmva.data.sample import TrainingData
from pytmva.errors import DataError, OptionError, suggest, warn
from pytmva.numerics.statistics import moments
from pytmva.transforms.chain import Chain
from pytmva.transforms.requests import AUTOMATIC, Request, parse_chain
from pytmva.transforms.steps import MAX_MIXED, AnyStep, Cumulative, Flatten, Mix, Normalize

_FLOAT32 = np.finfo(np.float32)
# A standard deviation over an interquartile range: 0.74 for a Gaussian, 0.91 for an exponential.
# A target often grows in step with a variable, so regression leaves more of them as they are.
_FAR_TAILS = {"Multiclass": 0.85, "Regression": 2.0}

# Where a staircase steps: evenly through the bulk, and evenly in log-odds for the tails.
_STEP_RANKS = np.union1d(np.linspace(0, 1, 1500), 1 / (1 + np.exp(np.linspace(-16, 16, 1000))))


class _Events(NamedTuple):
    values: Float32s
    """The selected columns, for the events of every class."""
    weights: Float64s
    chosen: Bools
    """The events that the step is fitted to."""


def fit_chain(text: str, data: TrainingData, mix_within: str | None = None) -> Chain | None:
    """Fit each step to the training sample as the earlier steps leave it.

    `mix_within` is the class that D and P are fitted to, unless they name one.
    """
    (labels, targets), selected = _labels(data), []
    for request in parse_chain(_automatic(text, data) if text in AUTOMATIC else text):
        if request.kind in "DP":
            request = request._replace(class_name=request.class_name or mix_within)
        if columns := request.choose(labels, targets)[0]:
            selected.append((request, columns))
    return _fit_steps(selected, data.training.values, labels, data)


def fit_target_chain(text: str, data: TrainingData) -> Chain | None:
    """Fit the steps that select targets. A bare N or S alone would only change their units."""
    labels, targets = _labels(data)
    selected = [
        (request, columns)
        for request in parse_chain(text)
        if (columns := request.choose(labels, targets)[1])
    ]
    if all(request.kind in "NS" and not request.selection for request, _ in selected):
        return None
    return _fit_steps(selected, data.training.targets, targets, data, undone=True)


def _labels(data: TrainingData) -> tuple[list[str], list[str]]:
    """Return those of the variables, and of the targets that are to be predicted."""
    targets = data.targets if data.task == "Regression" else ()
    return [variable.label for variable in data.variables], [target.label for target in targets]


def _automatic(name: str, data: TrainingData) -> str:
    """Smooth functions of the variables are best learnt unbent, unless tails crowd out the bulk."""
    if data.task == "Classification" or (data.task, name) == ("Multiclass", "AutoD"):
        return AUTOMATIC[name]
    sample, tailed = data.training, []
    for j, column in enumerate(sample.values[sample.weights != 0].T):
        low, high = np.quantile(column.astype(np.float64), [0.25, 0.75])
        if column.std(dtype=np.float64) > _FAR_TAILS[data.task] * (high - low):
            tailed.append(j)
    names = ", ".join(data.variables[j].label for j in tailed)
    log.info(f"VarTransform={name} Gaussianises the variables with far tails: {names or 'none'}.")
    return f"G({','.join(f'_V{j}_' for j in tailed)})" if tailed else "None"


def _fit_steps(
    requests: Sequence[tuple[Request, tuple[int, ...]]],
    values: Float32s,
    labels: list[str],
    data: TrainingData,
    undone: bool = False,
) -> Chain | None:
    """A chain that is to be `undone` must take any output back to near the values' range."""
    weights = data.training.weights.astype(np.float64)
    steps: list[AnyStep] = []
    for request, columns in requests:
        values = Chain(len(labels), (steps[-1],)).apply(values) if steps else values
        selected = values if len(columns) == len(labels) else values[:, columns]
        events = _Events(selected, weights, _chosen_events(request, data))
        if request.kind in "NS":
            steps.append(Normalize(columns, *_ranges(events), shifts=request.kind == "N"))
        elif request.kind in "DP":
            steps.append(Mix(columns, *_mixing(events, request, [labels[i] for i in columns])))
        else:
            staircases, gaussian = _staircases(events), request.kind == "G"
            if undone:
                staircases = tuple(_with_narrow_ends(each, gaussian) for each in staircases)
            steps.append(Flatten(columns, staircases, gaussian))
    return Chain(len(labels), tuple(steps)) if steps else None


def _chosen_events(request: Request, data: TrainingData) -> Bools:
    chosen = data.training.weights != 0
    if request.class_name is not None:
        if request.class_name not in data.class_names:
            raise OptionError(
                f"The transformation '{request.text}' names the class '{request.class_name}', but "
                f"the classes are {', '.join(data.class_names)}."
                f"{suggest(request.class_name, data.class_names)}"
            )
        chosen &= data.training.classes == data.class_names.index(request.class_name)
    total = data.training.weights[chosen].sum(dtype=np.float64)
    if not total > 0:
        raise DataError(
            f"The transformation '{request.text}' cannot be fitted: "
            f"the weights of its training events sum to {total:g}."
        )
    return chosen


def _ranges(events: _Events) -> tuple[Float32s, Float32s]:
    """Return each column's extremes, moved where float32 could not divide by their distance."""

    def extremes(rows: Bools) -> Float64s:
        values = events.values if rows.all() else events.values[rows]
        both = np.array([values.min(axis=0), values.max(axis=0)], np.float64)
        return both.clip(_FLOAT32.min / 8, _FLOAT32.max / 8)

    low, high = extremes(events.chosen)
    constant = high - low < _FLOAT32.tiny
    if constant.any():  # other classes may still differ from the constant
        spread = np.ptp(extremes(events.weights != 0), axis=0)
        margin = constant * np.where(spread < _FLOAT32.tiny, np.maximum(abs(low), 1), spread)
        low, high = low - margin, high + margin
    return low.astype(np.float32), high.astype(np.float32)


def _mixing(events: _Events, request: Request, labels: list[str]) -> tuple[Float64s, Float64s]:
    """Return the centre and matrix of D or P. Working on correlations keeps units out of it."""
    if len(labels) > MAX_MIXED:
        raise OptionError(
            f"The transformation '{request.text}' mixes {len(labels)} variables; "
            f"the limit is {MAX_MIXED}."
        )
    _, centre, covariance = moments(events.values, events.weights * events.chosen)
    # A direction can have no variance in one class, or a negative one under signed weights, and
    # still tell events apart. It then takes its scale from all events, with unsigned weights.
    overall = covariance
    if not events.chosen.all() or events.weights.min() < 0:
        overall = moments(events.values, abs(events.weights)).covariance
    varying = np.flatnonzero(overall.diagonal() > 0)
    block = np.ix_(varying, varying)
    matrix = np.zeros_like(covariance)
    if not len(varying):
        return centre, matrix

    own = covariance.diagonal()
    widths = np.sqrt(np.where(own > 0, own, overall.diagonal()))[varying]
    products = np.outer(widths, widths)
    variances, axes = np.linalg.eigh(covariance[block] / products)
    variances, axes = variances[::-1], _with_fixed_signs(axes[:, ::-1])
    rounding = (_FLOAT32.eps * centre[varying] / widths) ** 2 @ axes**2
    least = rounding.clip(1e-10, 1e-3)
    fallback = (axes * (overall[block] / products @ axes)).sum(axis=0)
    variances = np.where(variances > least, variances, fallback)
    filled = variances > least
    if not filled.all():
        involved = varying[abs(axes[:, ~filled]).max(axis=1) > 1e-3]
        warn(
            f"The variables {', '.join(repr(labels[i]) for i in involved)} are linearly dependent, "
            f"so the transformation '{request.text}' drops {(~filled).sum()} empty direction(s)."
        )

    if request.kind == "P":
        matrix[block] = axes * filled / widths[:, None]
    else:
        kept = axes[:, filled]
        matrix[block] = (kept / np.sqrt(variances[filled])) @ kept.T / widths[:, None]
    return centre, matrix


def _with_fixed_signs(axes: Float64s) -> Float64s:
    """Make the first large component of each axis positive, as LAPACK's choice is arbitrary."""
    leading = (abs(axes) > 0.6 * abs(axes).max(axis=0)).argmax(axis=0)
    return axes * np.sign(axes[leading, np.arange(len(axes))])


def _staircases(events: _Events) -> tuple[Cumulative, ...]:
    weights = events.weights[events.chosen]
    return tuple(
        parallel_map(lambda column: _staircase(column[events.chosen], weights), events.values.T)
    )


def _staircase(values: Float32s, weights: Float64s) -> Cumulative:
    """Give each narrow bin the share of the weight below its middle. Equal values share a bin."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    order = values.argsort()
    values, weights = values[order], weights[order]
    runs = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    # Ranking by both count and weight resolves heavy events and light ones alike.
    sizes = abs(weights) / abs(weights).mean() + 1
    ranks = _middle_shares(np.add.reduceat(sizes, runs))
    starts = runs[np.unique(np.searchsorted(ranks, _STEP_RANKS).clip(max=len(runs) - 1))]

    # Signed weights can make the shares fall, or leave the range from 0 to 1.
    shares = isotonic_regression(_middle_shares(np.add.reduceat(weights, starts))).x
    unsigned = _middle_shares(np.add.reduceat(abs(weights), starts))
    shares = shares.clip(unsigned[0], unsigned[-1])

    # One more bin at each end keeps values outside the fitted range apart from those inside.
    heights = np.concatenate([[shares[0] / 2], shares, [(1 + shares[-1]) / 2]])
    between = (values[starts[1:] - 1].astype(np.float64) + values[starts[1:]]) / 2
    low, high = float(values[0]), float(values[-1])
    margin = max(high - low, abs(low), abs(high)) or 1.0
    edges = [[low - margin, low], between, [np.nextafter(high, np.inf), high + margin]]
    return Cumulative(np.concatenate(edges), heights.astype(np.float32), interpolated=False)


def _with_narrow_ends(staircase: Cumulative, gaussian: bool) -> Cumulative:
    """Read backwards, the outer bins' centres are the results for outputs beyond the range."""
    edges, heights = staircase.edges.copy(), staircase.heights.copy()
    width = (edges[-2] - edges[1]) / len(heights)
    edges[0], edges[-1] = edges[1] - width, edges[-2] + width
    if not gaussian:  # a share can then be negative, and would follow the first slope without end
        heights[0] = 0
    return Cumulative(edges, heights, interpolated=False)


def _middle_shares(weights: Float64s) -> Float64s:
    cumulative = weights.cumsum()
    return (cumulative - weights / 2) / cumulative[-1]
