"""The grammar of VarTransform, such as `G(pt,eta)+D_Signal`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pytmva.errors import OptionError, suggest
from pytmva.transforms.steps import MAX_STEPS

_KINDS = {
    name: names[0]
    for names in [
        ("I", "Ident", "Identity"),
        ("N", "Norm", "Normalise", "Normalize"),
        ("S", "Scale", "ScaleNorm"),
        ("D", "Deco", "Decorrelate"),
        ("P", "PCA"),
        ("G", "Gauss"),
        ("U", "Uniform"),
    ]
    for name in names
}
_STEP = re.compile(r"([^()]*)(?:\((.*)\)([^()]*))?")
_KEYWORD = re.compile(r"_(V[0-9]{0,9}|[TS][0-9]*|REARRANGE)_")


class Request(NamedTuple):
    """One step, before it is fitted."""

    text: str
    kind: str
    """N, S, D, P, G or U."""
    class_name: str | None
    """The class that it is fitted to; None for all together."""
    selection: tuple[str, ...]

    def columns(self, labels: Sequence[str]) -> tuple[int, ...]:
        """Return the indices of the selected variables, in ascending order."""
        choices: dict[str, Sequence[int]] = {label: [i] for i, label in enumerate(labels)}
        choices |= {f"_V{i}_": [i] for i in range(len(labels))}
        choices |= {"_V_": range(len(labels)), "_T_": []}
        for name in self.selection:
            if name not in choices:
                raise OptionError(
                    f"The transformation '{self.text}' names '{name}', which is not among the "
                    f"{len(labels)} variables.{suggest(name, choices)}"
                )
        columns = sorted({i for name in self.selection for i in choices[name]})
        if not columns:
            raise OptionError(f"The transformation '{self.text}' selects no variable.")
        return tuple(columns)


def parse_chain(text: str) -> tuple[Request, ...]:
    """Read a value of VarTransform, and check it as far as can be done without the data."""
    compact = "".join(text.split())
    if ";" in compact:
        raise OptionError(
            f"VarTransform={text}: ';' separates the Factory's Transformations. "
            f"To chain steps, write VarTransform={compact.strip(';').replace(';', '+')}"
        )
    steps = [] if compact == "None" else _split(compact, "+,")
    if len(steps) > MAX_STEPS:
        raise OptionError(f"VarTransform has {len(steps)} steps; the limit is {MAX_STEPS}.")
    return tuple(request for request in map(_parse_step, steps) if request.kind != "I")


def _parse_step(text: str) -> Request:
    match = _STEP.fullmatch(text)
    if not match:
        raise OptionError(f"The transformation '{text}' has misplaced parentheses.")
    before, inside, after = match.groups("")
    name, _, class_name = (before + after).partition("_")
    if name not in _KINDS:
        raise OptionError(
            f"Unknown transformation '{name}'; there are N, S, D, P, G and U."
            f"{suggest(name, [*_KINDS, 'None'])}"
        )
    selection = tuple(_split(inside, ",")) or ("_V_",)
    for item in selection:
        if _KEYWORD.fullmatch(item) and item[1] in "SR":
            raise OptionError(
                f"The transformation '{text}' has '{item}', but transformations neither change "
                "spectators nor reorder variables."
            )
    all_classes = class_name in ("", "AllClasses")
    return Request(text, _KINDS[name], None if all_classes else class_name, selection)


def _split(text: str, separators: str) -> list[str]:
    """Split outside parentheses, since a label can be a formula such as `max(a,b+c)`."""
    parts, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
        if depth == 0 and character in separators:
            parts.append(text[start:position])
            start = position + 1
    if depth:
        raise OptionError(f"The transformation '{text}' has unbalanced parentheses.")
    return [part for part in (*parts, text[start:]) if part]
