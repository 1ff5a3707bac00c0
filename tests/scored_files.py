"""Small files to apply models to, and the models."""

from pathlib import Path

import awkward as ak
import msgspec
import numpy as np
import uproot

from pytmva.data.variables import Variable
from tests.forests import model_of, random_forest

FIRST_EVENT = 2**60


def model(*expressions, title="BDT", seed=0, **forest):
    expressions = expressions or ("x", "y*2", "jet[0]")
    return msgspec.structs.replace(
        model_of(random_forest(seed, 20, 3, len(expressions), **forest)),
        title=title,
        variables=tuple(map(Variable.parse, expressions)),
    )


def events(count=100, seed=0):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, 4, count)
    return {
        "x": rng.normal(size=count).astype(np.float32),
        "y": rng.normal(size=count),
        "event": np.arange(count, dtype=np.uint64) + FIRST_EVENT,
        "jet": ak.unflatten(rng.normal(size=sizes.sum()), sizes),
    }


def write(path, count=100, seed=0, trees=("Events",)):
    """Write each tree in two baskets, and return the events."""
    columns = events(count, seed)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with uproot.recreate(path) as file:
        for name in trees:
            tree = file.mktree(name, {key: ak.type(c).content for key, c in columns.items()})
            for rows in (slice(count // 3), slice(count // 3, None)) if count else ():
                tree.extend({key: column[rows] for key, column in columns.items()})
    return columns


def read(path, tree="Events"):
    with uproot.open(path) as file:
        return file[tree].arrays()


def truth(columns, **settings):
    """The scores of `model()`, with no formula or source of ours."""
    first = ak.fill_none(ak.firsts(columns["jet"]), np.nan).to_numpy()
    return model(**settings).predict(np.column_stack([columns["x"], columns["y"] * 2, first]))
