"""The search tree and its leaves, against brute force."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytmva.numerics import leaves
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.leaves import LEAF
from pytmva.numerics.nearest import GROUP, nearest, room_for_keys
from pytmva.numerics.search_tree import build_tree, next_leaf_in_box


@numba.njit
def leaf_operations(block, x):
    point, values = stack_space(3, np.float32), leaves.leaf_space()
    for j in range(3):
        point[j] = x[j]
    leaves.plain_distances(block, 3, point, values)
    leaves.leaf_multiply(values, block[0])
    leaves.leaf_add(values, block[1])
    return leaves.leaf_sum(values), leaves.leaf_minimum(values), leaves.leaf_below(values, 1)


@numba.njit
def nearest_slots(tree, queries, count, room):
    keys = np.empty((len(queries), room), np.int64)
    nearest(tree, queries, count, keys)
    return keys[:, :count] & 0xFFFFFFFF


@numba.njit
def leaves_in_box(tree, low, high):
    found = [next_leaf_in_box(tree, -1, low, high)]
    while found[-1] >= 0:
        found.append(next_leaf_in_box(tree, found[-1], low, high))
    return found[:-1]


@numba.njit
def decayed(exponents, least):
    values = leaves.leaf_space()
    for i in range(LEAF):
        values[i] = exponents[i]
    leaves.leaf_decay(values, least)
    return [values[i] for i in range(LEAF)]


@st.composite
def clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    points = rng.normal(size=(draw(st.integers(1, 5000)), draw(st.integers(1, 16))))
    return np.float32(points.round() if draw(st.booleans()) else points), rng


def test_leaf_operations_match_numpy():
    rng = np.random.default_rng(0)
    for block, x in zip(rng.random((200, 3, LEAF), "f"), rng.random((200, 3), "f"), strict=True):
        values = np.square(block.T - x).sum(axis=1) * block[0] + block[1]
        *folds, bits = leaf_operations(block, x)
        np.testing.assert_allclose(folds, [values.sum(), values.min()], 1e-5)
        assert [bits >> i & 1 for i in range(LEAF)] == (values < 1).tolist()


def test_the_decay_is_an_exponential_with_a_floor():
    exponents = np.float32([*np.linspace(0, 70, LEAF - 1), np.inf])
    exact = np.exp(-exponents.astype(float).clip(max=60))
    np.testing.assert_allclose(decayed(exponents, 0), exact, 2e-6)


@given(clouds(), st.sampled_from([1, 1, 11]))
def test_the_nearest_points_are_found(cloud, copies):
    points, rng = cloud
    points = np.tile(points[: 5000 // copies], copies)
    queries = np.float32(rng.normal(size=(rng.choice([1, 5, GROUP]), points.shape[1])))
    tree, order = build_tree(points)
    assert sorted(order[: len(points)]) == list(range(len(points)))
    count = int(len(points) ** rng.random() + 0.5)
    slots = nearest_slots(tree, queries, count, room_for_keys(count))
    for x, rows in zip(queries, order[slots], strict=True):
        distances = np.square(points - x).sum(axis=1)
        assert len(set(rows)) == count
        np.testing.assert_allclose(np.sort(distances[rows]), np.sort(distances)[:count], 1e-5)
        np.testing.assert_allclose(distances[rows[-1]], distances[rows].max(), 1e-5)


@given(clouds())
def test_a_box_visits_once_each_leaf_that_it_touches(cloud):
    points, rng = cloud
    tree, _ = build_tree(points)
    low, high = np.sort(rng.normal(0, 2, (2, points.shape[1])), axis=0).astype(np.float32)
    touched = ((tree.blocks.min(axis=2) <= high) & (tree.blocks.max(axis=2) >= low)).all(axis=1)
    assert sorted(leaves_in_box(tree, low, high)) == np.flatnonzero(touched).tolist()
