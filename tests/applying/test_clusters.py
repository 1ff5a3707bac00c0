"""Scoring beyond one process."""

import os
from pathlib import Path

import dask.array as da
from numpy.testing import assert_array_equal

import pytmva
from tests.forests import random_events
from tests.scored_files import model, read, truth, write


def test_predict_in_map_blocks(dask_client):
    x = random_events(0, 1000, 3)
    blocks = da.from_array(x, chunks=(300, -1))
    one, several = model(), model(n_outputs=2, link="softmax")
    scores = blocks.map_blocks(one.predict, drop_axis=1, dtype=float)
    assert_array_equal(dask_client.compute(scores).result(), one.predict(x))
    scores = blocks.map_blocks(several.predict, chunks=(blocks.chunks[0], 2), dtype=float)
    assert_array_equal(scores.compute(scheduler="threads"), several.predict(x))


def test_a_worker_that_is_killed_while_it_writes_costs_no_file(dask_client):
    every = {f"{seed}.root": write(f"{seed}.root", seed=seed) for seed in range(8)}
    mark = Path("killed").absolute()

    def set_trap():
        import uproot

        extend = uproot.WritableTree.extend

        def fatal(tree, columns):
            extend(tree, columns)
            if len(list(mark.parent.glob("out/*.root"))) >= 3 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), 9)

        fatal.real, uproot.WritableTree.extend = extend, fatal

    def remove_trap():
        import uproot

        extend = uproot.WritableTree.extend
        uproot.WritableTree.extend = getattr(extend, "real", extend)  # a new worker has none

    dask_client.run(set_trap)
    results = pytmva.apply(model(), "*.root", "out", executor=dask_client)
    dask_client.run(remove_trap)
    assert mark.exists()
    assert sorted(path.name for path in Path("out").iterdir()) == list(every)
    for name, columns in every.items():
        assert_array_equal(read(f"out/{name}").BDT, truth(columns))
    assert {result.status for result in pytmva.apply(model(), "*.root", "out")} == {"skipped"}
    assert sum(result.entries for result in results) == 800
