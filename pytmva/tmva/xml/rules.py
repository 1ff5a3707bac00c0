"""RuleFit, whose cuts exclude their bounds."""

from itertools import pairwise

import numpy as np

from pytmva._arrays import Float32s
from pytmva.model import Model
from pytmva.predictors.rules import Rules
from pytmva.tmva.xml.base import Setup, Written
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import Lines, element, joined

_BOTH, _RULES_ONLY, _LINEAR_ONLY = range(3)
_OPEN = np.array([-np.inf, np.inf], np.float32)
# TMVA's Reader demands these, and computes nothing from them.
_UNUSED = dict.fromkeys(("ImportanceCut", "LinQuantile", "AverageSupport", "AverageRuleSigma"), 0)
_UNUSED_IN_RULE = dict.fromkeys(("Importance", "Support", "Sigma", "SSB", "SSBNeve"), 0)


def read_rules(setup: Setup) -> Rules:
    setup.require_classification()
    weights = setup.root.one("Weights")
    kind, rules, linear = weights.integer("LearningModel"), *map(weights.all, ("Rule", "Linear"))
    if kind not in (_BOTH, _RULES_ONLY, _LINEAR_ONLY):
        raise ValueError(f"the LearningModel {kind} is not one of TMVA's")
    if len(rules) != weights.integer("NRules"):
        raise ValueError(f"<Weights> holds {len(rules)} rules, not {weights['NRules']}")
    if kind != _RULES_ONLY and len(linear) != setup.n_inputs:
        raise ValueError("<Linear> does not come once for each variable")
    rules = [] if kind == _LINEAR_ONLY else rules
    cuts = [cut for rule in rules for cut in rule.all("Cut")]
    ranges, slopes = np.zeros((setup.n_inputs, 2)), np.zeros(setup.n_inputs)
    for j, term in enumerate([] if kind == _RULES_ONLY else linear):
        if term.integer("OK") == 1:
            ranges[j] = term.number("DM"), term.number("DP")
            slopes[j] = term.number("Coeff") * term.number("Norm")
    return Rules(
        setup.n_inputs,
        np.cumsum([0, *(len(rule.all("Cut")) for rule in rules)]),
        # A number that is out of range stays so, and fits.
        np.array([min(max(cut.integer("Selector"), -1), setup.n_inputs) for cut in cuts], np.int64),
        _intervals(cuts),
        np.array([rule.number("Coeff") for rule in rules]),
        ranges,
        slopes,
        weights.number("Offset"),
    )


def write_rules(model: Model) -> Written:
    rules = model.predictor
    assert isinstance(rules, Rules)
    used = np.isfinite(rules.intervals)
    bounds = np.where(used, np.nextafter(rules.intervals, _OPEN), 0).tolist()

    def cut(k: int) -> Lines:
        (low, high), (has_low, has_high) = bounds[k], np.where(used[k], "T", "F")
        return element(
            "Cut", Selector=rules.variables[k], Min=low, Max=high, DoMin=has_low, DoMax=has_high
        )

    def rule(coefficient: float, cuts: range) -> Lines:
        facts = {"Coeff": coefficient, "Nvars": len(cuts), "Ref": 1, "Norm": 1}
        return element("Rule", joined(map(cut, cuts)), **facts, **_UNUSED_IN_RULE)

    lines = [
        *map(rule, rules.coefficients, (range(*span) for span in pairwise(rules.starts))),
        *(
            element("Linear", OK=1, Coeff=slope, Norm=1, DM=low, DP=high, Importance=0)
            for slope, (low, high) in zip(rules.slopes, rules.ranges, strict=True)
        ),
    ]
    counts = {"NRules": len(rules.coefficients), "NLinear": rules.n_inputs, "LearningModel": _BOTH}
    weights = element("Weights", joined(lines), **counts, **_UNUSED, Offset=rules.offset)
    return Written("RuleFit", "Classification", {}, weights)


def _intervals(cuts: list[Element]) -> Float32s:
    """Return the lowest and the highest float32 that pass each cut."""
    bounds = np.tile(_OPEN.astype(np.float64), (len(cuts), 1))
    for row, cut in zip(bounds, cuts, strict=True):
        for side, name in enumerate(("Min", "Max")):
            if cut[f"Do{name}"] == "T":
                row[side] = cut.number(name)
    nearest = bounds.astype(np.float32)
    passes = np.isinf(bounds) | ((nearest - bounds) * [1, -1] > 0)
    return np.where(passes, nearest, np.nextafter(nearest, -_OPEN))
