import functools
import http.server
import os
import re
import shutil
import threading
import tracemalloc
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st

import pytmva
from pytmva.data.scoring import score_entries
from pytmva.data.sources import baskets, combined, open_source
from pytmva.data.sources.tree import Stream
from pytmva.data.sources.tree_record import TreeRecord
from pytmva.errors import DataError, MissingFileError


def write(path, name="tree", step=None, compression=None, **columns):
    with uproot.recreate(path, compression=compression or uproot.ZLIB(1)) as file:
        kinds = {key: ak.type(column).content for key, column in columns.items()}
        tree, length = file.mktree(name, kinds), len(next(iter(columns.values())))
        for start in range(0, length, step or length or 1):
            tree.extend({k: v[start : start + (step or length)] for k, v in columns.items()})
    return path


def chunks_of(events, names):
    return (chunk for chunk, _ in open_source(events).read([pytmva.Formula("Entries$")], names))


def column(events, name):
    return [x for c in chunks_of(events, [name]) for x in ak.to_list(c.columns[name])]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(combined, "MIN_CHUNK_ENTRIES", 1)
    monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", 7)
    monkeypatch.setattr(combined, "_ENTRIES_WORTH_THREADS", 1)


@pytest.mark.parametrize(
    "events",
    [
        "a.root:dir/tree",
        "a.root/dir/tree",
        "a.root:/dir/tree;1",
        "a.root:dir",
        "a.root",
        "?.root:dir/tree",
        "file://{folder}/a.root:dir/tree",
        "file://{folder}/a*.root:dir/tree",
        "out.root/copy.root",
        "plain:dir/tree",
        "plain",
        Path("a.root"),
        {"a.root": "dir/tree"},
        ("a.root",),
    ],
)
def test_ways_to_name_a_tree(events):
    write("a.root", "dir/tree", x=np.arange(5))
    Path("out.root").mkdir()
    shutil.copy("a.root", "out.root/copy.root")
    shutil.copy("a.root", "plain")
    events = events.format(folder=Path.cwd()) if isinstance(events, str) else events
    assert column(events, "x") == [0, 1, 2, 3, 4]


def test_uproot_objects_work_even_after_their_file_is_closed():
    with uproot.open(write("a.root", x=np.arange(3))) as file:
        assert column(file, "x") == column(file["tree"], "x") == [0, 1, 2]
        tree = file["tree"]
        source = open_source(tree)
    assert column(source, "x") == column(tree, "x") == [0, 1, 2]


def test_a_file_is_read_over_http(tmp_path):
    pytest.importorskip("aiohttp", reason="uproot reads http through aiohttp")
    write("a.root", step=40, x=np.arange(100.0))

    class Ranges(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            path = Path(self.translate_path(self.path))
            if not path.is_file():
                return self.send_error(404)
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            body = path.read_bytes()[first : last + 1]
            self.send_response(206)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body)

    handler = functools.partial(Ranges, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}"
            assert column(f"{address}/a.root:tree", "x") == list(range(100))
            with pytest.raises(MissingFileError, match=r"b\.root"):
                column(f"{address}/b.root:tree", "x")
        finally:
            server.shutdown()


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(("step", "room"), [(3, 2**20), (7, 2**20), (20, 2**20), (20, 300)])
@pytest.mark.parametrize("codec", [uproot.ZLIB(0), uproot.ZLIB(1), uproot.LZ4(1), uproot.ZSTD(1)])
def test_chunks_cover_a_chain_whatever_its_baskets(step, room, codec, monkeypatch):
    monkeypatch.setattr(combined, "ROOM_FOR_BASKETS", room)
    monkeypatch.setattr(baskets, "_PIECE", 50)
    x = np.arange(50)
    columns = {
        "x": x,
        "fixed": np.repeat(x, 40).reshape(50, 40),
        "j": ak.Array([[i] * (i % 3) for i in x]),
    }
    for name, rows in {"a": slice(0, 31), "b": slice(0, 0), "c": slice(31, 50)}.items():
        write(f"{name}.root", "tree", step, codec, **{k: v[rows] for k, v in columns.items()})
    uproot.recreate("b_no_keys.root").close()
    chunks = list(chunks_of("*.root:tree", columns))
    for chunk in chunks:
        assert chunk.total_entries == 50
        assert chunk.columns["x"].dtype.isnative
        assert isinstance(chunk.columns["fixed"], np.ndarray)
        for name, truth in columns.items():
            expected = truth[chunk.first_entry : chunk.first_entry + chunk.length]
            assert chunk.columns[name].tolist() == expected.tolist()
    assert sum(chunk.length for chunk in chunks) == 50
    assert max(chunk.length for chunk in chunks) <= 2 * 7


@pytest.mark.parametrize("codec", [uproot.ZLIB(1), uproot.ZSTD(1)])
def test_a_basket_of_several_compressed_blocks(codec, monkeypatch):
    x = np.arange(2_200_000) % 1000
    write("a.root", compression=codec, x=x)
    for room in 2**30, 2**20:
        monkeypatch.setattr(combined, "ROOM_FOR_BASKETS", room)
        assert np.array_equal(pytmva.Formula("x").evaluate("a.root"), x)


@pytest.mark.parametrize("codec", [uproot.ZLIB(0), uproot.ZLIB(1)])
def test_a_huge_basket_is_never_held_whole(codec, monkeypatch):
    monkeypatch.setattr(combined, "ROOM_FOR_BASKETS", 2**20)
    monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", 2**14)
    x = np.arange(1_000_000, dtype=np.int32) % 1000
    chunks = chunks_of(write("a.root", compression=codec, x=x), ["x"])
    tracemalloc.start()
    try:
        assert sum(chunk.columns["x"].sum() for chunk in chunks) == x.sum()
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 2
    finally:
        tracemalloc.stop()


def test_a_trees_record_gives_the_baskets_that_uproot_finds(reference):
    found = 0
    for path in sorted((reference / "root-files").glob("*.root")):
        with uproot.open(path) as file:
            for name in file.keys(filter_classname="TTree"):
                record = TreeRecord.of(file.key(name))
                for branch in file[name].branches if record else ():
                    if ours := record.baskets(branch.name):
                        assert ours == baskets.Baskets.of(branch)
                        found += 1
    assert found > 80


def test_single_numbers_of_any_type_are_read_without_uproots_tree(monkeypatch):
    kinds = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
    columns = {kind * 300: np.arange(-3, 4).astype(kind) for kind in kinds}
    write("a.root", step=3, j=ak.Array([[1]] * 7), fixed=np.ones((7, 1)), **columns)
    (chunk,) = chunks_of("a.root", ["fixed"])
    assert chunk.columns["fixed"].shape == (7, 1)
    monkeypatch.setattr(uproot.reading.ReadOnlyKey, "get", None)
    (chunk,) = chunks_of("a.root", columns)
    for name, truth in columns.items():
        np.testing.assert_array_equal(chunk.columns[name], truth, strict=True)


@given(st.lists(st.integers(1, 9), min_size=1), st.integers(1, 12))
def test_a_stream_recuts_any_runs(lengths, step):
    values = np.arange(sum(lengths))
    stream = Stream({"x": run} for run in np.split(values, np.cumsum(lengths)[:-1]))
    for start in range(0, len(values), step):
        assert stream.ready()
        expected = values[start : start + step]
        assert stream.take(len(expected))["x"].tolist() == expected.tolist()
    assert not stream.ready()


def test_only_one_file_of_a_chain_is_open_at_a_time():
    for index in range(30):
        write(f"{index:02}.root", x=np.array([index]))
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    opened = [len(os.listdir("/dev/fd")) for _ in chunks_of("*.root", ["x"])]  # noqa: PTH208
    assert len(opened) == 30
    assert max(opened) <= before + 1


@pytest.mark.parametrize("room", [2**20, 1])
def test_a_damaged_branch_is_named_and_harmless_unless_used(room, monkeypatch):
    monkeypatch.setattr(combined, "ROOM_FOR_BASKETS", room)
    write("a.root", good=np.arange(1000), bad=np.arange(1000))
    with uproot.open("a.root") as file:
        start = int(file["tree/bad"].member("fBasketSeek")[0])
    with Path("a.root").open("r+b") as file:
        file.seek(start + 200)
        file.write(bytes(50))
    assert column("a.root", "good") == list(range(1000))
    with pytest.raises(DataError, match=r"branch 'bad' of .*a\.root:tree, which may be damaged"):
        column("a.root", "bad")


@pytest.mark.parametrize("kept", [0, 0.01, 0.3, 0.9])
def test_a_truncated_file_in_a_chain_is_named(kept):
    whole = Path(write("a.root", x=np.random.default_rng(1).random(50_000))).read_bytes()
    Path("b.root").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(DataError, match=r"b\.root.*damaged"):
        column("*.root:tree", "x")


@pytest.mark.parametrize(
    ("events", "error", "message"),
    [
        ("none.root:tree", MissingFileError, "no file 'none.root'"),
        ("none*.root", MissingFileError, r"no file 'none\*.root'"),
        ("a.root:tre", DataError, "no tree 'tre' in .*a.root. Did you mean 'tree'"),
        ("a.root", DataError, "which tree .* 'tree', 'other'"),
        ("a.root:histogram", DataError, "'histogram' is a TH1D, not a tree"),
        ("a.root:other", DataError, "no branch 'pt' in .*a.root:other. Did you mean 'Pt'"),
        (None, DataError, "from NoneType"),
        ([], DataError, "an empty list"),
        (np.zeros((2, 2)), DataError, "named fields"),
        ({"pt": [1, 2], "y": [1]}, DataError, "'pt' has 2, 'y' has 1"),
        ({"pt": 1.0}, DataError, "'pt' .* is not an array"),
        ({"pt": np.array(1.0)}, DataError, "'pt' .* is not an array"),
        ({"pt": [2**70]}, DataError, "'pt' .* 64 bits"),
        (pd.DataFrame([[1, 2]], columns=["pt", "pt"]), DataError, "2 columns called 'pt'"),
        ({"pt": ["a"]}, DataError, "'pt' .* holds text"),
        ({"pt": np.array([1j])}, DataError, "complex128, not numbers"),
        (pd.DataFrame({"pt": ["a"]}), DataError, "'pt' .* holds text"),
    ],
)
def test_bad_sources_name_the_cause(events, error, message):
    with uproot.recreate("a.root") as file:
        file["tree"], file["other"] = {"pt": np.ones(1)}, {"Pt": np.ones(1)}
        file["histogram"] = np.histogram([1.0])
    with pytest.raises(error, match=message):
        column(events, "pt")


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("table", "name", "expected"),
    [
        ({"x": [1, 2]}, "x", [1, 2]),
        ({"x": np.array([1, 2], ">f2")}, "x", [1, 2]),
        ({"x": [[1], []]}, "x", [[1], []]),
        ({"x": [[], []]}, "x", [[], []]),
        ({"beam": {"x": range(9)}}, "beam.x", list(range(9))),
        (np.array([(1, (2, 3))], [("x", "i2"), ("v", ">f4", 2)]), "v", [[2, 3]]),
        (ak.Array([{"jet": [{"pt": 1}, {"pt": 2}]}, {"jet": []}]), "jet.pt", [[1, 2], []]),
        (ak.Array([{"x": [1.5]}, {"x": None}]), "x", [[1.5], []]),
        (pd.DataFrame({"x": [2**60 + 1, 3]}, index=[5, 1], dtype="Int64"), "x", [2**60 + 1, 3]),
        (pd.DataFrame({"x": [np.array([1, 2]), np.array([3])]}), "x", [[1, 2], [3]]),
        ([{"x": [1]}, pd.DataFrame({"x": [2.0]})], "x", [1, 2]),
    ],
)
def test_tables_in_memory(table, name, expected):
    assert column(table, name) == expected


@pytest.mark.parametrize(
    "table",
    [
        {"x": np.ma.array([1, 2], mask=[0, 1])},
        {"x": [1, None]},
        pd.DataFrame({"x": [1, None]}, dtype="Int64"),
        ak.Array({"x": [1, None]}),
    ],
)
def test_masked_values_are_nan(table):
    np.testing.assert_array_equal(column(table, "x"), [1, np.nan])


def test_an_rntuple_of_several_clusters(small_chunks):
    events = ak.Array(
        [{"x": i, "jet": [{"pt": 0.5 * i}] * (i % 3), "p": {"z": -i}} for i in range(30)]
    )
    with uproot.recreate("a.root") as file:
        file.mkrntuple("events", events[:11]).extend(events[11:])
    assert column("a.root", "x") == events.x.tolist()
    assert column("a.root", "jet.pt") == events.jet.pt.tolist()
    assert column("a.root", "p.z") == events.p.z.tolist()
    with pytest.raises(DataError, match=r"'p' .* is an object. Use one of p\.z"):
        column("a.root", "p")


def test_an_outer_field_is_read_without_listing_the_nested_ones(monkeypatch):
    with uproot.recreate("a.root") as file:
        file.mkrntuple("events", ak.Array([{"pt": [1.0, 2.0], "p": {"z": 3}}]))
    monkeypatch.setattr(uproot.behaviors.RNTuple.RNTuple, "keys", None)
    assert column("a.root", "pt") == [[1, 2]]


def test_every_public_file_is_read_as_uproot_reads_it_or_says_why_not(reference):
    compared = 0
    for path in sorted((reference / "root-files").glob("*.root")):
        with uproot.open(path) as file:
            trees = file.keys(filter_classname=["TTree", "ROOT::RNTuple"])
            if not trees:
                with pytest.raises(DataError, match="no tree in"):
                    column(path, "x")
            for key in trees:
                source = open_source(file[key])
                for full_name, branch in file[key].items()[:70]:
                    compared += matches_uproot(source, full_name, branch)
    assert compared > 400


def matches_uproot(source, full_name, branch):
    """Check one branch, and return whether it had numbers."""
    name = full_name.rpartition("/")[2].partition("[")[0]
    is_split = isinstance(branch, uproot.TBranch) and len(branch.branches)
    truth = None if is_split else branch.array()
    if is_split or (len(truth) and (truth.fields or "string" in str(truth.type))):
        with pytest.raises(DataError, match=r"holds text|is an object"):
            column(source, name)
        return False
    assert repr(column(source, name)) == repr(truth.tolist()), name  # as text, NaN equals NaN
    return True


@pytest.mark.parametrize(
    ("file", "names", "start"),
    [
        ("uproot-leaflist.root", ["leaflist.y", "y"], [1, 2, 3]),
        ("uproot-small-evnt-tree-fullsplit.root", ["evt.P3.Px", "P3.Px", "Px"], [-1, 0, 1]),
        ("uproot-small-evnt-tree-fullsplit.root", ["evt.I32", "I32"], [0, 1, 2]),
    ],
)
def test_members_go_by_their_full_and_short_names(reference, file, names, start):
    for name in names:
        assert column(reference / "root-files" / file, name)[:3] == start
    with pytest.raises(DataError, match=f"no branch .* Did you mean {names[0]!r}"):
        column(reference / "root-files" / file, names[0] + "_")


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("threads", [1, 3])
def test_values_come_one_row_per_entry(threads):
    pytmva.set_threads(threads)
    events = {
        "n": np.arange(20, dtype=np.uint8),
        "j": ak.Array([[1.5] * (i % 2) for i in range(20)]),
    }
    rows = score_entries([events, dict(events)], lambda x, _: x, ["n", "j[0]", "Entry$/Entries$"])
    expected = [[i % 20, 1.5 if i % 2 else np.nan, i / 40] for i in range(40)]
    np.testing.assert_array_equal(rows, np.float32(expected), strict=True)
