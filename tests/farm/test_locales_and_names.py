"""The whole job, from the command line, where numbers have a comma and names have accents."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import uproot
from numpy.testing import assert_array_equal

import pytmva
from tests.jobs import events

JOB = """
name = "{job}"
output = "{folder}"
root_file = "{folder}/{job}.root"
variables = ["x*0.5", {{ expression = "y", title = "{title}", unit = "{title}" }}]
cut = "noise > -1.5"
samples = [
    {{ class = "Signal", files = "{title} s.root:t" }},
    {{ class = "Background", files = "{title} b*.root", tree = "t", scale = 0.25 }},
]
methods = [
    {{ type = "BDT", title = "{title}", options = "BoostType=Grad:NTrees=5:Shrinkage=0.25" }},
    {{ type = "Fisher", title = "{title} 2", options = "VarTransform=D:CreateMVAPdfs" }},
]
"""
# As a program does that takes its locale from the user, such as one with a GUI.
COMMANDS = """
import locale, shlex, sys
from pytmva.cli import main

locale.setlocale(locale.LC_ALL, "")
assert locale.str(0.5) == sys.argv[1]
for line in sys.argv[2:]:
    assert not main(shlex.split(line), standalone_mode=False)
"""


def whole_job(half, environment, folder, job, title):
    """Train, convert, apply and report. Return the scores, the XML and the report."""
    home = Path(folder).absolute()
    home.mkdir()
    for name, columns in {"s": events(True, 600), "b": events(False, 600)}.items():
        with uproot.recreate(home / f"{title} {name}.root") as file:
            file.mktree("t", dict.fromkeys(columns, "f4")).extend(columns)
    (home / f"{job}.toml").write_text(JOB.format(folder=folder, job=job, title=title), "utf-8")
    xml, other = (f"{folder}/weights/{job}_{each}.weights.xml" for each in (title, f"{title} 2"))
    lines = [
        ["train", f"{job}.toml"],
        ["inspect", xml],
        ["convert", xml, f"{title}.npz"],
        ["convert", xml, f"{title}.onnx"],
        ["apply", "-w", f"a={title}.npz", "-w", f"b={other}", "-o", job, f"{title} s.root:t"],
        ["report", f"{job}.toml", "-w", xml],
    ]
    command = [sys.executable, "-c", COMMANDS, half, *map(shlex.join, lines)]
    done = subprocess.run(command, cwd=home, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    assert pytmva.load(home / xml).title == title
    with (
        uproot.open({home / job / f"{title} s.root": "t"}) as friend,
        uproot.open({home / folder / f"{job}.root": f"{folder}/TestTree"}) as test,
    ):
        scores = [branch.array(library="np") for branch in (*friend.branches, *test.branches[2:])]
    texts = ((home / name).read_text("utf-8") for name in (xml, other))
    assert title in (home / folder / f"{job}.html").read_text("utf-8")
    return np.concatenate(scores), [text.replace(title, "") for text in texts]


def test_a_german_locale_spaces_and_accents_change_nothing():
    if not (shutil.which("localedef") and Path("/usr/share/i18n/locales/de_DE").exists()):
        pytest.skip("needs the sources of glibc's locales: Debian's package 'locales'")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8"], check=True)
    german = {"LOCPATH": str(Path.cwd()), "LC_ALL": "de_DE.UTF-8", "PYTHONIOENCODING": "ascii"}
    scores, texts = whole_job("0.5", {"LC_ALL": "C"}, "plain", "job", "Title_")
    found = whole_job("0,5", german, "Müller's Läufe", "mon été", "Forêt à 5 µ")
    assert_array_equal(found[0], scores)
    assert found[1] == texts
