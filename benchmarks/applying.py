"""Applying a forest of 850 trees to whole files."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import uproot

import pytmva
from benchmarks.common import Row, array_loader, median_seconds, run_root, speedup, toy, train
from pytmva import weights
from pytmva._executors import run_each
from pytmva.tmva.xml.writing import write_xml
from tests.clusters import dask_cluster, process_pool

ENTRIES = {8: 2_000_000, 28: 10_000_000}  # by the number of variables that the model reads
PART = 500_000
BASKET = 250_000  # ROOT flushes at 30 MB, which is about this many entries of 28 floats
TMVA_ENTRIES = 25_000

MERGE = """
import sys, ROOT
merger = ROOT.TFileMerger()
merger.OutputFile(sys.argv[2], "RECREATE", 101)
for _ in range(int(sys.argv[1])):
    merger.AddFile("part.root", False)
assert merger.Merge()
print(0)
"""

# Each runs in a process of its own: importing pytmva gives uproot a faster decompressor.
TIMED = """
import json, re, sys, time
from pathlib import Path

names = [f"x{index}" for index in range(int(sys.argv[1]))]
work("small.root")
began = time.perf_counter()
work(f"large{len(names)}.root")
seconds = time.perf_counter() - began
peak = re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]
print(json.dumps([seconds, 1024 * int(peak)]))
"""
OURS = """
import pytmva
pytmva.set_threads(1)
def work(file):
    pytmva.apply(f"model{len(names)}.npz", file, "out", overwrite=True)
"""
UPROOT = """
import uproot
def work(file):
    with uproot.open(file, array_cache=None) as opened:
        for _ in opened["Events"].iterate(names, library="np"):
            pass
"""

TMVA_LOOP = '''
import json, statistics, sys, ROOT
ROOT.gInterpreter.Declare("""
#pragma cling optimize(3)
#include <chrono>
#include <TMVA/Reader.h>
double loop(long entries) {
    TFile input("large28.root");
    auto tree = input.Get<TTree>("Events");
    TMVA::Reader reader("Silent");
    float x[28];
    for (int i = 0; i < 28; ++i) {
        reader.AddVariable(Form("x%d", i), x + i);
        tree->SetBranchAddress(Form("x%d", i), x + i);
    }
    auto method = dynamic_cast<TMVA::MethodBase*>(reader.BookMVA("BDT", "model28.xml"));
    TFile output("tmva.root", "RECREATE");
    TTree scores("Events", "");
    double score;
    scores.Branch("BDT", &score);
    tree->GetEntry(0);
    auto began = std::chrono::steady_clock::now();
    for (long entry = 0; entry < entries; ++entry) {
        tree->GetEntry(entry);
        score = reader.EvaluateMVA(method);
        scores.Fill();
    }
    scores.Write();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}""")
print(json.dumps(statistics.median(ROOT.loop(int(sys.argv[1])) for _ in range(3))))
'''


def write(path: str, x: np.ndarray) -> None:
    names = [f"x{index}" for index in range(x.shape[1])]
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        tree = file.mktree("Events", dict.fromkeys(names, np.float32))
        for start in range(0, len(x), BASKET):
            tree.extend(dict(zip(names, x[start : start + BASKET].T, strict=True)))


def prepare() -> None:
    x, y = toy(20_000)
    for count in ENTRIES:
        loader = array_loader((x[:, :count], y))
        model = train(loader, "BDT", "NTrees=850:MaxDepth=3:MinNodeSize=2.5%").model
        weights.save(model, f"model{count}.npz")
        write_xml(model, f"model{count}.xml")
    write("small.root", x[:100])
    write("part.root", toy(PART, seed=1)[0])
    for count, entries in ENTRIES.items():
        run_root(MERGE, entries // PART, f"large{count}.root")


def timed(script: str, variables: int) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", script + TIMED, str(variables)])
    return json.loads(printed.splitlines()[-1])


def one_file() -> Iterator[Row]:
    for variables, entries in ENTRIES.items():
        runs = [(*timed(OURS, variables), timed(UPROOT, variables)[0]) for _ in range(3)]
        ours, peak, bare = map(statistics.median, zip(*runs, strict=True))
        work = f"{entries // 10**6}M entries of {variables} variables, 1 thread"
        ratio = f"{ours / bare:.2f} of its time"
        peer = f"uproot reading them {bare:.3g} s"
        yield Row(work, f"{ours:.3g} s", peer, ratio, "at most 1.5", ours <= 1.5 * bare)
    yield Row("Its peak memory", f"{peak / 1e6:.0f} MB", "", "", "under 500 MB", peak < 500e6)

    tmva = run_root(TMVA_LOOP, TMVA_ENTRIES) / TMVA_ENTRIES
    with uproot.open("tmva.root") as theirs, uproot.open("out/large28.root") as friend:
        scores = (file["Events/BDT"].array(entry_stop=TMVA_ENTRIES) for file in (theirs, friend))
        np.testing.assert_allclose(*scores, atol=1e-6)
    peer = "C++ loop over TMVA::Reader"
    yield speedup("The same", 1e6 * ours / entries, peer, 1e6 * tmva, 10, "µs/entry")


def copies(source: str, count: int) -> str:
    for index in range(count):
        os.link(source, f"{index}_{source}")
    return f"*_{source}"


def many_files() -> Iterator[Row]:
    pytmva.set_threads(1)
    parts, small = copies("part.root", 6), copies("small.root", 30)

    def apply(files: str, executor: object = None) -> None:
        shutil.rmtree("out", ignore_errors=True)
        pytmva.apply("model28.npz", files, "out", executor=executor)

    for name, start in {"processes": process_pool, "Dask workers": dask_cluster}.items():
        with start() as executor:
            apply(small, executor)
            alone = None
            if start is dask_cluster:  # whose workers pay for giving memory back at once
                alone = executor.get_executor(pure=False, workers=list(executor.nthreads())[:1])
            two, one, tiny, idle = median_seconds(
                lambda: apply(parts, executor),
                lambda alone=alone: apply(parts, alone),
                lambda: apply(small, executor),
                lambda: run_each(max, 0, range(200), executor),
            )
        yield speedup(f"6 files of 500k entries, 2 {name}", two, "one", one, 1.7)

        # A worker pays for each file, and the client for each task, one after another.
        for_file, for_task = 2 * tiny / 30, idle / 200
        total = 1000 / 100 * (for_file + 2 * one / 6) + 1000 * for_task
        yield Row(
            f"The cost of a task on {name}",
            f"{1e3 * for_task:.2g} ms to hand out, {1e3 * for_file:.2g} ms for a tiny file",
            "",
            f"so {total:.2g} s for 1000 files of 1M entries on 100 workers (not measured)",
            "stated",
            True,
        )


def rows() -> Iterator[Row]:
    pytmva.gConfig().SetSilent(True)
    try:
        prepare()
        yield from one_file()
        Path("large28.root").unlink()
        yield from many_files()
    finally:
        pytmva.gConfig().SetSilent(False)
