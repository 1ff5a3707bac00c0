"""From the tags of <BinaryTree> elements to flat arrays."""

import math
from collections import defaultdict
from typing import Literal

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva.predictors.trees import LEAF, MAX_DEPTH, Trees
from pytmva.tmva.xml.numbers import float32s
from pytmva.tmva.xml.tree_tags import Tags

Response = Literal["res", "purity", "nType"]


class StoredTrees:
    """Takes the text of consecutive trees, in pieces that split no tag."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[Array]] = defaultdict(list)
        self._planes: list[list[float]] = []
        self._depth = 0

    def feed(self, text: str) -> None:
        tags = Tags(text)
        change = np.where(tags.is_start, ~tags.is_empty, -1)
        after = self._depth + change.cumsum()
        depth = np.minimum(after, after - change)  # 0 for a tree's own tags, 1 for its root's
        if (np.sign(depth) != tags.is_node).any():
            raise ValueError("the tags of a tree do not nest")
        if depth.max(initial=0) > MAX_DEPTH + 1:
            raise ValueError(f"a tree is deeper than {MAX_DEPTH} cuts")
        self._depth += change.sum()

        self._pieces["tag_depth"].append(depth[tags.is_start])
        weights = tags.column("boostWeight")[tags.is_start & ~tags.is_node]
        self._pieces["boostWeight"].append(float32s(weights))
        nodes = tags.is_start & tags.is_node
        for name, column in self._node_columns(tags, nodes).items():
            self._pieces[name].append(column[nodes])

    def _node_columns(self, tags: Tags, nodes: Bools) -> dict[str, Array]:
        def numbers(name: str, wanted: Bools) -> Float32s:
            """Convert only what can matter, as converting is much of the work."""
            column = np.zeros(len(nodes), np.float32)
            if wanted.any():
                column[wanted] = float32s(tags.column(name)[wanted])
            return column

        kind = numbers("nType", nodes)
        forks, leaves = nodes & (kind == 0), kind != 0
        purity = numbers("purity", leaves)
        counted = np.isnan(purity)  # older files have counts instead
        signal, background = numbers("nS", counted), numbers("nB", counted)
        with np.errstate(all="ignore"):
            purity = np.where(counted, signal / (signal + background), purity)

        plane = np.full(len(nodes), -1, np.int32)
        counts = tags.column("NCoef")
        for i in np.flatnonzero(forks & (counts != "0")).tolist():
            if count := int(counts[i] or 0):
                plane[i] = len(self._planes)
                self._planes.append(_coefficients(tags.unusual.get(i, {}), count))

        position = tags.column("pos")
        return {
            **{name: numbers(name, forks) for name in ("IVar", "Cut", "cType")},
            **{side: position == side for side in "lr"},
            "nType": kind,
            "res": numbers("res", leaves),
            "purity": purity,
            "plane": plane,
        }

    def close(self) -> None:
        if self._depth:
            raise ValueError("a tree ends early")

    @property
    def weights(self) -> Float64s:
        weights = self._column("boostWeight").astype(np.float64)
        if np.isnan(weights).any():
            raise ValueError("a tree's boostWeight is missing or not finite")
        return weights

    def build(self, n_inputs: int, response: Response) -> Trees:
        """Arrange the nodes that an event can reach; a pruned node may still have children."""
        is_fork = self._column("nType") == 0
        roots, children = self._links()
        reverse = self._column("cType") == 0
        children[reverse] = children[reverse, ::-1]

        levels = [roots]
        while len(forks := levels[-1][is_fork[levels[-1]]]):
            levels.append(children[forks].ravel())
            if levels[-1].min() < 0:
                raise ValueError("a node that cuts lacks its left or right child")
        nodes = np.concatenate(levels)
        owner = np.searchsorted(roots, nodes, "right") - 1
        order = owner.argsort(kind="stable")
        nodes, owner = nodes[order], owner[order]
        starts = np.searchsorted(owner, np.arange(len(roots) + 1))
        place = np.zeros(len(is_fork), np.int32)
        place[nodes] = np.arange(len(nodes)) - starts[owner]

        is_fork, variable, plane = is_fork[nodes], self._column("IVar"), self._column("plane")
        variable, plane = variable[nodes], plane[nodes]
        known = (variable >= 0) & (variable < n_inputs) & (variable % 1 == 0)
        if not (known | (plane >= 0))[is_fork].all():
            raise ValueError(f"a node's IVar is not that of one of the {n_inputs} variables")
        kinds, senses = self._column("nType")[nodes], self._column("cType")[nodes]
        if np.isnan(kinds).any() or not np.isin(senses, (0, 1)).all():
            raise ValueError("a node's nType or cType is missing or invalid")
        if any(len(coefficients) != n_inputs + 1 for coefficients in self._planes):
            raise ValueError(f"a node's NCoef is neither 0 nor {n_inputs + 1}")
        variable = np.where(plane < 0, variable, n_inputs + plane)
        return Trees(
            starts=starts.astype(np.int32),
            variable=np.where(is_fork, variable, LEAF).astype(np.int32),
            cut=self._column("Cut")[nodes],
            left=np.where(is_fork, place[children[nodes, 0]], np.int32(0)),
            value=self._column(response)[nodes],
            planes=np.array(self._planes, np.float64).reshape(-1, n_inputs + 1),
        )

    def _column(self, name: str) -> Array:
        return np.concatenate(self._pieces[name])

    def _links(self) -> tuple[Integers, Integers]:
        """Return the roots, and each node's left and right child or -1, by place in the file."""
        tag_depth = self._column("tag_depth")
        if not np.array_equal(np.flatnonzero(tag_depth == 0) + 1, np.flatnonzero(tag_depth == 1)):
            raise ValueError("a tree has no root, or several")
        depth = tag_depth[tag_depth > 0]
        count = len(depth)
        # A node's parent is the latest node one level up.
        keys = np.sort(depth * count + np.arange(count))
        below = keys[keys >= 2 * count]
        nodes, parents = below % count, keys[np.searchsorted(keys, below - count) - 1] % count

        left, right = self._column("l")[nodes], self._column("r")[nodes]
        children = np.full((count, 2), -1, np.int32)
        children[parents, right.astype(np.intp)] = nodes
        if (left == right).any() or (children >= 0).sum() < len(nodes):
            raise ValueError("a node's pos is neither 'l' nor 'r', or is the same as its sibling's")
        return np.flatnonzero(depth == 1), children


def _coefficients(attributes: dict[str, str], count: int) -> list[float]:
    found = [float(attributes.get(f"fC{i}", "nan")) for i in range(min(count, len(attributes)))]
    if len(found) != count or not all(map(math.isfinite, found)):
        raise ValueError(f"a node with NCoef={count} lacks that many finite coefficients")
    return found
