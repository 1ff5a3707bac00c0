import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

import pytmva
from pytmva.errors import DataError, OptionError
from tests.evaluation.experiments import DISTANCE, WEIGHTINGS, booked, draw, true_d
from tests.training import gaussians, true_probability

SIGNAL, BACKGROUND = norm(DISTANCE / 2), norm(-DISTANCE / 2)
EDGES = np.array([-50, -0.5, 1.0, 50])


def information(s, b, fraction):
    return (s - b) ** 2 / (fraction * s + (1 - fraction) * b)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("exact", [True, False])
def test_the_efficiency_and_its_error_match_the_integrals(weighting, exact):
    full = quad(lambda x: information(SIGNAL.pdf(x), BACKGROUND.pdf(x), 0.2), -12, 12)[0]
    kept = information(np.diff(SIGNAL.cdf(EDGES)), np.diff(BACKGROUND.cdf(EDGES)), 0.2).sum()
    random, results = np.random.default_rng(0), []
    for _ in range(25):
        sample = draw(random, 8000, 0.3, weighting)
        against = {"truth": true_d(sample[0])} if exact else {"best": sample[0]}
        results.append(
            pytmva.compression_efficiency(sample, signal_fraction=0.2, bins=EDGES, **against)
        )
    values, errors = np.transpose([result.efficiency for result in results])
    assert values.mean() == pytest.approx(kept / full, abs=3 * values.std() / 5)
    assert errors.mean() == pytest.approx(values.std(), rel=0.45)
    assert np.mean([r.full_information for r in results]) == pytest.approx(full, rel=0.03)
    assert results[0].against == ("the true discriminant" if exact else "the best model at hand")


def test_a_better_method_keeps_more():
    training, test = gaussians(5000), gaussians(20_000, 1)
    fisher, stump = booked("Fisher", training, test), booked("DT", training, test, "MaxDepth=1")
    truth = true_probability(fisher.trained.dataset.test.values)
    assert 0.98 < pytmva.compression_efficiency(fisher, truth=truth).efficiency.value < 1
    exact = pytmva.compression_efficiency(stump, truth=truth).efficiency.value
    assert 0.4 < exact < 0.65
    relative = pytmva.compression_efficiency(stump, best=fisher).efficiency
    assert relative.value == pytest.approx(exact, abs=3 * relative.error)
    with pytest.raises(DataError, match="same test events"):
        pytmva.compression_efficiency(stump, best=booked("Fisher", training, training))


def test_bad_input_is_refused():
    sample = draw(np.random.default_rng(0), 100)
    with pytest.raises(OptionError, match="either truth"):
        pytmva.compression_efficiency(sample)
    with pytest.raises(OptionError, match="between 0 and 1"):
        pytmva.compression_efficiency(sample, best=sample[0], signal_fraction=0)
    with pytest.raises(DataError, match="no information"):
        pytmva.compression_efficiency(sample, truth=np.full(100, 0.5))
