"""The cache, tried on a small copy of the package that has two kernels in two files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pytmva

CALLEE = "from pytmva._jit import inner\n@inner\ndef number(): return {}\n"
CALLER = """from pytmva._jit import kernel
from pytmva.callee import number
@kernel
def answer(): return number()
"""


@pytest.fixture(autouse=True)
def package():
    Path("pytmva").mkdir()
    for name in "__init__.py", "_jit.py", "_files.py":
        shutil.copy(Path(pytmva.__file__).with_name(name), "pytmva")
    Path("pytmva/callee.py").write_text(CALLEE.format(1))
    Path("pytmva/caller.py").write_text(CALLER)


def run(call="answer()"):
    """Return the kernel's answer, and whether it came from the cache."""
    script = f"from pytmva.caller import answer; print({call}, len(answer.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    output = subprocess.check_output([sys.executable, "-B", "-c", script], env=environment)
    return tuple(map(int, output.split()))


def test_a_change_to_a_callee_in_another_file_is_seen():
    assert [run(), run()] == [(1, False), (1, True)]
    Path("pytmva/callee.py").write_text(CALLEE.format(2))
    assert run() == (2, False)


def test_a_change_to_the_module_of_an_arguments_class_is_seen():
    """A packed predictor brings its kernel along, although the caller does not import it."""
    packed = "from typing import NamedTuple\nclass Packed(NamedTuple):\n    number: int\n"
    Path("pytmva/packed.py").write_text(packed)
    Path("pytmva/caller.py").write_text(CALLER.replace("answer()", "answer(nested)"))
    call = "answer((__import__('pytmva.packed').packed.Packed(0),))"
    assert [run(call), run(call)] == [(1, False), (1, True)]
    Path("pytmva/packed.py").write_text(f"{packed}# changed")
    assert run(call) == (1, False)


def test_a_truncated_cache_is_written_anew():
    run()
    for file in Path("cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert [run(), run()] == [(1, False), (1, True)]
