"""Starting a new process: with compiled code in the cache, and with none."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import Row, array_loader, median_seconds, speedup, toy, train
from pytmva import weights
from pytmva.tmva.xml.writing import write_xml

ROOT = Path(__file__).resolve().parent.parent
TRIVIAL = """
import numba

@numba.njit(cache=True)
def twice(x):
    return 2 * x

twice(1.0)
"""
ONE_EVENT = """
import sys
from array import array
reader, buffers = Reader("Silent"), [array("f", [0.5]) for _ in range(28)]
for index, buffer in enumerate(buffers):
    reader.AddVariable(f"x{index}", buffer)
reader.BookMVA("BDT", sys.argv[1])
assert abs(reader.EvaluateMVA("BDT")) <= 1
"""
SCRIPTS = {
    "trivial.py": TRIVIAL,
    "reader.py": "from pytmva import Reader" + ONE_EVENT,
    "tmva.py": "import ROOT; Reader = ROOT.TMVA.Reader" + ONE_EVENT,
    "predict.py": "import sys, pytmva; pytmva.load(sys.argv[1]).predict([[0.5] * 28])",
}


def run(*command: object, **variables: str) -> None:
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    subprocess.run([*map(str, command)], env=environment, capture_output=True, check=True)


def warm() -> Iterator[Row]:
    model = train(array_loader(toy(20_000)), "BDT", "NTrees=850:MaxDepth=3:MinNodeSize=2.5%").model
    weights.save(model, "model.npz")
    write_xml(model, "model.xml")
    for name, text in SCRIPTS.items():
        Path(name).write_text(text)
    ours = {
        f"Import, load 850 trees from {file[-3:]}, and score an event by {way}": [script, file]
        for way, script in (("the Reader", "reader.py"), ("`predict`", "predict.py"))
        for file in ("model.npz", "model.xml")
    }
    root = shlex.split(os.environ["PYTMVA_ROOT_PYTHON"])
    calls = [partial(run, sys.executable, *job) for job in [["trivial.py"], *ours.values()]]
    calls += [partial(run, *root, "tmva.py", "model.xml"), partial(run, *root, "-c", "pass")]
    median_seconds(*calls, repeats=1)
    trivial, *times, tmva, launcher = median_seconds(*calls, repeats=5)
    for work, own in zip(ours, times, strict=True):
        peer, ratio = (
            f"a trivial numba function {trivial:.3g} s",
            f"{own / trivial:.2f} of its time",
        )
        yield Row(work, f"{own:.3g} s", peer, ratio, "at most 1.3", own <= 1.3 * trivial)
    yield speedup("The slowest of these", max(times), "PyROOT with TMVA", tmva - launcher, 1)


def cold() -> Iterator[Row]:
    tutorial = ROOT / "tutorials" / "classification.py"
    call = partial(run, sys.executable, tutorial, NUMBA_CACHE_DIR=str(Path("cache").resolve()))
    first, second = median_seconds(call, call, repeats=1)
    work, later = "The classification tutorial from an empty cache", f"{second:.3g} s when warm"
    yield Row(work, f"{first:.3g} s", "", later, "at most 30 s", first <= 30)


def rows() -> Iterator[Row]:
    yield from warm()
    yield from cold()
