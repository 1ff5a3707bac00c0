"""The parts of XGBoost's JSON model file that decide its predictions."""

import json
from pathlib import Path

import msgspec

from pytmva.errors import WeightFileError

MAX_BYTES = 2**30


class TreeParameters(msgspec.Struct):
    size_leaf_vector: int = 0


class Tree(msgspec.Struct):
    """One item for each node, the root first. Pruning leaves nodes that nothing leads to."""

    left_children: list[int]
    """-1 for a leaf."""
    right_children: list[int]
    split_indices: list[int]
    split_conditions: list[float]
    """Lower values go left. For a leaf, its response."""
    default_left: list[bool]
    """Where a missing value goes."""
    split_type: list[int] = []
    """Not 0 for a split by category."""
    tree_param: TreeParameters = msgspec.field(default_factory=TreeParameters)


class ForestParameters(msgspec.Struct):
    num_parallel_tree: int | None = None


class Forest(msgspec.Struct):
    trees: list[Tree] = []
    tree_info: list[int] = []
    """The output that each tree adds to."""
    gbtree_model_param: ForestParameters = msgspec.field(default_factory=ForestParameters)


class Booster(msgspec.Struct):
    name: str
    model: Forest = msgspec.field(default_factory=Forest)
    gbtree: "Booster | None" = None
    """Dart wraps the usual booster."""
    weight_drop: list[float] = []


class Objective(msgspec.Struct):
    name: str


class Parameters(msgspec.Struct):
    base_score: str
    """A number, or a list with one for each output."""
    num_feature: int
    num_class: int
    num_target: int = 1


class Attributes(msgspec.Struct):
    best_iteration: int | None = None
    best_ntree_limit: int | None = None


class Learner(msgspec.Struct):
    gradient_booster: Booster
    objective: Objective
    learner_model_param: Parameters
    attributes: Attributes = msgspec.field(default_factory=Attributes)
    feature_names: list[str] = []


class Document(msgspec.Struct):
    learner: Learner
    version: tuple[int, int, int]


def read_document(path: Path) -> Document:
    if path.stat().st_size > MAX_BYTES:
        raise WeightFileError(f"it is larger than {MAX_BYTES >> 30} GiB")
    try:
        content = json.loads(path.read_bytes())  # msgspec refuses XGBoost's NaN and Infinity
        return msgspec.convert(content, Document, strict=False)  # many numbers are in quotes
    except (ValueError, RecursionError) as error:
        raise WeightFileError(
            f"it is damaged, or is not the JSON that save_model('name.json') writes ({error})"
        ) from error
