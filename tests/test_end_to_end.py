"""The main job on real data: train through the Factory, and apply the files in a new process."""

import json
import subprocess
import sys

import numpy as np
import pytest
import uproot

import pytmva
from benchmarks.common import against_baselines, setup_loader

APPLY = """
import json, sys
from array import array
import numba, numpy as np, pytmva

@numba.njit
def loop(model, rows):
    return [model.evaluate(row) for row in rows]

rows = np.load("rows.npy")
for path in sys.argv[1:]:
    model, reader = pytmva.load(path), pytmva.Reader()
    buffers = [array("f", [0]) for _ in model.variables]
    for variable, buffer in zip(model.variables, buffers):
        reader.AddVariable(variable.expression, buffer)
    reader.BookMVA("tag", path)
    by_event = []
    for row in rows:
        for buffer, value in zip(buffers, row):
            buffer[0] = value
        by_event.append(reader.EvaluateMVA("tag"))
    print(json.dumps([by_event, model.predict(rows).tolist(), loop(model.for_numba(), rows)]))
"""


def test_saved_files_give_the_scores_of_testing_through_every_interface(reference):
    loader, factory = setup_loader("higgs7"), pytmva.Factory("job", "out.root", "Silent")
    methods = [factory.BookMethod(loader, kind, kind) for kind in ("Fisher", "BDT")]
    factory.TrainAllMethods()
    factory.TestAllMethods()
    factory.EvaluateAllMethods()
    assert factory.GetROCIntegral(loader, "Fisher") == pytest.approx(0.6485, abs=2e-4)  # TMVA's
    assert factory.GetROCIntegral(loader, "BDT") >= 0.765

    np.save("rows.npy", loader.dataset().test.values)
    signal_tree = f"{reference}/samples/Higgs_data.root:sig_tree"
    for method in methods:
        with uproot.open("out.root:higgs7/TestTree") as tree:
            np.testing.assert_array_equal(
                tree[method.title].array(), np.float32(method.scores.test)
            )
        is_signal = loader.dataset().test.classes == 0
        on_tree = pytmva.load(method.weight_file).predict(signal_tree)
        np.testing.assert_array_equal(on_tree[1::2], method.scores.test[is_signal])

    files = [(m, m.weight_file.with_suffix(end)) for m in methods for end in (".npz", ".xml")]
    assert all(path.exists() for _, path in files)
    printed = subprocess.check_output([sys.executable, "-c", APPLY, *(path for _, path in files)])
    for (method, _), line in zip(files, printed.splitlines(), strict=True):
        np.testing.assert_array_equal(json.loads(line), [method.scores.test] * 3)


@pytest.mark.parametrize("title", ["BDT", "BDTG", "BDTB", "BDTD", "BDTF"])
def test_tmvas_tree_bookings_separate_as_well_as_in_tmva(reference, title):
    rows = list(against_baselines([title]))
    assert [row.met for row in rows] == [True, True], rows


def test_test_events_never_influence_training():
    rng, scores = np.random.default_rng(0), []
    training = [{"x": rng.normal(mean, size=500), "y": rng.normal(size=500)} for mean in (0, 1)]
    for width in 1, 100:
        loader, factory = pytmva.DataLoader(), pytmva.Factory("job", "Silent")
        loader.SetInputVariables(["x", "y"])
        for name, events in zip(("Signal", "Background"), training, strict=True):
            loader.AddTree(events, name, treetype="Training")
            test = {key: rng.normal(scale=width, size=100 * width) for key in events}
            loader.AddTree(test, name, weight=width, treetype="Test")
        method = factory.BookMethod(loader, "BDT", "BDT", "VarTransform=G,D")
        factory.TrainAllMethods()
        scores.append(method.model.predict(training[0]))
    np.testing.assert_array_equal(*scores)
