"""Inputs that trip TMVA up, through the calls that a script makes."""

from pathlib import Path

import numpy as np
import pytest
import uproot
from numpy.testing import assert_array_equal

import pytmva
from pytmva import Factory, PytmvaError, PytmvaWarning, Reader
from tests import jobs
from tests.frozen.write import FILES


def test_40_signal_events_against_40000_train_with_a_warning():
    loader = jobs.loader_of(jobs.events(True, 40), jobs.events(False, 40_000), ["x", "y", "wide"])
    factory = Factory("job", "Silent:!ModelPersistence")
    bookings = {"BDT": "NTrees=50", "Fisher": "", "KNN": "nkNN=20"}
    methods = [factory.BookMethod(loader, kind, kind, text) for kind, text in bookings.items()]
    with pytest.warns(PytmvaWarning, match="Signal has few events: 20 for training"):
        factory.TrainAllMethods()
    for method in methods:
        assert np.isfinite(method.scores.test).all()
        assert np.ptp(method.scores.test) > 0


def test_branches_of_any_type_are_converted_for_scoring():
    model = pytmva.load(FILES / "forest_tanh.npz")
    values = np.random.default_rng(0).integers(-2, 3, (50, 3))
    columns = {f"x{j}": values[:, j].astype(kind) for j, kind in enumerate(["i4", "f8", "i8"])}
    with uproot.recreate("events.root") as file:
        file.mktree("tree", {name: x.dtype for name, x in columns.items()}).extend(columns)
    expected = model.predict(np.float32(values))
    assert np.ptp(expected) > 0
    for events in "events.root:tree", columns, values:
        assert_array_equal(model.predict(events), expected)


def test_a_reader_needs_no_spectator_that_chooses_nothing():
    model = Reader(["x0", "x1", "x2"]).BookMVA("BDT", FILES / "forest_tanh.npz")
    assert [spectator.label for spectator in model.spectators] == ["event"]
    with pytest.raises(PytmvaError, match="by the spectator 'event'"):
        Reader(["x0", "x1", "x2"]).BookMVA("Category", FILES / "choice_of_regions.npz")


@pytest.mark.parametrize("suffix", ["xml", "npz"])
@pytest.mark.parametrize(
    ("kept", "cause"), [(None, "does not exist"), (0, "damaged"), (900, "damaged")]
)
def test_a_reader_says_whether_a_weight_file_is_missing_or_damaged(suffix, kept, cause):
    jobs.trained().GetMethod("Fisher").save()
    if kept is not None:
        whole = Path(f"dataset/weights/job_Fisher.weights.{suffix}").read_bytes()
        Path(f"copy.{suffix}").write_bytes(whole[:kept])
    with pytest.raises(PytmvaError, match=rf"'copy\.{suffix}'.*{cause}"):
        Reader().BookMVA("Fisher", f"copy.{suffix}")
