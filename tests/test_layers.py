"""Data flows down the list in docs/architecture.md, and imports only point up it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import pytmva
from pytmva import weights
from tests.forests import model_of, random_forest

PACKAGE = Path(pytmva.__file__).parent
LAYERS = """
    _arrays _files errors _stopping log _compile_cache _jit _threads _memory options _executors
    numerics data transforms predictors packed parts batches model composite weights
    methods evaluation training selection review plots applying tmva onnx xgboost sklearn cli
""".split()  # noqa: SIM905


def imported_layers(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] == "pytmva" and parts[1:] not in ([], ["__version__"]):
                    yield parts[1]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_above_it(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    for file in files:
        assert set(imported_layers(file)) <= set(LAYERS[: LAYERS.index(layer) + 1]), file


def test_every_module_has_a_layer():
    modules = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in modules} == {"__init__", "__main__", *LAYERS}


def test_every_public_name_exists():
    assert all(getattr(pytmva, name) for name in pytmva.__all__)


def test_scoring_loads_no_reading_plotting_or_training_code():
    weights.save(model_of(random_forest(0, 3, 3)), "model.npz")
    script = """if True:
        import sys, pytmva
        reader = pytmva.Reader()
        reader.BookMVA("BDT", "model.npz").predict([[1, 2, 3, 4]])
        reader.EvaluateMVA([1, 2, 3, 4], "BDT")
        print(*sys.modules)
    """
    for _ in range(2):  # to compile, numba itself imports awkward
        loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    unwanted = {"uproot", "awkward", "matplotlib", "lark", "pytmva.methods", "pytmva.training"}
    assert not unwanted & set(loaded)
