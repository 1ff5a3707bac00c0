"""A dense layer's sums, for a block of events or for one, with the same rounding.

A block is float32 rows of `BLOCK` events each, laid end to end. Weights have a row for each input
and then one of biases, `step` apart. Each sum starts from the bias and takes the inputs in order.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float32s
from pytmva._jit import inlined
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.llvm import INDEX, floats, inline, load, offset, row_of, spread, store, tile

BLOCK = 4 * LANES


@inlined
def block_sums(
    weights: Float32s, step: int, inputs: int, nodes: int, source: Float32s, target: Float32s
) -> None:
    node = 0
    while node < nodes:
        left = nodes - node
        if left >= 6 and left != 8:
            _block_tiles(weights, step, inputs, node, source, target, 6, LANES)
            node += 6
        elif left >= 4:
            _block_tiles(weights, step, inputs, node, source, target, 4, LANES)
            node += 4
        else:
            _block_tiles(weights, step, inputs, node, source, target, 1, BLOCK)
            node += 1


@inlined
def event_sums(weights: Float32s, step: int, inputs: int, x: Float32s, target: Float32s) -> None:
    """`target` and the rows of weights are padded to a multiple of `LANES`."""
    for node in range(0, len(target), LANES):
        _event_tile(weights, step, inputs, node, x, target)


@intrinsic(prefer_literal=True)
def _block_tiles(
    _: Any, weights: Any, step: Any, inputs: Any, node: Any, x: Any, y: Any, rows: Any, lanes: Any
) -> Any:
    """Fill `rows` rows of the block `y` from `node` on, `lanes` events at a time."""
    height, vector = rows.literal_value, floats(lanes.literal_value)

    def emit(builder: Any, weights: Any, step: Any, inputs: Any, node: Any, *rest: Any) -> None:
        x, y, *_ = rest
        weights, y = offset(builder, weights, node), row_of(builder, y, BLOCK, node)
        with cgutils.for_range(builder, INDEX(BLOCK // vector.count)) as strip:
            event = builder.mul(strip.index, INDEX(vector.count))
            last = row_of(builder, weights, step, inputs)
            biases = [builder.load(offset(builder, last, i)) for i in range(height)]
            starts = [spread(builder, bias, vector.count) for bias in biases]
            sums = tile(
                builder, starts, inputs, (weights, step), (offset(builder, x, event), BLOCK)
            )
            for i, total in enumerate(sums):
                store(builder, total, offset(builder, y, i * BLOCK), event)

    index = types.int64
    return inline(types.void, (weights, index, index, index, x, y, rows, lanes), emit)


@intrinsic
def _event_tile(_: Any, weights: Any, step: Any, inputs: Any, node: Any, x: Any, y: Any) -> Any:
    def emit(builder: Any, weights: Any, step: Any, inputs: Any, node: Any, x: Any, y: Any) -> None:
        lanes = offset(builder, weights, node), step
        biases = load(builder, floats(LANES), row_of(builder, *lanes, inputs))
        (total,) = tile(builder, [biases], inputs, (x, 1), lanes)
        store(builder, total, y, node)

    index = types.int64
    return inline(types.void, (weights, index, index, index, x, y), emit)
