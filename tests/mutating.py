"""Seeded damage to weight files, option strings and other text."""

import json
import re

import numpy as np

from pytmva.options import declarations

_WORDS = ["", "-1", "0", "1", "4", "7", "1e39", "1e308", "-1e-320", "nan", "x", "9" * 30, "0.5"]
_NUMBERS = [0, 1, 2, 3, -1, 100, 10**4 + 1, 2**31 - 1, -(2**31), 2**40, 2**63, 1e-320, 1e38, 1e308]


def mutated_lines(text, rng):
    """Change a quoted value or a number; or drop, replace, double or cut a line."""
    lines = text.splitlines()
    at, other = rng.randrange(len(lines)), rng.choice(lines)
    words = list(re.finditer(r'(?<==")[^"]*|(?<== ")[^"]*|(?<=[> ])-?\d[^ <]*', lines[at]))
    if words and rng.random() < 0.7:
        start, stop = rng.choice(words).span()
        lines[at] = lines[at][:start] + rng.choice(_WORDS) + lines[at][stop:]
    else:
        lines[at] = rng.choice(["", other, lines[at] * 2, lines[at][:-9]])
    return "\n".join(lines)


def mutated_characters(text, rng):
    """Insert, drop or replace a little."""
    at = rng.randrange(len(text) + 1)
    new = rng.choice([*_WORDS, *"()[]|,;:=!*/%-+. Né\0", text[rng.randrange(len(text) + 1) :]])
    return text[:at] + new + text[at + rng.choice([0, 1, 1, 3]) :]


def mutate_native(source, target, rng):
    """Write a sound zip, since its checksums would catch mere noise, with unsound content."""
    with np.load(source) as file:
        arrays = dict(file)
    header = json.loads(bytes(arrays.pop("header")))
    for _ in range(rng.choice([1, 1, 2])):
        if rng.random() < 0.5:
            name = rng.choice(list(arrays))
            arrays[name] = _mutated_array(arrays[name], rng)
        else:
            _mutate_header(header["model"], rng)
    np.savez(target, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def _mutated_array(array, rng):
    if array.size and array.ndim and rng.random() < 0.6:
        special = [np.nan, np.inf, -np.inf] if array.dtype.kind == "f" else []
        changed, value = array.copy(), rng.choice(_NUMBERS + special)
        place = rng.choice([0, -1, rng.randrange(array.size), slice(None)])
        with np.errstate(all="ignore"):
            changed.reshape(-1)[place] = np.array(value).astype(array.dtype)
        return changed
    array = np.atleast_1d(array)
    shapes = array[:0], array[1:], array[..., :0], array[..., 1:], array[::-1], array.T, array[None]
    kinds = array > 0, array.astype(array.dtype.newbyteorder()), np.zeros((), array.dtype)
    return rng.choice([*shapes, *kinds, np.concatenate([array, array])])


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        if key not in ("options", "title", "label", "unit"):  # which nothing computes with
            yield node, key
            if isinstance(node[key], dict | list):
                yield from _places(node[key])


def _mutate_header(model, rng):
    places = list(_places(model))
    node, key = rng.choice(places)
    old = node[key]
    choices = [None, rng.choice([n[k] for n, k in places if type(n[k]) is type(old)])]
    if isinstance(old, list):
        choices += [[], old[1:], old[:-1], old * 2, old[::-1]]
    elif isinstance(old, bool):
        choices += [not old] * 2
    elif isinstance(old, int | float):
        choices += [old + 1, old - 1, *rng.sample(_NUMBERS, 4)]
    elif old is None:
        choices += [rng.choice([n[k] for n, k in places if isinstance(n[k], dict)] or [1])]
    node[key] = json.loads(json.dumps(rng.choice(choices)))


def odd_values(declared):
    """Return values at and beyond the ends of what an option takes."""
    if declared.choices or declared.kind is bool:
        return list(declared.choices or "TF")
    ends = [declared.at_least, declared.at_most, declared.above, declared.below]
    if declared.kind is float:
        inside = [np.nextafter(end, 0.5) for end in ends if end is not None]
        ends += [*inside, 1e-300, 1e-30, 0.999999, 1e30, 1e308, -1e308]
    return [str(end) for end in (*ends, 0, 1, 2, -1, 2**31, 2**63 - 1) if end is not None]


def active_options(cls):
    return [each for each in declarations(cls) if not (each.inactive or each.printing_only)]
