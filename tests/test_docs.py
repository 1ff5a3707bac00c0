"""The manual's examples run, its links lead somewhere, and its tables agree with the code."""

import contextlib
import pkgutil
import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

from pytmva.cli import main
from pytmva.data.formula import custom
from pytmva.methods.registry import METHODS
from pytmva.parts.part import Blend, Choice
from pytmva.predictors.kinds import AnyPredictor
from pytmva.tmva import config
from pytmva.transforms.steps import AnyStep
from tests.test_layers import LAYERS

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
README, QUICK_START = ROOT / "README.md", DOCS / "quick-start.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
STANDING_ALONE = README, QUICK_START, DOCS / "from-tmva.md"
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    """Yield each block's language and text. Python keeps its line numbers in the page."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        excused, language, code = block.groups()
        if language in ("python", "sh", "toml") and not excused:
            yield (
                language,
                "\n" * text.count("\n", 0, block.start(3)) * (language == "python") + code,
            )


def run(page, blocks, names):
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page, "exec"), names)  # noqa: S102
        elif language == "toml":
            Path(re.match(r"# (\w+\.toml)\n", code)[1]).write_text(code, "utf-8")
        else:
            for command in re.findall(r"^pytmva (.*)", code.replace("\\\n", ""), re.MULTILINE):
                done = CliRunner().invoke(main, shlex.split(command, comments=True))
                assert done.exit_code == 0, f"pytmva {command}\n{done.output}"


def rows(page):
    lines = (DOCS / page).read_text("utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:2] == "| "]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


@pytest.fixture(scope="module")
def quick_start(tmp_path_factory):
    """The folder that the quick start's training leaves."""
    folder = tmp_path_factory.mktemp("quick_start")
    shutil.copytree(ROOT / "data", folder / "data")
    with contextlib.chdir(folder):
        run(QUICK_START, list(examples(QUICK_START))[:2], {})
    return folder


@pytest.fixture
def _settings_restored(monkeypatch):
    monkeypatch.setattr(config, "_CONFIG", config.Config())
    monkeypatch.setattr(custom, "REGISTERED", {})
    known = set(METHODS)
    yield
    for added in set(METHODS) - known:
        del METHODS[added]
    plt.close("all")


@pytest.mark.filterwarnings("ignore:The job file says which events are test events")
@pytest.mark.filterwarnings("ignore:The BNN has not converged")
@pytest.mark.usefixtures("_settings_restored")
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda page: page.stem)
def test_the_examples_run(page, quick_start):
    names = {"__name__": "__main__"}
    if page in STANDING_ALONE:
        shutil.copytree(ROOT / "data", "data")
    else:
        shutil.copytree(quick_start, ".", dirs_exist_ok=True)
        first, *_, last = examples(QUICK_START)
        run(QUICK_START, [first, last], names)
    run(page, examples(page), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in links(page):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in anchors, f"{file}#{anchor}"


def test_every_page_is_listed():
    listed = {file for page in ("index.md", "methods.md") for file, _ in links(DOCS / page)}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"index.md"}


def test_the_limits_are_the_codes():
    units = {"": 1, "MiB": 2**20, "GiB": 2**30}
    for *_, cell in rows("limits.md")[1:]:
        number, unit, name = re.fullmatch(r"(\S+) (\w*) ?<!-- (\S+) -->", cell).groups()
        stated = float(number.replace(",", "")) * units[unit]
        assert stated == pkgutil.resolve_name(f"pytmva.{name}"), name


def test_every_method_is_listed_with_its_tasks():
    stated = {
        name: {"Classification", *["Multiclass"] * bool(many), *["Regression"] * bool(targets)}
        for names, *_, many, targets in rows("methods.md")
        for name in quoted(names)
    }
    assert stated == {name: set(method.tasks) for name, method in METHODS.items()}


def test_every_kind_in_a_weight_file_is_described():
    kinds = *get_args(AnyPredictor), Blend, Choice, *get_args(AnyStep)
    described = {name for row in rows("weight-files.md") for name in quoted(row[0])}
    assert {kind.__struct_config__.tag for kind in kinds} <= described


def test_the_layers_are_listed_in_order():
    names = [name.rstrip("/") for row in rows("architecture.md") for name in quoted(row[0])]
    assert [name for name in names if not name.startswith("PYTMVA_")] == LAYERS
