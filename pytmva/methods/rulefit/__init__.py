"""RuleFit (Friedman and Popescu, 2008): a sparse sum of a forest's nodes and of linear terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from pytmva import log
from pytmva._arrays import Float64s
from pytmva._memory import require_memory
from pytmva._stopping import stop_if_asked
from pytmva._threads import parallel_map
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.data.variables import Variable
from pytmva.methods.base import Fit, HeldOut, Method, Ranking
from pytmva.methods.rulefit.options import RuleFitOptions
from pytmva.methods.rulefit.path import Quadratic, follow, sums
from pytmva.methods.rulefit.terms import Events, Terms
from pytmva.methods.validating import Division, weighty
from pytmva.predictors.rules import Rules

_THRESHOLDS = (0.0, 0.5, 0.8)
_LISTED = 10
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.3


class _Walk(NamedTuple):
    """A path, and the coefficients at which its validation loss was lowest."""

    threshold: float
    steps: list[int]
    losses: list[float]
    coefficients: Float64s


def fit(data: TrainingData, options: RuleFitOptions) -> Fit:
    options = _with_shares(options)
    sample, validation, held = Division.of(data, options.validation_fraction, options.seed)
    events, unseen = _events(sample, data), _events(validation, data)
    terms = Terms.of(events, options)
    size = 3 * 4 * len(terms.means) ** 2  # their products, a path's copy of those, and a change
    require_memory(size, f"{terms.n_rules:,} rules", "Lower nTrees, or raise fEventsMin.")
    share = (options.path_fraction or 1) * np.count_nonzero(data.training.weights) / len(sample)
    if share < 0.99:
        events = _events(sample[held_out(sample, share, options.seed)], data)
    form = Quadratic.of(terms, events)

    def walk(threshold: float) -> _Walk:
        steps, losses, best = [], [], np.empty(0)
        for taken, found in follow(terms, events, form, threshold, options.step, options.n_steps):
            stop_if_asked()
            errors = unseen.labels - sums(terms, found, unseen).clip(-1, 1)
            steps.append(taken)
            losses.append(float(unseen.weights @ np.square(errors)))
            if np.argmin(losses) == len(losses) - 1:
                best = found
            elif _is_over(steps, losses, options.error_scale):
                break
        return _Walk(threshold, steps, losses, best)

    walks = parallel_map(walk, _THRESHOLDS if options.threshold < 0 else [options.threshold])
    best = min(walks, key=lambda walk: min(walk.losses))
    n_steps = best.steps[np.argmin(best.losses)]
    log.info(f"The validation loss is lowest after {n_steps} steps with GDTau={best.threshold}.")
    widths = np.sqrt(np.abs(form.products.diagonal()), dtype=np.float64)
    rules, importance = _important(terms, best.coefficients, widths, options.least_importance)
    unseen_by = None if held is None else HeldOut(held, rules)
    if held is not None and options.path_fraction is None:
        events = _events(data.training, data)
        form = Quadratic.of(terms, events)
        *_, (_, coefficients) = follow(terms, events, form, best.threshold, options.step, n_steps)
        rules, importance = _important(terms, coefficients, widths, options.least_importance)
    log.info(f"{len(rules.coefficients)} of {terms.n_rules} rules are kept.")
    tables = {"Leading terms": list(_leading_terms(rules, importance, data.variables))}
    history = {"steps": np.array(best.steps, np.float64), "loss": np.array(best.losses)}
    options = replace(options, threshold=best.threshold)
    return Fit(rules, options, _ranking(rules, importance), history, unseen_by, tables)


def _is_over(steps: list[int], losses: list[float], error_scale: float | None) -> bool:
    """On a large sample the loss hardly rises again, so by default the steps count too."""
    if error_scale is None and steps[-1] > 8 * steps[np.argmin(losses)] + 100:
        return True
    return losses[-1] > (error_scale or 1.02) * min(losses)


def _with_shares(options: RuleFitOptions) -> RuleFitOptions:
    least, most = options.least_share, options.most_share
    if least is None:
        least = _LEAST_SHARE if most is None else min(_LEAST_SHARE, most / 2)
    most = min(max(_MOST_SHARE, 2 * least), 1) if most is None else most
    return replace(options, least_share=least, most_share=most)


def _events(sample: Sample, data: TrainingData) -> Events:
    sample = weighty(sample, data, "training")
    totals = np.bincount(sample.classes, sample.weights)
    labels = np.where(sample.classes == data.signal_class, 1.0, -1.0)
    return Events(sample.values, labels, sample.weights / (2 * totals[sample.classes]))


def _important(
    terms: Terms, coefficients: Float64s, widths: Float64s, least: float
) -> tuple[Rules, Float64s]:
    """Return the sum of the terms that matter, and the importance of its rules and linear terms."""
    importance = np.abs(coefficients * widths)[1:]
    importance /= importance.max() or 1
    importance[importance < least] = 0
    rules = terms.summed(coefficients * np.r_[True, importance > 0])
    kept, sizes = rules.coefficients != 0, np.diff(rules.starts)
    rules = msgspec.structs.replace(
        rules,
        starts=np.r_[0, sizes[kept].cumsum()],
        variables=rules.variables[kept.repeat(sizes)],
        intervals=rules.intervals[kept.repeat(sizes)],
        coefficients=rules.coefficients[kept],
    )
    return rules, np.r_[importance[: len(kept)][kept], importance[len(kept) :]]


def _ranking(rules: Rules, importance: Float64s) -> Ranking:
    """A rule's importance is shared among its variables."""
    sizes = np.diff(rules.starts)
    shares = (importance[: len(sizes)] / sizes).repeat(sizes)
    totals = importance[len(sizes) :] + np.bincount(rules.variables, shares, rules.n_inputs)
    return Ranking("importance", totals / (totals.max() or 1))


def _leading_terms(
    rules: Rules, importance: Float64s, variables: Sequence[Variable]
) -> Iterator[dict[str, object]]:
    coefficients = np.r_[rules.coefficients, rules.slopes]
    for term in (-importance).argsort(kind="stable")[: min(_LISTED, np.count_nonzero(importance))]:
        if term < len(rules.coefficients):
            own = slice(*rules.starts[term : term + 2])
            text = " && ".join(
                f"{variables[j].label} {sign} {cut:.4g}"
                for j, interval in zip(rules.variables[own], rules.intervals[own], strict=True)
                for sign, cut in zip("><", interval, strict=True)
                if np.isfinite(cut)
            )
        else:
            text = variables[term - len(rules.coefficients)].label
        yield {"Term": text, "Coefficient": coefficients[term], "Importance": importance[term]}


RULE_FIT = Method(RuleFitOptions, fit)
