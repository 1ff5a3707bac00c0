"""From ROOT files to split samples: time against uproot and TMVA, peak memory, and scaling."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import uproot

import pytmva
from benchmarks.common import Row, Setup, median_seconds, run_fresh, speedup
from pytmva._threads import thread_count

TREES = {"Signal": "sig", "Background": "bkg"}
BASKET_ENTRIES = 8000  # ROOT's default of 32 kB, in floats

TMVA_SCRIPT = """
times = []
for _ in range(3):
    loader = new_loader()
    began = time.perf_counter()
    loader.GetDataSetInfo().GetDataSet()
    times.append(time.perf_counter() - began)
print(json.dumps(statistics.median(times)))
"""

# A process of its own, warmed up on a small file.
MEMORY_SCRIPT = """
import sys
from benchmarks.common import peak_memory
from benchmarks.loading import load

(small, large, cut), loaded = sys.argv[1:], []
load(small, 8, cut)
peak = peak_memory(lambda: loaded.append(load(large, 8, cut)))
print([peak, sum(int(counts.selected) for counts in loaded[0].counts)])
"""


def write(path: Path, entries: int, variables: int) -> Path:
    """Write two trees of uniform numbers, with half of the entries each."""
    random = np.random.default_rng(1)
    names = [f"x{index}" for index in range(variables)]
    with uproot.recreate(path) as file:
        for name in TREES.values():
            tree = file.mktree(name, dict.fromkeys(names, np.float32))
            for start in range(0, entries // 2, BASKET_ENTRIES):
                count = min(BASKET_ENTRIES, entries // 2 - start)
                tree.extend(dict(zip(names, random.random((variables, count), "f4"), strict=True)))
    return path


def setup_of(files: Path | str, variables: int) -> Setup:
    return Setup(files, TREES, [f"x{index}" for index in range(variables)], "SplitMode=Random")


def load(files: Path | str, variables: int, cut: str = ""):
    loader = setup_of(files, variables).loader()
    loader.AddCut(cut)
    return loader.dataset()


def bare_read(path: Path, threads: int) -> None:
    pool = uproot.ThreadPoolExecutor(threads) if threads > 1 else None
    with uproot.open(path, array_cache=None, decompression_executor=pool) as file:
        for name in TREES.values():
            file[name].arrays(library="np")


def against_uproot(path: Path, work: str, variables: int) -> Iterator[Row]:
    for threads in sorted({1, thread_count()}):
        pytmva.set_threads(threads)
        ours, bare = median_seconds(
            lambda: load(path, variables), lambda threads=threads: bare_read(path, threads)
        )
        ratio = ours / bare
        yield Row(
            f"Load {work}, {threads} thread{'s' * (threads > 1)}",
            f"{ours:.3g} s",
            f"uproot {bare:.3g} s",
            f"{ratio:.2f} of its time",
            "at most 1.3",
            ratio <= 1.3,
        )
    pytmva.set_threads(None)


def against_tmva(path: Path) -> Row:
    pytmva.set_threads(1)
    (ours,) = median_seconds(lambda: load(path, 28))
    pytmva.set_threads(None)
    theirs = setup_of(path, 28).run_tmva(TMVA_SCRIPT)
    return speedup("Load 200k x 28, 1 thread", ours, "TMVA", theirs, 5)


def peak_and_size(small: Path, large: Path, cut: str) -> tuple[int, int]:
    """Return the bytes that loading 8 variables takes at its peak, and those of the result."""
    peak, selected = run_fresh(MEMORY_SCRIPT, small, large, cut)
    return peak, 4 * 8 * selected


def memory(work: str, peak: int, size: int, chunk: int) -> Row:
    return Row(
        f"Peak memory, {work}",
        f"{peak / 1e6:.0f} MB",
        f"selected events {size / 1e6:.1f} MB, a chunk {chunk / 1e6:.0f} MB",
        f"{(peak - chunk) / size:.2f}x and a chunk",
        "at most 2x",
        peak <= 2 * size + chunk,
    )


def scaling(work: str, few: Path, many: Path, factor: int, variables: int) -> Row:
    short, long = median_seconds(lambda: load(few, variables), lambda: load(many, variables))
    ratio = long / short / factor
    return Row(
        work,
        f"{short:.3g} s, {long:.3g} s",
        "",
        f"{ratio:.2f} of linear",
        "at most 1.3",
        ratio <= 1.3,
    )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wide = write(folder / "wide.root", 200_000, 28)
        load(wide, 28)
        yield from against_uproot(wide, "200k x 28", 28)
        yield against_tmva(wide)

        small = write(folder / "small.root", 2000, 8)
        million = write(folder / "1M.root", 1_000_000, 8)
        for index in range(20):
            shutil.copy(million, folder / f"million_{index:02}.root")
        ten, twenty = folder / "million_0?.root", folder / "million_*.root"
        yield from against_uproot(million, "1M x 8", 8)
        chunk, _ = peak_and_size(small, million, "x0<0.005")  # what it takes to keep almost none
        yield memory("1% of 20M x 8", *peak_and_size(small, twenty, "x0<0.01"), chunk)
        yield memory("all of 10M x 8", *peak_and_size(small, ten, ""), chunk)
        yield scaling("Load 1M and 10M x 8", million, ten, 10, 8)

        for index in range(1000):
            shutil.copy(small, folder / f"part_{index:03}.root")
        few, many = folder / "part_00?.root", folder / "part_*.root"
        yield scaling("Load 10 and 1000 files", few, many, 100, 2)
