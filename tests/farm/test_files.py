"""A kill or a full disk, at any point, leaves only whole files that agree with each other."""

import itertools
import os
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

import pytmva
from pytmva import Factory, PytmvaError
from pytmva.methods.base import Method, MethodOptions
from pytmva.methods.registry import METHODS
from tests.choosing import loader_for
from tests.farm.forking import signal_that_ends
from tests.frozen.write import FILES

NATIVE, XML = (Path(f"dataset/weights/job_M.weights.{suffix}") for suffix in ("npz", "xml"))


def trained(kind="LD", output=None, options=""):
    factory = Factory("job", output, f"Silent:{options}")
    factory.BookMethod(loader_for(test_seed=1), kind, "M", "NTrees=40" * (kind == "BDT"))
    factory.TrainAllMethods()
    return factory


def tune(trials):
    space = {"MaxDepth": range(1, 9)}
    pytmva.tune(loader_for(), "BDT", space, "NTrees=2", trials=trials, folds=2, file="trials.json")


WRITERS = {
    "weight files": (trained, lambda: trained("BDT")),
    "output file": (
        lambda: trained("LD", "out.root", "!ModelPersistence:!Report").EvaluateAllMethods(),
    )
    * 2,
    "report": (lambda: trained("LD", None, "!ModelPersistence").EvaluateAllMethods(),) * 2,
    "ONNX": (lambda: pytmva.to_onnx(pytmva.load(FILES / "forest_tanh.npz"), "model.onnx"),) * 2,
    "tuning file": (lambda: tune(1), lambda: tune(2)),
}
"""What writes the older files, and what would replace them."""


def contents(pattern="*"):
    return {path: path.read_bytes() for path in Path().rglob(pattern) if path.is_file()}


@contextmanager
def room_for(size):
    """No file can grow beyond this. Python ignores the signal that goes with it."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_or_a_kill_in_mid_write_leaves_the_older_files(name):
    older, newer = WRITERS[name]
    older()
    newer()
    largest = max(map(len, contents().values()))
    for path in contents():
        path.unlink()
    older()
    before = contents()

    def fill_the_disk(size):
        with room_for(size), pytest.raises((OSError, PytmvaError), match="File too large"):
            newer()

    def be_killed(size):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        fill_the_disk(size)

    sizes = 0, largest // 2, largest * 9 // 10
    for size in sizes:
        assert not signal_that_ends(lambda size=size: fill_the_disk(size))
        assert contents() == before
    for size in sizes:
        assert signal_that_ends(lambda size=size: be_killed(size)) == signal.SIGXFSZ
        assert contents("[!.]*") == before


@pytest.mark.parametrize("kind", ["Fisher", "Mixture"])
def test_whenever_a_job_is_killed_its_two_weight_files_hold_one_model(kind, monkeypatch):
    older, newer = (trained(each).GetMethod("M") for each in ("LD", kind))

    def save_until(last):
        steps = itertools.count()

        def deadly(change):
            return lambda *a, **k: (
                os.kill(os.getpid(), signal.SIGKILL) if next(steps) == last else change(*a, **k)
            )

        for name in "replace", "unlink":
            monkeypatch.setattr(Path, name, deadly(getattr(Path, name)))
        newer.save()

    found = []
    for last in itertools.count():
        older.save()
        killed = signal_that_ends(lambda last=last: save_until(last))
        found.append(pytmva.load(NATIVE).method)
        assert pytmva.load(XML).method == found[-1]
        if not killed:
            break
    assert (found[0], found[-1]) == ("LD", kind)


@pytest.mark.parametrize("error", [MemoryError, ZeroDivisionError, OSError])
def test_a_method_that_fails_in_any_way_spares_those_before_and_after_it(error, monkeypatch):
    def fail(data, options):
        raise error

    monkeypatch.setitem(METHODS, "Failing", Method(MethodOptions, fail))
    factory, loader = Factory("job", "Silent"), loader_for()
    for kind in "LD", "Failing", "Fisher":
        factory.BookMethod(loader, kind, kind)
    with pytest.raises(PytmvaError, match="Training failed for Failing") as caught:
        factory.TrainAllMethods()
    assert type(caught.value.__cause__) is error
    assert sorted(pytmva.load(path).title for path in contents()) == [*["Fisher"] * 2, *["LD"] * 2]


def test_a_method_that_cannot_be_saved_spares_the_others():
    NATIVE.mkdir(parents=True)
    factory, loader = Factory("job", "Silent"), loader_for()
    for title in "M", "next":
        factory.BookMethod(loader, "LD", title)
    with pytest.raises(PytmvaError, match=r"failed for M: .*job_M\.weights\.npz"):
        factory.TrainAllMethods()
    assert [pytmva.load(path).title for path in contents()] == ["next"] * 2
