import os
from pathlib import Path

from pytmva._files import remove_leftovers, replacing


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
