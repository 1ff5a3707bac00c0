import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pytmva
from pytmva import weights
from pytmva.errors import WeightFileError
from tests.forests import model_of, random_events, random_forest

EVENTS = random_events(0, 100)
MODEL = model_of(random_forest(0, 5, 3, n_planes=2), options={"NTrees": 5, "Shrinkage": 0.1})


@pytest.fixture
def saved():
    weights.save(MODEL, "a.weights.npz")
    return Path("a.weights.npz")


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(bytes(arrays["header"]))
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def test_a_model_comes_back_whole(saved):
    model = pytmva.load(saved)
    np.testing.assert_array_equal(model.predict(EVENTS), MODEL.predict(EVENTS))
    assert (model.variables, model.options) == (MODEL.variables, MODEL.options)


def test_the_name_of_an_xml_that_was_not_written_leads_to_the_native_file(saved):
    assert pytmva.load("a.weights.xml").title == MODEL.title


def test_a_missing_file_is_named():
    with pytest.raises(FileNotFoundError, match=r"nowhere\.npz' does not exist"):
        pytmva.load("nowhere.npz")


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_a_truncated_file_is_named(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(WeightFileError, match=r"a\.weights\.npz' is damaged"):
        pytmva.load(saved)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(saved, place, bit):
    content = bytearray(saved.read_bytes())
    content[int(place * len(content))] ^= 1 << bit
    Path("b.npz").write_bytes(content)
    try:
        model = pytmva.load("b.npz")
    except WeightFileError:
        return
    np.testing.assert_array_equal(model.predict(EVENTS), MODEL.predict(EVENTS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(pytmva_format=2), "upgrade"),
        (lambda header, _: header["model"]["variables"].pop(), "takes 4 values, not 3"),
        (lambda header, _: header["model"]["predictor"].update(kind="oracle"), "oracle"),
        (lambda _, arrays: arrays["array1"].fill(99), "variable that does not exist"),
        (lambda _, arrays: arrays.update(array2=np.array([None])), "pickle"),
    ],
)
def test_inconsistent_content_is_refused(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(WeightFileError, match=message):
        pytmva.load(saved)


def test_someone_elses_npz_is_refused():
    np.savez("other.npz", x=np.arange(3))
    with pytest.raises(WeightFileError, match="not one of pytmva's"):
        pytmva.load("other.npz")


def test_a_failed_write_keeps_the_older_file(saved, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        weights.save(MODEL, saved)
    assert saved.read_bytes() == before
    assert list(Path().iterdir()) == [saved]
