"""Loading a 50 MB forest from XML and from a native file, and writing XML."""

import gzip
import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pytmva
from benchmarks.common import Row, median_seconds, reference, run_fresh, run_root, speedup
from pytmva import weights
from pytmva.tmva.xml.writing import write_xml

SIZE = 50_000_000

# Both sides load a small file first, so that neither pays for its imports.
TMVA = """
import json, sys, time
import numpy as np
import ROOT

small, large, *expressions = sys.argv[1:]
reader, buffer = ROOT.TMVA.Reader("Silent"), np.zeros(1, np.float32)
for expression in expressions:
    reader.AddVariable(expression, buffer)
reader.BookMVA("small", small)
began = time.perf_counter()
reader.BookMVA("large", large)
print(json.dumps(time.perf_counter() - began))
"""
OURS = """
import sys
import pytmva
from benchmarks.common import median_seconds, peak_memory

small, large = sys.argv[1:]
pytmva.load(small)
times = []
peak = peak_memory(lambda: times.extend(median_seconds(lambda: pytmva.load(large), repeats=1)))
print([*times, peak])
"""


def rows() -> Iterator[Row]:
    source = reference() / "tmva-weights" / "bdt-ada-root527" / "weights.xml.gz"
    text = gzip.decompress(source.read_bytes())
    start, stop = text.index(b"<BinaryTree"), text.rindex(b"</Weights>")
    with TemporaryDirectory() as folder:
        small, large, native = (Path(folder, n) for n in ("small.xml", "large.xml", "large.npz"))
        small.write_bytes(text)
        large.write_bytes(text[:start] + text[start:stop] * (SIZE // (stop - start)) + text[stop:])
        weights.save(pytmva.load(large), native)
        model = pytmva.load(small)
        expressions = [variable.expression for variable in model.variables]

        runs = [
            (
                run_root(TMVA, small, large, *expressions),
                *_load(small, large),
                _load(small, native)[0],
            )
            for _ in range(3)
        ]
        tmva, xml, memory, npz = map(statistics.median, zip(*runs, strict=True))
        yield speedup("Load a 50 MB XML forest", xml, "TMVA", tmva, 1)
        share = memory / large.stat().st_size
        yield Row(
            "Peak memory added by that load",
            f"{memory / 1e6:.0f} MB",
            f"the file {large.stat().st_size / 1e6:.0f} MB",
            f"{share:.2f}x",
            "at most 3x",
            share <= 3,
        )
        yield speedup("Load that forest from a native file", npz, "our XML", xml, 10)

        (seconds,) = median_seconds(lambda: write_xml(model, Path(folder, "written.xml")))
        work = f"Write {len(model.predictor.trees)} trees as XML"
        yield Row(work, f"{seconds:.3g} s", "", "", "under 0.1 s", seconds < 0.1)


def _load(first: Path, timed: Path) -> list[float]:
    """Return the seconds and the peak bytes that a fresh process spends on loading a file."""
    return run_fresh(OURS, first, timed)
