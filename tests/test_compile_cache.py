"""The cache, tried on a small copy of the package that has two kernels in two files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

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
    for module in Path(pytmva.__file__).parent.glob("*.py"):
        shutil.copy(module, "pytmva")
    Path("pytmva/callee.py").write_text(CALLEE.format(1))
    Path("pytmva/caller.py").write_text(CALLER)


def start(call="answer()", before="", **variables):
    script = (
        f"{before}\nfrom pytmva.caller import answer\nprint({call}, len(answer.stats.cache_hits))"
    )
    environment = (
        os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    )
    return subprocess.Popen(
        [sys.executable, "-c", script], env=environment, stdout=PIPE, stderr=PIPE, text=True
    )


def finish(process):
    """Return the kernel's answer, whether it came from the cache, and the log."""
    output, log = process.communicate()
    assert process.returncode == 0, log
    return *map(int, output.split()), log


def run(*arguments, **variables):
    return finish(start(*arguments, **variables))[:2]


def unwritable(folder):
    """A file in a folder's place stops even root, whom permissions do not."""
    Path(folder).write_text("")
    return str(Path(folder).resolve())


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


def test_the_log_says_once_that_it_compiles():
    assert [finish(start())[2].count("is compiling") for _ in range(2)] == [1, 0]


def test_an_install_and_a_home_that_cannot_be_written():
    unwritable("pytmva/__pycache__")
    home = unwritable("home")
    answer, cached, log = finish(start(NUMBA_CACHE_DIR="", HOME=home, XDG_CACHE_HOME=home))
    assert (answer, cached) == (1, False)
    assert log.count("Set NUMBA_CACHE_DIR") == 1


def test_the_home_serves_an_install_that_cannot_be_written():
    unwritable("pytmva/__pycache__")
    variables = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(Path("home").resolve())}
    assert [run(**variables), run(**variables)] == [(1, False), (1, True)]


def test_a_read_only_install_can_come_compiled():
    run(NUMBA_CACHE_DIR="")
    read_only = "import pytmva._files; pytmva._files.replacing = None"
    assert run(before=read_only, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=unwritable("home")) == (1, True)


def test_16_processes_start_together_on_an_empty_cache():
    jobs = [start() for _ in range(16)]
    assert {finish(job)[0] for job in jobs} == {1}
    assert len(list(Path("cache/pytmva").iterdir())) == 2  # the two kernels, and nothing half done
    assert run() == (1, True)


def test_code_of_another_cpu_or_version_is_neither_used_nor_replaced():
    assert run(NUMBA_CPU_NAME="generic") == (1, False)
    assert run(before="import numba; numba.__version__ = '0.1'") == (1, False)
    assert [run(), run(NUMBA_CPU_NAME="generic")] == [(1, False), (1, True)]
