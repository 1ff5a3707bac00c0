"""Training trees, through the Factory from arrays in memory."""

from collections.abc import Iterator

import lightgbm
import numpy as np
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import pytmva
from benchmarks.common import Row, array_loader, median_seconds, run_fresh, speedup, toy, train

QUALITY = 0.002  # how much lower our ROC area may be

# A process of its own, warmed up on a few events.
MEMORY = """
import sys
from benchmarks.common import array_loader, peak_memory, toy, train

train(array_loader(toy(5000)), "BDT", sys.argv[1])
loader = array_loader(toy(1_000_000))
loader.dataset()
print(peak_memory(lambda: train(loader, "BDT", sys.argv[1])))
"""


def awkward_toy(events: int, seed: int) -> tuple[np.ndarray, ...]:
    """Twelve variables, of which four are small integers and one is constant; uneven weights."""
    x, y = toy(events, 12, model_seed=3, seed=seed)
    x[:, 2::3], x[:, 1] = np.round(2 * x[:, 2::3]), 1
    return x, y, np.random.default_rng(seed).lognormal(sigma=0.7, size=events).astype(np.float32)


def compare(work: str, training: tuple, test: tuple, ours: tuple, peers: dict, target: float):
    """`ours` is a method and its options. `peers` makes each peer for a number of threads."""
    x, y, *weights = training
    train(array_loader(tuple(column[:3000] for column in training)), *ours)
    for threads in 1, 2:
        pytmva.set_threads(threads)
        models, booked = [make(threads) for make in peers.values()], []
        our_time, *times = median_seconds(
            lambda booked=booked: booked.append(train(array_loader(training), *ours)),
            *(lambda m=m: m.fit(x, y, sample_weight=(*weights, None)[0]) for m in models),
        )
        fastest = int(np.argmin(times))
        area = roc_auc_score(test[1], booked[-1].model.predict(test[0]))
        theirs = roc_auc_score(test[1], models[fastest].predict_proba(test[0])[:, 1])
        name = f"{work}, {threads} thread{'s' * (threads > 1)}"
        row = speedup(name, our_time, list(peers)[fastest], times[fastest], target)
        yield row._replace(
            ours=f"{row.ours}, ROC {area:.4f}",
            peer=f"{row.peer}, ROC {theirs:.4f}",
            met=row.met and area >= theirs - QUALITY,
        )


def boosting(sample: str, training: tuple, test: tuple, trees: int, depth: int) -> Iterator[Row]:
    common = {"n_estimators": trees, "max_depth": depth, "learning_rate": 0.1}
    peers = {
        "XGBoost": lambda n: xgboost.XGBClassifier(**common, tree_method="hist", n_jobs=n),
        "LightGBM": lambda n: lightgbm.LGBMClassifier(
            **common, num_leaves=2**depth, n_jobs=n, verbose=-1
        ),
    }
    ours = "BDT", f"BoostType=Grad:NTrees={trees}:MaxDepth={depth}:Shrinkage=0.1"
    return compare(f"{sample}, {trees} trees of depth {depth}", training, test, ours, peers, 2)


def forest(sample: str, training: tuple, test: tuple, trees: int, leaf: int) -> Iterator[Row]:
    peers = {
        "scikit-learn": lambda n: RandomForestClassifier(
            trees, min_samples_leaf=leaf, n_jobs=n, random_state=0
        )
    }
    in_bag = len(training[0]) * (1 - np.exp(-1))
    ours = "RandomForest", f"NTrees={trees}:MinNodeSize={100 * (leaf - 0.5) / in_bag}"
    work = f"Random forest, {sample}, {trees} trees, leaves of {leaf}"
    return compare(work, training, test, ours, peers, 4)


def memory(work: str, options: str) -> Row:
    peak, size = run_fresh(MEMORY, options), 112e6
    work = f"Peak memory added by training 1M x 28, {work}"
    share = f"{peak / size:.2f}x"
    return Row(work, f"{peak / 1e6:.0f} MB", "the input 112 MB", share, "at most 1x", peak <= size)


def rows() -> Iterator[Row]:
    for sample, events, variables, trees, depth in [
        ("20k x 28", 20_000, 28, 800, 3),
        ("200k x 28", 200_000, 28, 1000, 2),
        ("1M x 28", 1_000_000, 28, 100, 6),
        ("2k x 10", 2000, 10, 400, 3),
        ("5M x 3", 5_000_000, 3, 30, 4),
        ("30k x 200", 30_000, 200, 100, 5),
    ]:
        training, test = toy(events, variables), toy(100_000, variables, seed=1)
        yield from boosting(sample, training, test, trees, depth)
    sample = "100k x 12 with weights, integers and a constant"
    yield from boosting(sample, awkward_toy(100_000, 0), awkward_toy(100_000, 1), 200, 8)
    yield from forest("30k x 28", toy(30_000), toy(50_000, seed=1), 30, 5)
    yield from forest("10k x 7", toy(10_000, 7), toy(50_000, 7, seed=1), 100, 1)
    yield memory("Grad, depth 6", "BoostType=Grad:NTrees=20:MaxDepth=6")
    yield memory("with early stopping", "BoostType=Grad:NTrees=20:EarlyStopping:UseBaggedBoost")
    yield memory("AdaBoost", "NTrees=20:UseBaggedBoost")
