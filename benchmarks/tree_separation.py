"""Test ROC area of trees on ROOT's tutorial samples."""

from collections.abc import Iterator

from benchmarks.common import Row, against_baselines, at_least, setup_loader, train


def rows() -> Iterator[Row]:
    yield from against_baselines(["BDT", "BDTG", "BDTB", "BDTD", "BDTF"])
    for method in "BDT", "RandomForest":
        area = train(setup_loader("higgs7"), method).GetROCIntegral()
        yield at_least(f"{method} with no options on `higgs7`", area, "TMVA's best 0.7633", 0.765)
