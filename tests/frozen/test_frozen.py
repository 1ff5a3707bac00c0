"""Weight files that earlier versions wrote still open, and give the scores that they gave then."""

import json

import numpy as np
import pytest
from msgspec import inspect

import pytmva
from tests.frozen.write import FILES, MODELS, results

CHOICES = ("kind", "link", "output", "activation", "vote")
"""The keys of a file's header that choose the code which scores it."""


@pytest.mark.parametrize("name", MODELS)
def test_a_file_gives_the_scores_that_it_gave_when_it_was_written(name):
    expected = np.loadtxt(FILES / f"{name}.txt", ndmin=2)
    assert (np.ptp(expected, axis=0) > 0).all()
    found = results(pytmva.load(FILES / f"{name}.npz"))
    # Processors differ in how they round sums of float32.
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-6 * abs(expected).max())


def possible(kind, seen):
    """Yield (tag, key, value) for each choice that a file can make within a type."""
    if isinstance(kind, inspect.StructType) and kind.cls not in seen:
        seen.add(kind.cls)
        if kind.tag:
            yield kind.tag, "kind", kind.tag
        for field in kind.fields:
            if field.name in CHOICES and isinstance(field.type, inspect.LiteralType):
                yield from ((kind.tag, field.name, value) for value in field.type.values)
            yield from possible(field.type, seen)
    inner = *getattr(kind, "types", ()), *getattr(kind, "item_types", ())
    for each in (*inner, kind.item_type) if hasattr(kind, "item_type") else inner:
        yield from possible(each, seen)


def test_every_kind_of_predictor_transformation_and_link_has_a_file():
    stored = {("precise network", "output", refused) for refused in ("sigmoid", "softmax")}

    def note(fields):
        stored.update(
            (fields.get("kind"), key, value)
            for key, value in fields.items()
            if key in CHOICES and isinstance(value, str)
        )

    for name in MODELS:
        with np.load(FILES / f"{name}.npz") as arrays:
            json.loads(bytes(arrays["header"]), object_hook=note)
    wanted = set(possible(inspect.type_info(pytmva.Model), set()))
    assert wanted == stored, "Add a model to tests/frozen/write.py, and run that."
