"""The Bayesian network: separation, and its sampler beside NumPyro's."""

import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, ndtri
from scipy.stats import iqr, rankdata

import pytmva
from benchmarks.common import Row, array_loader, at_least, setup_loader, speedup, toy, train

VARIABLES, NODES, EVENTS, PROBES = 14, 40, 500, 100
CHAINS, BURN_IN, DRAWS = 3, 250, 500
OUR_SHARE = 5  # our chains for each of NumPyro's, so that both run for about as long
STRENGTH = 4


class Chain(NamedTuple):
    seconds: float
    """Burn-in included, compilation not."""
    log_odds: Any
    """Of shape (draws, probes)."""


def rows() -> Iterator[Row]:
    booked = train(setup_loader("higgs7"), "BNN")
    yield at_least(
        f"BNN with no options on `higgs7` ({booked.GetTrainTime():.0f} s, "
        f"R-hat {booked.history['R-hat'][-1]:.2f})",
        booked.GetROCIntegral(),
        "",
        0.767,
    )
    yield from against_numpyro()


def against_numpyro() -> Iterator[Row]:
    """Sample one posterior with both, on one thread, and judge both by NumPyro's diagnostics."""
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    from numpyro.diagnostics import effective_sample_size

    pytmva.set_threads(1)
    for name, shift in ("close", 0.0), ("well separated", 0.6):
        x, y, probes = _sample(shift)
        samplers = _ours(x, y, probes), _numpyro(x, y, probes)
        runs: list[list[Chain]] = [[], []]
        for seed in range(1, 1 + OUR_SHARE * CHAINS):
            runs[0].append(samplers[0](seed))
            if seed % OUR_SHARE == 0:
                runs[1].append(samplers[1](seed // OUR_SHARE))
        costs, means, errors, widths = [], [], [], []
        for chains in runs:
            draws = np.array([chain.log_odds for chain in chains], np.float64)
            samples = effective_sample_size(draws)
            costs.append(1000 * sum(chain.seconds for chain in chains) / np.median(samples))
            means.append(draws.mean(axis=(0, 1)))
            errors.append(draws.std(axis=(0, 1)) / np.sqrt(samples))
            # Rare, long visits to the tails would dominate a standard deviation.
            widths.append(iqr(draws, axis=(0, 1)))
        work = f"(14,40,1) on 500 events, classes {name}"
        yield speedup(f"{work}: one effective sample", costs[0], "NumPyro", costs[1], 2, "ms")
        pull = np.sqrt(np.mean(np.square((means[0] - means[1]) / np.hypot(*errors))))
        ratio = np.mean(widths[0] / widths[1])
        yield Row(
            f"{work}: posterior of {PROBES} log-odds",
            f"interquartile range {widths[0].mean():.3f}",
            f"NumPyro {widths[1].mean():.3f}",
            f"ranges {ratio - 1:+.1%}, means {pull:.1f} sigma apart",
            "5%, 2 sigma",
            abs(ratio - 1) < 0.05 and pull < 2,
        )


def _sample(shift: float) -> tuple[Any, Any, Any]:
    """Return training variables of mean 0 and width 1, as the BNN makes them; y; and probes."""
    x, y = toy(2 * EVENTS, VARIABLES)
    x = ndtri((rankdata(x, axis=0) - 0.5) / len(x)) + shift * y[:, None]
    chosen = np.concatenate([np.flatnonzero(y == kind)[: EVENTS // 2] for kind in (True, False)])
    x = np.float32((x - x[chosen].mean(axis=0)) / x[chosen].std(axis=0))
    return x[chosen], y[chosen], np.delete(x, chosen, axis=0)[-PROBES:]


def _ours(x: Any, y: Any, probes: Any) -> Any:
    def sample(seed: int) -> Chain:
        booked = train(
            array_loader((x, y)),
            "BNN",
            f"HiddenLayers={NODES}:NeuronType=tanh:VarTransform=None:PriorStrength={STRENGTH}:"
            f"NChains=1:ChainLength={BURN_IN + DRAWS}:BurnIn={BURN_IN}:NNetworks={DRAWS}:"
            f"RandomSeed={seed}",
        )
        return Chain(booked.GetTrainTime(), logit(booked.model.predict_members(probes)).T)

    sample(1)
    return sample


def _numpyro(x: Any, y: Any, probes: Any) -> Any:
    """NUTS with its defaults, on weights in units of their widths, as suits it best."""
    import jax
    import numpyro
    from numpyro import distributions
    from numpyro.infer import MCMC, NUTS

    def group(name: str, typical: float, shape: tuple[int, ...], widths: tuple[int, ...] = ()):
        gamma = distributions.Gamma(STRENGTH / 2, STRENGTH * typical**2 / 2)
        precision = numpyro.sample(f"{name} precision", gamma.expand(widths))
        return numpyro.sample(name, distributions.Normal().expand(shape)) * precision**-0.5

    def model() -> None:
        first = group("first", VARIABLES**-0.5, (VARIABLES, NODES), (VARIABLES, 1))
        biases = group("biases", 1, (NODES,))
        second, bias = group("second", NODES**-0.5, (NODES,)), group("bias", 1, ())

        def log_odds(values: Any) -> Any:
            return jax.numpy.tanh(values @ first + biases) @ second + bias

        numpyro.sample("y", distributions.Bernoulli(logits=log_odds(x)), obs=np.float32(y))
        numpyro.deterministic("probes", log_odds(probes))

    def run(key: Any) -> Any:
        chain = MCMC(NUTS(model), num_warmup=BURN_IN, num_samples=DRAWS, progress_bar=False)
        chain.run(key)
        return chain.get_samples()["probes"]

    compiled = jax.jit(run).lower(jax.random.key(0)).compile()

    def sample(seed: int) -> Chain:
        began = time.perf_counter()
        log_odds = np.asarray(compiled(jax.random.key(seed)))
        return Chain(time.perf_counter() - began, log_odds)

    return sample
