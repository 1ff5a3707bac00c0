import webbrowser
from pathlib import Path

import pytest

from pytmva import TMVA
from pytmva.tmva import gui
from tests.jobs import events, loader_of, trained


@pytest.fixture
def opened(monkeypatch):
    addresses = []
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    return addresses


def test_it_leads_to_the_report_and_opens_it_only_on_a_screen(opened, monkeypatch, capsys):
    trained("out.root").EvaluateAllMethods()
    report = Path("dataset/job.html").absolute()
    assert (TMVA.TMVAGui("out.root"), opened) == ([report], [])
    assert str(report) in capsys.readouterr().out
    assert TMVA.TMVAGui("out.root", "another") == []

    Path("back").mkdir()
    for name in "out.root", "dataset":
        Path(name).rename(f"back/{name}")
    monkeypatch.setattr(gui, "_has_screen", lambda: True)
    TMVA.TMVAGui("back/out.root", "dataset")
    assert opened == [Path("back/dataset/job.html").absolute().as_uri()]


def test_it_explains_and_never_fails(opened, capsys):
    trained("plain.root", "Silent:!Report").EvaluateAllMethods()
    Path("damaged.root").write_text("root")
    for file in "plain.root", "damaged.root", "missing.root", None:
        assert TMVA.TMVAGui(file) == []
        assert f"'{file}'" in capsys.readouterr().out


def test_a_job_without_a_name_has_a_report_that_is_not_hidden(opened):
    factory = TMVA.Factory("", "out.root", "Silent")
    factory.BookMethod(loader_of(events(True), events(False), ["x"]), "Fisher", "Fisher")
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    assert TMVA.TMVAGui("out.root") == [Path("dataset/report.html").absolute()]
