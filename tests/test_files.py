import os
from pathlib import Path

import pytest

import pytmva
from pytmva import weights
from pytmva._files import remove_leftovers, replacing
from pytmva.plots.page import Page
from pytmva.tmva.xml.writing import write_xml
from tests.choosing import loader_for
from tests.frozen.write import FILES


def left_by_a_kill(name, age):
    with replacing(Path(name)) as temporary:
        temporary.touch()
    temporary.touch()
    os.utime(temporary, (0, Path(name).stat().st_mtime - age))
    return temporary


def test_only_leftovers_from_before_a_named_file_was_written_are_removed():
    stale = left_by_a_kill("a-1.root", 100), left_by_a_kill("deep/a-1.root", 100)
    others = left_by_a_kill("b.root", 100), left_by_a_kill("a-1.root", -100)
    remove_leftovers(map(Path, ["a-1.root", "deep/a-1.root"]))
    assert not any(path.exists() for path in stale)
    assert all(path.exists() for path in others)


WRITERS = {
    "a.npz": weights.save,
    "a.xml": write_xml,
    "a.onnx": pytmva.to_onnx,
    "a.html": lambda _, path: Page("Title", []).save(path),
    "a.json": lambda _, path: pytmva.tune(
        loader_for(), "BDT", {"MaxDepth": [1, 2]}, "NTrees=2", trials=1, folds=2, file=path
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_tilde_is_the_home_folder_in_writing_as_in_reading(name, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    WRITERS[name](pytmva.load(FILES / "forest_tanh.npz"), f"~/{name}")
    assert Path("home", name).is_file()
    assert not Path("~").exists()
