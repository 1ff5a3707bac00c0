"""Models that are named on the command line, and their conversion."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import msgspec

from pytmva import log, weights
from pytmva.errors import PytmvaError
from pytmva.model import Model
from pytmva.tmva.weight_files import load, locate


def titled(text: str) -> Model:
    """Load `FILE` or `TITLE=FILE`. A path that exists, such as `depth=3/a.npz`, is not split."""
    match = re.fullmatch(r"([^/=]+)=(.+)", text)
    if not match or locate(text).exists():
        return load(text)
    return msgspec.structs.replace(load(match[2]), title=match[1])


def convert(
    source: Path,
    target: Path,
    title: str | None,
    variables: Sequence[str],
    rounds: int | None,
    missing: Sequence[tuple[str, float]],
    no_missing: bool,
) -> None:
    write = _writer(target)
    if source.resolve() == target.resolve():
        raise click.UsageError("SOURCE and TARGET are the same file.")
    if missing and no_missing:
        raise click.UsageError("Give --missing or --no-missing, but not both.")
    markers = dict(missing) if missing or no_missing else None
    if source.suffix.lower() == ".json":
        from pytmva.xgboost import from_xgboost

        model = from_xgboost(source, variables or None, rounds=rounds, missing=markers)
    elif source.suffix.lower() == ".onnx":
        raise click.UsageError("pytmva writes ONNX, but does not read it.")
    elif variables or markers is not None or rounds is not None:
        raise click.UsageError(
            "--variable, --rounds, --missing and --no-missing are only for XGBoost's files."
        )
    else:
        model = load(source)
    verb = "Overwrote" if target.exists() else "Wrote"
    write(msgspec.structs.replace(model, title=title or model.title), target)
    log.info(f"{verb} {target}")


def _writer(target: Path) -> Callable[[Model, Path], object]:
    match target.suffix.lower():
        case ".npz":
            return weights.save
        case ".xml":
            return _write_xml
        case ".onnx":
            from pytmva.onnx import to_onnx

            return to_onnx
    raise click.UsageError(f"TARGET must end in .npz, .xml or .onnx, unlike {target.name!r}.")


def _write_xml(model: Model, path: Path) -> None:
    from pytmva.tmva.xml.writing import NotExactError, write_xml

    try:
        write_xml(model, path)
    except NotExactError as error:
        raise PytmvaError(f"TMVA's XML cannot hold {model.title}: {error}") from None
