"""Which files are written, skipped and left alone, and what failures leave behind."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest
import uproot
from numpy.testing import assert_array_equal

import pytmva
from pytmva import weights
from pytmva.applying import friends
from pytmva.errors import PytmvaError
from tests.scored_files import model, read, truth, write


def statuses(inputs="*.root", scorer=None, **options):
    return [each.status for each in pytmva.apply(scorer or model(), inputs, "out", **options)]


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_rerun_skips_what_is_finished_until_something_changes():
    write("a.root")
    write("b.root", seed=1)
    assert statuses() == ["written", "written"]
    before = contents()
    weights.save(model(), "same.npz")
    assert statuses() == statuses(scorer="same.npz") == ["skipped", "skipped"]
    assert contents() == before

    times = Path("b.root").stat()
    columns = write("b.root", seed=2)
    os.utime("b.root", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert statuses() == ["skipped", "written"]
    assert_array_equal(read("out/b.root").BDT, truth(columns))
    os.utime("a.root", (1, 1))
    assert statuses() == ["written", "skipped"]

    assert statuses(scorer=model(seed=1)) == ["written", "written"]
    assert_array_equal(read("out/b.root").BDT, truth(columns, seed=1))
    other = model("y", "x", "jet[0]", seed=1)
    assert statuses(scorer=other) == statuses(scorer=other, keep="event") == ["written"] * 2
    assert statuses(scorer=other, keep="event", overwrite=True) == ["written"] * 2


def test_inputs_of_one_name_keep_the_folders_that_tell_them_apart():
    names = ["data/2023/x/f.root", "data/2024/x/f.root", "data/f.root", "data/2024/g.root"]
    every = [write(name, seed=seed) for seed, name in enumerate(names)]
    results = pytmva.apply(model(), names, "out")
    outputs = ["2023/x/f.root", "2024/x/f.root", "f.root", "g.root"]
    for result, output, columns in zip(results, outputs, every, strict=True):
        assert result.output == Path("out", output).absolute()
        assert_array_equal(read(result.output).BDT, truth(columns))


@pytest.mark.parametrize(
    ("second", "message"),
    [("b/f.root:one", "scores of another file"), ("a/f.root:two", "'one', which would be lost")],
)
def test_a_later_run_does_not_replace_other_scores(second, message):
    for folder in "ab":
        write(f"{folder}/f.root", trees=["one", "two"])
    statuses("a/f.root:one")
    before = contents()
    with pytest.raises(PytmvaError, match=message):
        statuses(second)
    assert contents() == before
    assert statuses(second, overwrite=True) == ["written"]


def test_a_job_that_takes_the_name_meanwhile_keeps_it(monkeypatch):
    write("a/f.root")
    columns = write("b/f.root", seed=1)
    real = friends._write

    def overtaken(*arguments):
        real(*arguments)
        monkeypatch.setattr(friends, "_write", real)
        statuses("b/f.root")

    monkeypatch.setattr(friends, "_write", overtaken)
    with pytest.raises(PytmvaError, match="scores of another file"):
        statuses("a/f.root")
    assert_array_equal(read("out/f.root").BDT, truth(columns))


@pytest.mark.parametrize("folder", ["data", "link", "links"])
def test_an_input_is_never_replaced(folder):
    write("data/a.root")
    Path("link").symlink_to("data")
    Path("links").mkdir()
    Path("links/a.root").symlink_to("../data/a.root")
    before = contents("data")
    with pytest.raises(PytmvaError, match="would replace an input"):
        pytmva.apply(model(), "data/a.root", folder, overwrite=True)
    assert contents("data") == before


def test_someone_elses_file_is_left_alone():
    write("a.root")
    write("out/a.root", seed=1)
    before = contents()
    with pytest.raises(PytmvaError, match="is in the way"):
        statuses()
    assert contents() == before


@pytest.mark.parametrize("threads", [0, 2])
def test_bad_files_are_all_named_and_stop_no_other(threads):
    write("a.root")
    Path("b.root").write_bytes(Path("a.root").read_bytes()[:3000])
    with uproot.recreate("c.root") as file:
        file.mktree("Events", {"x": "f4", "y": "f4"}).extend({"x": [1], "y": [1]})
    columns = write("d.root", seed=1)
    with ThreadPoolExecutor(2) as pool, pytest.raises(PytmvaError, match="3 of 5") as caught:
        statuses(["lost.root", "?.root"], executor=pool if threads else None)
    found = [result.status for result in caught.value.results]
    assert found == ["failed", "written", "failed", "failed", "written"]
    for words in "no file 'lost.root'", "b.root, which may be damaged", "no branch 'jet'":
        assert words in str(caught.value)
    assert sorted(path.name for path in contents()) == ["a.root", "d.root"]
    assert_array_equal(read("out/d.root").BDT, truth(columns))


@pytest.mark.parametrize("call", [(uproot.sink.file.FileSink, "write"), (os, "fsync")])
def test_a_full_disk_leaves_the_earlier_output(monkeypatch, call):
    write("a.root")
    statuses()
    before, real = contents(), getattr(*call)

    def fill(*arguments):
        if any(part.stat().st_size > 5000 for part in Path("out").glob(".*.part")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(*arguments)

    monkeypatch.setattr(*call, fill)
    with pytest.raises(PytmvaError, match=r"Cannot write .*a\.root: No space left"):
        statuses(scorer=model(seed=1))
    assert contents() == before


def test_a_run_that_is_killed_leaves_only_whole_files_and_can_be_resumed():
    every = {name: write(name, seed=seed) for seed, name in enumerate(["a.root", "b.root"])}
    weights.save(model(), "model.npz")
    script = """if True:
        import os, signal, uproot, pytmva
        extend = uproot.WritableTree.extend
        def fatal(tree, columns):
            extend(tree, columns)
            if os.path.exists("out/a.root"):
                os.kill(os.getpid(), signal.SIGKILL)
        uproot.WritableTree.extend = fatal
        pytmva.apply("model.npz", "*.root", "out")
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert sorted(path.suffix for path in contents()) == [".part", ".root"]
    assert statuses() == ["skipped", "written"]
    assert sorted(path.name for path in contents()) == list(every)
    assert_array_equal(read("out/b.root").BDT, truth(every["b.root"]))


def test_urls_are_read_and_their_queries_are_not_recorded():
    columns = write("a.root")
    with (
        Path("a.root").open("rb") as local,
        fsspec.open("memory://store/a.root?key=secret", "wb") as file,
    ):
        shutil.copyfileobj(local, file)
    for status in "written", "skipped":
        assert statuses("memory://store/a.root?key=secret#Events") == [status]
    assert_array_equal(read("out/a.root").BDT, truth(columns))
    with uproot.open("out/a.root") as file:
        assert "store/a.root" in file["pytmva_apply"]
        assert "secret" not in file["pytmva_apply"]
