"""What the benchmarks share: timing, samples, real ROOT, and the rows of the table."""

import importlib.util
import json
import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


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
    """Return variables and is-signal from the toy generator that lies beside the reference data."""
    spec = importlib.util.spec_from_file_location("toy", reference().parent / "tools" / "toy.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.sample(events, variables, **seeds)[:2]


def run_root(script: str, *arguments: object) -> Any:
    """Run a PyROOT script, and return the JSON that it printed last."""
    command = [*shlex.split(os.environ["PYTMVA_ROOT_PYTHON"]), "-", *map(str, arguments)]
    done = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])
