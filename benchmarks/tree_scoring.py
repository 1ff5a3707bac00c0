"""Scoring trees, on one thread."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import catboost
import numba
import numpy as np
import xgboost

import pytmva
from benchmarks.common import Row, array_loader, median_seconds, run_root, speedup, toy, train
from pytmva.tmva.xml.writing import write_xml

MICROSECONDS = "µs/event"

# Both Readers run this. It times the calls alone: the loop that fills the buffers is subtracted.
EVENT_LOOP = """
import json, statistics, sys, time
from array import array

def loop(evaluate):
    began = time.perf_counter()
    for event in events:
        for buffer, value in zip(buffers, event):
            buffer[0] = value
        evaluate("BDT")
    return (time.perf_counter() - began) / len(events) * 1e6

events = json.load(open("events.json"))
reader, buffers = Reader("Silent"), [array("f", [0]) for _ in events[0]]
for index, buffer in enumerate(buffers):
    reader.AddVariable(f"x{index}", buffer)
reader.BookMVA("BDT", "model.xml")
reader.EvaluateMVA("BDT")
print(json.dumps(statistics.median(loop(reader.EvaluateMVA) - loop(len) for _ in range(5))))
"""


@numba.njit
def users_loop(model, rows):
    total = 0.0
    for row in rows:
        total += model.evaluate(row)
    return total


def batch(work: str, model: pytmva.Model, x: np.ndarray, peers: dict) -> Iterator[Row]:
    """`peers` has a function and a target for each name."""
    calls = [lambda: model.predict(x), *(call for call, _ in peers.values())]
    for call in calls:
        call()
    ours, *times = (1e6 * seconds / len(x) for seconds in median_seconds(*calls, repeats=5))
    for (name, (_, target)), theirs in zip(peers.items(), times, strict=True):
        yield speedup(work, ours, name, theirs, target, MICROSECONDS)


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    (x, y), test = toy(20_000), toy(200_000, seed=1)[0]
    loader, by_column = array_loader((x, y)), np.asfortranarray(test)
    for trees, depth, target in (800, 3, 10), (200, 6, 3):
        model = train(loader, "BDT", f"BoostType=Grad:NTrees={trees}:MaxDepth={depth}").model
        xgb = xgboost.XGBClassifier(
            n_estimators=trees, max_depth=depth, learning_rate=0.1, n_jobs=1
        )
        booster = xgb.fit(x, y).get_booster()
        for events in test, test[:100]:
            peers = {"XGBoost": (lambda b=booster, e=events: b.inplace_predict(e), target)}
            if depth == 3 and events is test:
                cat = catboost.CatBoostClassifier(
                    trees, depth=3, verbose=0, allow_writing_files=False
                )
                cat.fit(x, y)
                peers["CatBoost"] = (
                    lambda c=cat: c.predict(by_column, "RawFormulaVal", thread_count=1),
                    1.5,
                )
            work = f"{len(events):,} events, {trees} trees of depth {depth}"
            yield from batch(work, model, events, peers)

    # Two random forests of about the same size. XGBoost's weight per event is 1/4 here.
    model = train(loader, "RandomForest", "NTrees=100:MinNodeSize=0.035").model
    xgb = xgboost.XGBRFClassifier(
        n_estimators=100, max_depth=0, min_child_weight=1.25, colsample_bynode=0.18, subsample=0.63
    )
    booster = xgb.fit(x, y).get_booster()
    booster.set_param("nthread", 1)
    nodes = len(model.predictor.trees.cut) // 100, len(booster.trees_to_dataframe()) // 100
    work = "100 deep, uneven trees, of {:,} nodes against {:,}".format(*nodes)
    some = test[:50_000]
    yield from batch(work, model, some, {"XGBoost": (lambda: booster.inplace_predict(some), 2)})

    model = train(loader, "BDT", "NTrees=850:MaxDepth=3:MinNodeSize=2.5%").model
    write_xml(model, "model.xml")
    Path("events.json").write_text(json.dumps(test[:10_000].tolist()))
    tmva = run_root("import ROOT; Reader = ROOT.TMVA.Reader\n" + EVENT_LOOP)
    script = "from pytmva import Reader\n" + EVENT_LOOP
    ours = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    work = "`Reader.EvaluateMVA` from Python, 850 trees of depth 3"
    yield speedup(work, ours, "TMVA from PyROOT", tmva, 8, MICROSECONDS)
    packed = model.for_numba()
    users_loop(packed, some[:1])
    (seconds,) = median_seconds(lambda: users_loop(packed, some))
    work, ours = "The same inside a user's `@njit` loop", 1e6 * seconds / len(some)
    yield speedup(work, ours, "TMVA from PyROOT", tmva, 8, MICROSECONDS)
