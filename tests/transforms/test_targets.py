"""Transformations in regression and multiclass."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm, rankdata

from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import OptionError
from pytmva.packed import restore_targets
from pytmva.transforms.fitting import fit_chain, fit_target_chain
from tests.training import trained_for

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=(3000, 3))
VALUES = np.column_stack([NORMAL[:, 0], RNG.exponential(size=3000), np.exp(2 * NORMAL[:, 1])])
TARGETS = np.float32(np.column_stack([np.exp(NORMAL[:, 2]), NORMAL.sum(axis=1)]))
SAMPLE = replace(Sample.of(VALUES, np.zeros(3000)), targets=TARGETS)
DATA = TrainingData(
    tuple(map(Variable.parse, "abc")),
    ("Regression",),
    SAMPLE,
    SAMPLE[:0],
    tuple(map(Variable.parse, "st")),
    task="Regression",
)


def columns(chain):
    return [step.columns for step in chain.steps] if chain else []


@pytest.mark.parametrize(
    ("text", "variables", "targets"),
    [
        ("G,D", [(0, 1, 2)] * 2, []),
        ("N", [(0, 1, 2)], []),
        ("U", [(0, 1, 2)], [(0, 1)]),
        ("N,U(_V_)", [(0, 1, 2)] * 2, []),
        ("N,G(t)", [(0, 1, 2)], [(0, 1), (1,)]),
        ("N(_T_)", [], [(0, 1)]),
        ("G(b,_T0_)+D(_T_)", [(1,)], [(0,), (0, 1)]),
        ("Auto", [(2,)], []),
        ("AutoD", [(2,)], []),
    ],
)
def test_steps_take_what_they_select(text, variables, targets):
    assert columns(fit_chain(text, DATA)) == variables
    assert columns(fit_target_chain(text, DATA)) == targets


@pytest.mark.parametrize(
    ("task", "text", "expected"),
    [
        ("Multiclass", "Auto", [(1, 2)]),
        ("Multiclass", "AutoD", [(0, 1, 2)] * 2),
        ("Classification", "Auto", [(0, 1, 2)]),
        ("Classification", "U", [(0, 1, 2)]),
    ],
)
def test_classes_have_no_targets_to_transform(task, text, expected):
    data = replace(DATA, task=task)
    assert columns(fit_chain(text, data)) == expected
    assert fit_target_chain(text, data) is None


def test_targets_become_gaussian_and_come_back():
    chain = fit_target_chain("G(_T_)", DATA)
    outputs = chain.apply(TARGETS).astype(np.float64)
    expected = norm.ppf((rankdata(TARGETS, axis=0) - 0.5) / 3000)
    np.testing.assert_allclose(outputs, expected, atol=0.01)
    restore_targets(chain.packed, outputs)
    assert np.median(abs(outputs - TARGETS)) < 0.002


@pytest.mark.parametrize(
    ("text", "message"), [("D(_V_,_T_)", "would mix targets"), ("G(_T2_)", "and the targets")]
)
def test_impossible_selections_are_refused(text, message):
    with pytest.raises(OptionError, match=message):
        fit_chain(text, DATA)


@pytest.mark.parametrize("text", ["G(_T_)", "U(_T_)"])
@pytest.mark.parametrize("origin", [0, 1000])
def test_outputs_stay_near_the_range_of_a_flattened_target(text, origin):
    x = np.random.default_rng(0).normal(size=(1000, 1))
    targets = origin + 10 * x[:, 0]
    model = trained_for("Regression", "LD", f"VarTransform={text}", x, targets).model
    outputs = model.predict(np.linspace(-20, 20, 401)[:, None])
    assert (outputs.min(), outputs.max()) == pytest.approx((targets.min(), targets.max()), abs=0.2)
