"""Tensors whose arithmetic records ONNX nodes, so that a graph is written as formulas."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

_TESTS = {"Less", "Greater", "IsNaN", "IsInf"}


@dataclass
class Graph:
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def constant(self, values: ArrayLike, dtype: DTypeLike) -> "Tensor":
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return Tensor(self, name, np.dtype(dtype))

    def add(
        self, operator: str, inputs: list["Tensor"], *dtypes: DTypeLike, **attributes: Any
    ) -> list["Tensor"]:
        """Record a node, and return its outputs, which have these types."""
        names = [f"{operator}{len(self.nodes)}_{index}" for index in range(len(dtypes))]
        self.nodes.append(helper.make_node(operator, [x.name for x in inputs], names, **attributes))
        return [Tensor(self, name, np.dtype(t)) for name, t in zip(names, dtypes, strict=True)]


@dataclass(frozen=True, eq=False)
class Tensor:
    """A number or an array that meets a tensor becomes a constant of the tensor's type."""

    graph: Graph
    name: str
    dtype: np.dtype[Any]

    __array_ufunc__ = None  # so that numpy leaves `array + tensor` to us

    def apply(self, operator: str, *others: "Operand", **attributes: Any) -> "Tensor":
        dtype = np.bool_ if operator in _TESTS else self.dtype
        return self.graph.add(operator, [self, *map(self._like, others)], dtype, **attributes)[0]

    def astype(self, dtype: DTypeLike) -> "Tensor":
        if self.dtype == dtype:
            return self
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.graph.add("Cast", [self], dtype, to=code)[0]

    def unless(self, condition: "Tensor", other: "Operand") -> "Tensor":
        """Return `other` where the condition holds, and this tensor elsewhere."""
        return self.graph.add("Where", [condition, self._like(other), self], self.dtype)[0]

    def clip(self, low: "Operand", high: "Operand") -> "Tensor":
        """NaN becomes `low`, so the result is safe as an index. ONNX's Clip leaves that open."""
        return self._like(low).unless(self > low, self.unless(self > high, high))

    def look_up(self, table: ArrayLike, dtype: DTypeLike = np.float64) -> "Tensor":
        """Return `table[self]`."""
        return self.graph.constant(table, dtype).apply("Gather", self)

    def columns(self, indices: ArrayLike) -> "Tensor":
        return self.apply("Gather", self.graph.constant(indices, np.int64), axis=1)

    def beside(self, *others: "Tensor") -> "Tensor":
        return self.apply("Concat", *others, axis=1)

    def row_sums(self) -> "Tensor":
        return self.apply("ReduceSum", self.graph.constant([1], np.int64))

    def running_sums(self) -> "Tensor":
        return self.apply("CumSum", self.graph.constant(1, np.int64))

    def _like(self, value: "Operand") -> "Tensor":
        return value if isinstance(value, Tensor) else self.graph.constant(value, self.dtype)

    def __add__(self, other: "Operand") -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: "Operand") -> "Tensor":
        return self.apply("Sub", other)

    def __rsub__(self, other: float) -> "Tensor":
        return self._like(other) - self

    def __mul__(self, other: "Operand") -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: "Operand") -> "Tensor":
        return self.apply("Div", other)

    def __rtruediv__(self, other: float) -> "Tensor":
        return self._like(other) / self

    def __matmul__(self, other: "Operand") -> "Tensor":
        return self.apply("MatMul", other)

    def __abs__(self) -> "Tensor":
        return self.apply("Abs")

    def __lt__(self, other: "Operand") -> "Tensor":
        return self.apply("Less", other)

    def __gt__(self, other: "Operand") -> "Tensor":
        return self.apply("Greater", other)

    def __and__(self, other: "Tensor") -> "Tensor":
        return self.apply("And", other)

    def __or__(self, other: "Tensor") -> "Tensor":
        return self.apply("Or", other)

    def __invert__(self) -> "Tensor":
        return self.apply("Not")


Operand = Tensor | ArrayLike
