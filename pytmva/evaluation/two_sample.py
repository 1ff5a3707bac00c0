"""The classifier two-sample test: can boosted trees find where a model is wrong?"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pytmva import log
from pytmva._arrays import Bools
from pytmva._threads import serial_blas
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.data.variables import Variable
from pytmva.evaluation.closure import Comparison
from pytmva.methods.bdt import BDT
from pytmva.model import Model
from pytmva.numerics.roc import RocCurve

_OPTIONS = {
    "max_depth": 4,
    "shrinkage": 0.1,
    "patience": 30,
    "early_stopping": True,
    "refit": False,
}


class TwoSample(NamedTuple):
    p_value: float
    roc_area: float
    """How well the observed events can be told from the expected: 0.5 if not at all."""


def two_sample(comparison: Comparison, is_observed: Bools, seed: int) -> TwoSample:
    """Learn the residuals' sign from half of the events, and test that on the other half."""
    residuals = comparison.residuals
    weights = np.where(is_observed, residuals, -residuals)
    sample = Sample.of(comparison.values, ~is_observed, weights / abs(weights).mean())
    tested = held_out(sample, 0.5, seed)
    scores = _trained(sample[~tested], seed).predict(sample.values[tested])

    excess = variance = 0.0
    for members in comparison.groups:
        shares = comparison.shares[tested] * members[tested]
        terms = scores * residuals[tested] * members[tested] / shares.sum()
        excess += terms.sum()
        variance += np.square(terms - terms.sum() * shares / shares.sum()).sum()
    area = RocCurve.of(scores, is_observed[tested], weights[tested]).area()
    return TwoSample(float(ndtr(-excess / (math.sqrt(variance) + 1e-12))), area)


def _trained(sample: Sample, seed: int) -> Model:
    variables = tuple(Variable.parse(f"x{j}") for j in range(sample.values.shape[1]))
    data = TrainingData(variables, ("Signal", "Background"), sample, sample[:0])
    # The sides keep their totals, because a model can be wrong in nothing but those.
    given = _OPTIONS | {"boost_type": "Grad", "keep_class_weights": True, "seed": seed}
    with log.styled(log.Style(silent=True)), serial_blas():
        return Model(
            "BDT", "BDT", variables, BDT.fit(data, BDT.options.from_given(given)).predictor
        )
