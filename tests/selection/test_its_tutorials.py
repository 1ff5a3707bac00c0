import numpy as np
import pytest

from tests.test_tutorials import run


def test_cross_validation():
    script = run("cross_validation")
    value, error = script.gain
    assert value == pytest.approx(0.003, abs=0.0015)
    assert 2.5 * error < value < 1.5 * script.bdt.pooled.merit.error
    sample = script.loader.dataset().data.training
    signal = sample.classes == 0
    by_event = script.bdt.scores[signal][sample.spectators[0][signal].argsort()]
    np.testing.assert_array_equal(script.signal_scores, by_event)


def test_tuning():
    script = run("tuning")
    assert script.gain.value == pytest.approx(0.03, abs=0.005)
    assert script.scan.options["Shrinkage"] <= 0.3
