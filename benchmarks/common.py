"""What the benchmarks share: timing, memory, samples, real ROOT, and the rows of the table."""

import csv
import ctypes
import importlib.util
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import uproot

import pytmva

# What `Setup.run_tmva` puts before a script.
_TMVA_PRELUDE = """
import json, re, statistics, sys, time
import ROOT

ROOT.gROOT.SetBatch()
setup, arguments = json.loads(sys.argv[1])
file = ROOT.TFile.Open(setup["file"])

def new_loader():
    loader = ROOT.TMVA.DataLoader("dataset")
    for variable in setup["variables"]:
        loader.AddVariable(variable)
    for target in setup["targets"]:
        loader.AddTarget(target)
    for spectator in setup["spectators"]:
        loader.AddSpectator(spectator)
    for name, tree in setup["trees"].items():
        loader.AddTree(file[tree], name)
    for name, weight in setup["weights"].items():
        loader.SetWeightExpression(weight, name)
    loader.PrepareTrainingAndTestTree(ROOT.TCut(""), setup["split"])
    return loader
"""
_TMVA_TRAINING = """
loader = new_loader()
factory = ROOT.TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Classification")
method, options = arguments
factory.BookMethod(loader, method, method, options)
factory.TrainAllMethods()
text = open(f"dataset/weights/job_{method}.weights.xml").read()
print(float(re.search('"TrainingTime" value="([^"]+)"', text)[1]))
"""


class Row(NamedTuple):
    """One line of the table. `result` is usually the peer's time over ours."""

    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def speedup(
    work: str, ours: float, peer_name: str, peer: float, target: float, unit: str = "s"
) -> Row:
    return Row(
        work,
        f"{ours:.3g} {unit}",
        f"{peer_name} {peer:.3g} {unit}",
        f"{peer / ours:.1f}x",
        f"{target:g}x",
        peer / ours >= target,
    )


def median_seconds(*calls: Callable[[], object], repeats: int = 3) -> list[float]:
    """Time each call. They take turns, so that a slow spell of the machine hits all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for call, record in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            record.append(time.perf_counter() - began)
    return [statistics.median(record) for record in times]


def peak_memory(call: Callable[[], object]) -> int:
    """Return the bytes that a call adds to this process at its peak. It needs Linux."""

    def status(name: str) -> int:
        return 1024 * int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    before = status("VmRSS")
    call()
    return status("VmHWM") - before


def reference() -> Path:
    return Path(os.environ["PYTMVA_REFERENCE_DATA"])


def toy(events: int, variables: int = 28, **seeds: int) -> tuple[Any, Any]:
    """Return variables and is-signal."""
    return toy_with_truth(events, variables, **seeds)[:2]


def toy_with_truth(events: int, variables: int = 28, **seeds: int) -> tuple[Any, Any, Any]:
    """Add the true s / (s + b). The generator lies beside the reference data."""
    spec = importlib.util.spec_from_file_location("toy", reference().parent / "tools" / "toy.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.sample(events, variables, **seeds)


def run_root(script: str, *arguments: object) -> Any:
    """Run a PyROOT script, and return the JSON that it printed last."""
    return _run(shlex.split(os.environ["PYTMVA_ROOT_PYTHON"]), script, arguments)


def run_fresh(script: str, *arguments: object) -> Any:
    """Do the same in a new process of this Python, in the folder that holds the benchmarks."""
    return _run([sys.executable], script, arguments, Path(__file__).parent.parent)


def _run(python: list[str], script: str, arguments: Iterable, folder: Path | None = None) -> Any:
    command = [*python, "-", *map(str, arguments)]
    done = subprocess.run(
        command, input=script, stdout=subprocess.PIPE, text=True, check=True, cwd=folder
    )
    return json.loads(done.stdout.splitlines()[-1])


def at_least(work: str, ours: float, peer: str, least: float) -> Row:
    """A figure of merit, such as a ROC area, beside the least that it should be."""
    return Row(
        work, f"{ours:.4f}", peer, f"margin {ours - least:+.4f}", f"{least:.4f}", ours >= least
    )


def one_thread_session(model: Any) -> Any:
    """Return a session of ONNX Runtime for an ONNX model."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def all_bookings() -> dict[str, dict[str, Any]]:
    return json.loads((reference() / "bookings.json").read_text())


def booking(title: str) -> tuple[str, str]:
    """Return the method and the options of one of TMVA's tutorial bookings."""
    booked = all_bookings()[title]
    return booked["method"], booked["options"]


class Setup(NamedTuple):
    """Events in a ROOT file, of which pytmva and TMVA make the same samples."""

    file: Path | str
    trees: Mapping[str, str]
    """By class, as the formulas in `weights` are."""
    variables: Sequence[str]
    split: str
    weights: Mapping[str, str] = {}
    targets: Sequence[str] = ()
    spectators: Sequence[str] = ()

    @classmethod
    def named(cls, name: str) -> "Setup":
        """Return one of those that TMVA had for its baselines."""
        own = json.loads((reference() / "setups.json").read_text())[name]
        trees = {"Signal": own["signal"], "Background": own["background"]}
        weights = {"Background": weight} if (weight := own.get("background_weight")) else {}
        return cls(reference() / own["file"], trees, own["variables"], own["split"], weights)

    @classmethod
    def of_tutorial(cls, task: str) -> "Setup":
        """Return that of Regression or Multiclass, split in blocks so that TMVA has the same."""
        folder, split = reference() / "samples", "SplitMode=Block:NormMode=NumEvents"
        variables = [f"var{index}" for index in range(1, 5)]
        if task == "Multiclass":
            trees = {"Signal": "TreeS", "bg0": "TreeB0", "bg1": "TreeB1", "bg2": "TreeB2"}
            return cls(folder / "tmva_multiclass_example.root", trees, variables, split)
        file, split = folder / "tmva_reg_example.root", f"nTrain_Regression=1000:{split}"
        return cls(file, {task: "TreeR"}, variables[:2], split, {task: "var1"}, ["fvalue"])

    @classmethod
    def of_toy(cls, events: int, variables: int, split: str) -> "Setup":
        """Write the events to a file in the working folder."""
        (x, y), names = toy(events, variables), [f"x{index}" for index in range(variables)]
        with uproot.recreate("events.root") as file:
            for name, members in ("Signal", y), ("Background", ~y):
                file.mktree(name, dict(zip(names, x[members].T, strict=True)))
        return cls("events.root", {"Signal": "Signal", "Background": "Background"}, names, split)

    def loader(self, name: str = "ours") -> pytmva.DataLoader:
        loader = pytmva.DataLoader(name)
        loader.SetInputVariables(self.variables)
        for target in self.targets:
            loader.AddTarget(target)
        for spectator in self.spectators:
            loader.AddSpectator(spectator)
        for class_name, tree in self.trees.items():
            loader.AddTree(f"{self.file}:{tree}", class_name)
        for class_name, weight in self.weights.items():
            loader.SetWeightExpression(weight, class_name)
        loader.PrepareTrainingAndTestTree("", self.split)
        return loader

    def run_tmva(self, script: str, *arguments: object) -> Any:
        """Run a PyROOT script that finds `arguments`, and `new_loader()` for these events."""
        given = json.dumps([self._asdict(), arguments], default=str)
        return run_root(_TMVA_PRELUDE + script, given)

    def tmva_training_seconds(self, method: str, options: str) -> float:
        """Return the time that TMVA reports for training alone. Its weight file is left behind."""
        return self.run_tmva(_TMVA_TRAINING, method, options)


def setup_loader(name: str) -> pytmva.DataLoader:
    return Setup.named(name).loader(name)


def array_loader(
    training: tuple[Any, ...], test: tuple[Any, ...] | None = None
) -> pytmva.DataLoader:
    """Return a loader of (variables, is-signal) or (variables, is-signal, weights)."""
    loader = pytmva.DataLoader()
    names = [f"x{index}" for index in range(training[0].shape[1])]
    loader.SetInputVariables(names)
    for kind, (x, y, *weights) in {
        "Training": training,
        **({"Test": test} if test else {}),
    }.items():
        for name, members in ("Signal", y), ("Background", ~y):
            columns = dict(zip(names, x[members].T, strict=True))
            if weights:
                columns["w"] = weights[0][members]
            loader.AddTree(columns, name, treetype=kind)
    if len(training) > 2:
        loader.SetWeightExpression("w")
    return loader


def train(loader: pytmva.DataLoader, method: str, options: str = "") -> Any:
    """Train one method through the Factory, and return it."""
    factory = pytmva.Factory("job", "Silent:!ModelPersistence")
    booked = factory.BookMethod(loader, method, method, options)
    factory.TrainAllMethods()
    return booked


def against_baselines(titles: Iterable[str]) -> Iterator[Row]:
    """Compare tutorial bookings with TMVA's test ROC area, on each setup that has one."""
    with (reference() / "baselines.tsv").open() as file:
        baselines = [
            line for line in csv.DictReader(file, delimiter="\t") if line["title"] in titles
        ]
    for line in baselines:
        ours = train(setup_loader(line["setup"]), *booking(line["title"])).GetROCIntegral()
        tmva = float(line["roc_area"])
        yield at_least(
            f"{line['title']} on `{line['setup']}`", ours, f"TMVA {tmva:.4f}", tmva - 0.003
        )
