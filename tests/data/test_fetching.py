"""Samples that workers read are those that are read without them."""

import dataclasses
import warnings
from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva.data import fetching
from pytmva.errors import PytmvaError
from tests.scored_files import events, write

pytestmark = pytest.mark.parametrize("executor", ["processes", "dask"], indirect=True)


@pytest.fixture(autouse=True)
def _files(_isolated):
    for seed, name in enumerate(["s0", "s1", "s2", "b0", "b1"]):
        write(f"{name}.root", 0 if name == "s1" else 60, seed)


def chain(alias="x+y", friend=None):
    made = pytmva.TChain("Events")
    made.Add("s?.root")
    made.SetAlias("z", alias)
    if friend:
        made.AddFriend(friend)
    return made


def loaded(executor, variables=("x",), signal=lambda: "s?.root", background="b?.root", cut="y<1"):
    """Return all that loading gives, and what it warns of."""
    loader = pytmva.DataLoader()
    loader.SetInputVariables(variables)
    loader.AddSpectator("event")
    loader.AddSignalTree(signal(), 2.0)
    loader.AddTree(background, "Background", 1.0, "y>-1")
    loader.SetWeightExpression("abs(y)")
    loader.PrepareTrainingAndTestTree(cut, "ValidationFraction=0.2:ScaleWithPreselEff")
    with warnings.catch_warnings(record=True, action="always") as caught:
        return dataclasses.asdict(loader.dataset(executor)), [str(w.message) for w in caught]


CASES = {
    "lacking and outside a domain": ({"variables": ["jet[0]", "log(x)"]}, 5),
    "arrays": ({"variables": ["jet", "x"]}, 5),
    "one tree in both classes": ({"background": "s?.root"}, 6),
    "events in memory": ({"background": events()}, 3),
    "an alias": ({"variables": ["z"], "signal": chain, "background": "BOTH"}, 6),
    "entry numbers": ({"cut": "Entry$ > Entries$/3"}, 2),
    "entry numbers in an alias": (
        {"variables": ["z"], "signal": lambda: chain("Entry$"), "background": "BOTH"},
        2,
    ),
    "a selection": ({"signal": lambda: chain().CopyTree("Entry$ > 70")}, 3),
    "a friend": (
        {"variables": ["z"], "signal": lambda: chain(friend="b?.root"), "background": "BOTH"},
        2,
    ),
}


@pytest.mark.parametrize(("arguments", "tasks"), CASES.values(), ids=CASES)
def test_samples_and_warnings_are_the_same(monkeypatch, executor, arguments, tasks):
    if arguments.get("background") == "BOTH":
        arguments = arguments | {"background": arguments["signal"]()}
    sent, real = [], fetching.run_each

    def counted(function, shared, items, executor):
        sent.extend(items)
        return real(function, shared, items, executor)

    monkeypatch.setattr(fetching, "run_each", counted)
    np.testing.assert_equal(loaded(executor, **arguments), loaded(None, **arguments))
    assert len(sent) == tasks


def test_a_damaged_file_is_named(executor):
    Path("b1.root").write_text("not ROOT")
    with pytest.raises(PytmvaError, match=r"b1\.root, which may be damaged"):
        loaded(executor)
