"""Trees against TMVA, on one thread, trained on 200k x 28 events from one file."""

from collections.abc import Iterator

import numpy as np

import pytmva
from benchmarks.common import (
    Row,
    Setup,
    at_least,
    booking,
    median_seconds,
    speedup,
    toy_with_truth,
    train,
)
from pytmva.numerics.roc import RocCurve

SPLIT = "SplitMode=Block:nTrain_Signal=100000:nTrain_Background=100000"


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    setup = Setup.of_toy(200_010, 28, SPLIT)
    loader = setup.loader()
    # Each event counts for both classes by its true odds, which makes the tails far more precise.
    test, _, truth = toy_with_truth(2_000_000, seed=1)
    is_signal, weights = np.repeat([True, False], len(test)), np.concatenate([truth, 1 - truth])

    adaboost, bagging = booking("BDT")[1], booking("BDTB")[1]
    for name, options, target in [
        ("BDTG", booking("BDTG")[1], 20),
        ("BDT", adaboost, 20),
        ("BDTB", bagging, 20),
        ("BDT with 30 trees and nCuts=2000", f"{adaboost}:NTrees=30:nCuts=2000", 5),
        ("BDT with 10 trees and nCuts=-1", f"{adaboost}:NTrees=10:nCuts=-1", 5),
        ("BDTB with 30 trees and nCuts=2000", f"{bagging}:NTrees=30:nCuts=2000", 5),
        ("BDTB with 10 trees and nCuts=-1", f"{bagging}:NTrees=10:nCuts=-1", 5),
    ]:
        model = train(loader, "BDT", options).model
        (ours,) = median_seconds(lambda options=options: train(loader, "BDT", options))
        theirs = setup.tmva_training_seconds("BDT", options)  # it needs minutes, so it runs once
        yield speedup(f"Train {name}", ours, "TMVA", theirs, target)
        if name in ("BDT", "BDTG"):
            models = model, pytmva.load("dataset/weights/job_BDT.weights.xml")
            curves = [RocCurve.of(np.tile(m.predict(test), 2), is_signal, weights) for m in models]
            for level in 0.01, 0.001:
                kept, tmva = (curve.signal_efficiency_at(level) for curve in curves)
                work = f"{name}: signal kept at {level:.1%} background, of 2M events"
                yield at_least(work, kept, f"TMVA {tmva:.4f}", tmva)
