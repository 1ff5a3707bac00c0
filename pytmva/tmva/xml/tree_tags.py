"""The tags of decision trees, as columns of text.

Trees are nearly all of a large file. An XML parser makes an object of each attribute's name and
value, which alone takes as long as TMVA's whole load. But nearly all nodes of a file list the same
attributes in the same order, so a regular expression made for that order reads them instead.
"""

import re

import numpy as np

from pytmva._arrays import Array

TREES_START = re.compile(r'<BinaryTree\s[^<>]*?type\s*=\s*"DecisionTree"')
TREES_END = re.compile(r"<(?!Node\b|/Node\b|/?BinaryTree\b)")

_OF_NODES = ("pos", "NCoef", "IVar", "Cut", "cType", "res", "purity", "nS", "nB", "nType")
_LEAF = re.compile(r'<Node((?: (?!fC)\w+="[^"<]*"){1,30}) ?/>')
_TREE = re.compile(r'<BinaryTree((?: \w+="[^"<]*"){1,30})>')
_ATTRIBUTE = re.compile(r'\s+(\w+)\s*=\s*"([^"]*)"')
_ANY_TAG = re.compile(r'(/?(?:Node|BinaryTree))((?:\s+\w+\s*=\s*"[^"]*"){0,9999})\s*(/?)')
_MALFORMED = "a tree holds something other than well-formed <Node> tags"


class Tags:
    """The tags in a piece of text, which holds nothing else."""

    def __init__(self, text: str) -> None:
        node, node_names = _usual_attributes(_LEAF.search(text), _OF_NODES)
        tree, tree_names = _usual_attributes(_TREE.search(text), ("boostWeight",))
        pattern = re.compile(
            rf"<(?:Node{node} ?(/?)>|/Node>|(/?)BinaryTree(?:{tree})?>|([^<>]*+)>)\s*+"
        )
        words, width = pattern.split(text), pattern.groups + 1
        if "".join(words[::width]).strip():
            raise ValueError(_MALFORMED)
        table = np.fromiter(words, object, len(words) - 1).reshape(-1, width)
        names = ["before", *node_names, "node's slash", "tree's slash", *tree_names, "unusual"]
        self._columns = columns = dict(zip(names, table.T, strict=True))

        starts_tree = columns["tree's slash"] == ""
        self.is_node = ~starts_tree & (columns["tree's slash"] != "/")
        """Whether each tag belongs to a node, rather than to a tree."""
        self.is_empty = columns["node's slash"] == "/"
        """Whether it both starts and ends its element."""
        self.is_start = starts_tree | self.is_empty | (columns["node's slash"] == "")
        self.unusual: dict[int, dict[str, str]] = {}
        """All attributes of each tag that the usual order does not fit."""
        for i in np.flatnonzero(columns["unusual"] != None).tolist():  # noqa: E711  (elementwise)
            self._read_unusual(i, columns["unusual"][i])

    def column(self, name: str) -> Array:
        """Return an attribute of every tag, or None where it is missing."""
        column = self._columns[name] if name in self._columns else np.full(len(self.is_node), None)
        column[list(self.unusual)] = [attributes.get(name) for attributes in self.unusual.values()]
        return column

    def _read_unusual(self, index: int, text: str) -> None:
        match = _ANY_TAG.fullmatch(text)
        if not match:
            raise ValueError(_MALFORMED)
        tag, attributes, slash = match.groups()
        self.is_node[index] = tag.endswith("Node")
        if not tag.startswith("/"):
            self.is_start[index], self.is_empty[index] = True, bool(slash)
            self.unusual[index] = dict(_ATTRIBUTE.findall(attributes))


def _usual_attributes(
    example: re.Match[str] | None, wanted: tuple[str, ...]
) -> tuple[str, list[str]]:
    """Return a pattern for attributes in the example's order, and the names that it captures."""
    names = [name for name, _ in _ATTRIBUTE.findall(example[1])] if example else []
    parts = (f' {name}="([^"]*+)"' if name in wanted else f' {name}="[^"]*+"' for name in names)
    return "".join(parts), [name for name in names if name in wanted]
