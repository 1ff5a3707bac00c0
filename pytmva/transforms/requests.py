"""The grammar of VarTransform, such as `G(pt,eta)+D_Signal`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pytmva.errors import OptionError, suggest
from pytmva.transforms.steps import MAX_STEPS

AUTOMATIC = {"Auto": "G", "AutoD": "G+D"}
"""Names that stand for these chains with signal and background, and for less in other tasks."""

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
    """Empty stands for all variables; and as in TMVA, with N, S and U for the targets too."""

    def columns(self, labels: Sequence[str]) -> tuple[int, ...]:
        """Return the indices of the selected variables, in ascending order."""
        return self.choose(labels, ())[0]

    def choose(
        self, labels: Sequence[str], targets: Sequence[str]
    ) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the indices of the selected variables, and those of the selected targets."""
        count = len(labels)
        choices: dict[str, Sequence[int]] = {}
        for letter, names, first in ("T", targets, count), ("V", labels, 0):
            choices |= {name: [first + i] for i, name in enumerate(names)}
            choices |= {f"_{letter}{i}_": [first + i] for i in range(len(names))}
            choices[f"_{letter}_"] = range(first, first + len(names))
        selection = self.selection or ("_V_", *["_T_"] * (self.kind in "NSU"))
        for name in selection:
            if name not in choices:
                raise OptionError(
                    f"The transformation '{self.text}' names '{name}', which is not among the "
                    f"{count} variables{' and the targets' * bool(targets)}."
                    f"{suggest(name, choices)}"
                )
        chosen = sorted({i for name in selection for i in choices[name]})
        if not chosen:
            raise OptionError(f"The transformation '{self.text}' selects no variable.")
        if self.kind in "DP" and chosen[0] < count <= chosen[-1]:
            raise OptionError(
                f"The transformation '{self.text}' would mix targets into the variables, but they "
                "are unknown when the model is applied."
            )
        return tuple(i for i in chosen if i < count), tuple(i - count for i in chosen if i >= count)


def parse_chain(text: str) -> tuple[Request, ...]:
    """Read a value of VarTransform, and check it as far as can be done without the data."""
    compact = "".join(text.split())
    if ";" in compact:
        raise OptionError(
            f"VarTransform={text}: ';' separates the Factory's Transformations. "
            f"To chain steps, write VarTransform={compact.strip(';').replace(';', '+')}"
        )
    steps = [] if compact == "None" else _split(AUTOMATIC.get(compact, compact), "+,")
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
    selection = tuple(_split(inside, ","))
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
