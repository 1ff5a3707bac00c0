"""The ROC areas of Likelihood, HMatrix, Fisher and LD."""

from collections.abc import Iterator

from benchmarks.common import Row, against_baselines, at_least, setup_loader, train

LIKELIHOODS = [f"Likelihood{variant}" for variant in ("", "D", "PCA", "KDE", "MIX")]


def rows() -> Iterator[Row]:
    for method, tmva, least in ("Likelihood", 0.7116, 0.712), ("HMatrix", 0.7102, 0.7102):
        area = train(setup_loader("higgs7"), method).GetROCIntegral()
        yield at_least(f"{method} with no options on `higgs7`", area, f"TMVA's best {tmva}", least)
    yield from against_baselines([*LIKELIHOODS, "HMatrix", "LD", "Fisher", "FisherG"])
