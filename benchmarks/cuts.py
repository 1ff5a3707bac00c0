"""Cuts against TMVA, on one thread."""

from collections.abc import Iterator

import pytmva
from benchmarks.common import (
    Row,
    Setup,
    against_baselines,
    at_least,
    booking,
    median_seconds,
    setup_loader,
    speedup,
    train,
)


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    area = train(setup_loader("higgs7"), "Cuts").GetROCIntegral()
    yield at_least("Cuts with no options on `higgs7`", area, "TMVA's best 0.6540", 0.654)
    yield from against_baselines(["Cuts", "CutsD", "CutsPCA", "CutsGA", "CutsSA"])

    options = booking("CutsGA")[1]
    for name in "tutorial", "higgs7":
        loader = setup_loader(name)
        (ours,) = median_seconds(lambda loader=loader: train(loader, "Cuts", options))
        tmva = Setup.named(name).tmva_training_seconds("Cuts", options)
        yield speedup(f"Train CutsGA on `{name}`", ours, "TMVA", tmva, 20)
