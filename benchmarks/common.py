"""What the benchmarks share: timing, samples, real ROOT, and the rows of the table."""

import csv
import importlib.util
import json
import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pytmva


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
    command = [*shlex.split(os.environ["PYTMVA_ROOT_PYTHON"]), "-", *map(str, arguments)]
    done = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def at_least(work: str, ours: float, peer: str, least: float) -> Row:
    """A figure of merit, such as a ROC area, beside the least that it should be."""
    return Row(
        work, f"{ours:.4f}", peer, f"margin {ours - least:+.4f}", f"{least:.4f}", ours >= least
    )


def booking(title: str) -> tuple[str, str]:
    """Return the method and the options of one of TMVA's tutorial bookings."""
    booked = json.loads((reference() / "bookings.json").read_text())[title]
    return booked["method"], booked["options"]


def setup_loader(name: str) -> pytmva.DataLoader:
    """Return a loader that gives the same samples as TMVA had for its baselines."""
    setup = json.loads((reference() / "setups.json").read_text())[name]
    loader = pytmva.DataLoader(name)
    loader.SetInputVariables(setup["variables"])
    loader.AddSignalTree(f"{reference() / setup['file']}:{setup['signal']}")
    loader.AddBackgroundTree(f"{reference() / setup['file']}:{setup['background']}")
    loader.SetBackgroundWeightExpression(setup.get("background_weight", ""))
    loader.PrepareTrainingAndTestTree("", setup["split"])
    return loader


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
