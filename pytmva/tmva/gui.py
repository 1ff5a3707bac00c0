"""`TMVAGui`, which leads from an output file to its reports."""

import os
import sys
import webbrowser
from pathlib import Path
from typing import Any

import uproot

from pytmva import log

REPORT_KEY = "ReportFileName"


def TMVAGui(file: Any = "TMVA.root", dataset: str = "") -> list[Path]:
    """Print and return the paths of the reports, and show them if someone sits at a screen.

    It raises nothing, since it ends scripts whose real work is done.
    """
    name = str(file.GetName() if hasattr(file, "GetName") else getattr(file, "file_path", file))
    try:
        reports = _reports(Path(name).expanduser(), str(dataset))
    except Exception as error:
        log.info(f"TMVAGui cannot read '{name}', which must be closed first: {error}")
        return []
    if not reports:
        log.info(f"TMVAGui finds no report for '{name}'; EvaluateAllMethods writes one.")
    for report in reports:
        log.info(f"The plots are in {report}")
        if _has_screen():
            webbrowser.open(report.as_uri())
    return reports


TMVARegGui = TMVAMultiClassGui = TMVAGui  # each job's report suits its task


def _reports(path: Path, dataset: str) -> list[Path]:
    found = []
    with path.open("rb") as stream, uproot.open(stream) as file:
        for key in file.keys(cycle=False, filter_classname="TObjString"):
            directory, _, name = key.rpartition("/")
            if name == REPORT_KEY and dataset.strip("/") in ("", directory):
                written = Path(str(file[key]))
                moved = path.absolute().parent / directory / written.name  # as from a batch node
                found += [p for p in (written, moved) if p.suffix == ".html" and p.is_file()][:1]
    return [report.absolute() for report in found]


def _has_screen() -> bool:
    desktop = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
    return bool(desktop) and sys.stdout.isatty()
