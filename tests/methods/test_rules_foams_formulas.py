"""RuleFit, PDEFoam and FDA beside TMVA, and with too few events to validate."""

import numpy as np
import pytest

from benchmarks.bookings import other_task
from benchmarks.common import against_baselines
from pytmva.errors import DataError
from tests.training import fit, gaussians


@pytest.mark.parametrize("kind", ["RuleFit", "PDEFoam"])
def test_a_class_with_no_event_to_spare_for_validation_is_named(kind):
    with pytest.raises(DataError, match="Signal in the validation events"):
        fit(kind, "", gaussians(1000)[0], np.arange(1000) == 0)


@pytest.mark.filterwarnings("ignore:Accepted, but with no effect")
def test_the_tutorials_bookings_are_as_good_as_in_tmva(reference):
    fitters = ("MC", "GA", "SA", "MT", "GAMT", "MCMT")
    titles = ["RuleFit", "PDEFoam", "PDEFoamBoost", *(f"FDA_{name}" for name in fitters)]
    rows = list(against_baselines(titles))
    assert len(rows) == 10
    assert [row for row in rows if not row.met] == []


@pytest.mark.filterwarnings("ignore:Accepted, but with no effect")
@pytest.mark.parametrize(
    ("task", "titles"), [("Regression", ["PDEFoam", "FDA_GA"]), ("Multiclass", ["PDEFoam"])]
)
def test_the_other_tasks_are_done_as_well_as_in_tmva(reference, run_root, task, titles):
    rows = list(other_task(task, titles))
    assert len(rows) == len(titles)
    assert [row for row in rows if not row.met] == []
