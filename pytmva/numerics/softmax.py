"""The softmax of one event's outputs."""

import math

from pytmva._arrays import Float64s
from pytmva._jit import inner


@inner
def softmax_in_place(out: Float64s) -> None:
    largest, total = -math.inf, 0.0
    for k in range(len(out)):
        largest = max(largest, out[k])
    for k in range(len(out)):
        out[k] = math.exp(out[k] - largest)
        total += out[k]
    for k in range(len(out)):
        out[k] /= total
