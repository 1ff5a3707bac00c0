"""Print the table of docs/benchmarks.md. With names as arguments, only those parts of it."""

import argparse
import importlib
import os
import pkgutil
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytmva

FOLDER = Path(__file__).resolve().parent
MODULES = {module.name for module in pkgutil.iter_modules([FOLDER])}
PARTS = sorted(name for name in MODULES - {"common"} if not name.startswith("_"))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; there are {', '.join(PARTS)}")
    for name in "PYTMVA_REFERENCE_DATA", "PYTMVA_ROOT_PYTHON":
        if name not in os.environ:
            parser.error(f"set {name}, as docs/benchmarks.md describes")
    os.environ["PYTMVA_REFERENCE_DATA"] = str(Path(os.environ["PYTMVA_REFERENCE_DATA"]).resolve())
    warnings.simplefilter("ignore", pytmva.PytmvaWarning)

    for part in parts:
        module = importlib.import_module(f"benchmarks.{part}")
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n")
        print("| Work | pytmva | Peer | Result | Target |\n|---|---|---|---|---|")
        with TemporaryDirectory() as folder, chdir(folder):
            for *cells, met in module.rows():
                print(f"| {' | '.join(cells)}{'' if met else ', **missed**'} |", flush=True)
        pytmva.set_threads(None)


main()
