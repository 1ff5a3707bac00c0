"""Each tutorial runs, and gives the result that it states."""

import runpy
from pathlib import Path

import pytest

TUTORIALS = Path(__file__).parent.parent / "tutorials"


def run(name):
    return runpy.run_path(str(TUTORIALS / f"{name}.py"), run_name="__main__")


def test_classification():
    results = run("classification")["factory"].results()
    assert list(results) == ["BDT", "AdaBoost", "Fisher"]
    assert results["BDT"].test.roc_area == pytest.approx(0.90, abs=0.006)
