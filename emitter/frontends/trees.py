"""Tree ensembles as arrays, and their integer layers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import frexp

import numpy as np

from emitter import kernels
from emitter.errors import EmitterError
from emitter.fixed import Array, float_keys, nearest
from emitter.ir import Node

MAX_DEPTH = 1024
# Rounding the leaves moves a margin by at most this share of the margins' scale.
LEAF_ERROR = 1e-5
# The scale is the largest leaf or base score: capped at 1, except where that would need very wide
# sums, and then still far below float32's own resolution.
_FINEST_SCALE = 2.0**-12


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one numbering. A leaf has -1 for `left`.

    A sample goes left where its feature is below the float32 threshold. Trees are in `groups`, and
    `values` has, for each node, a column for each margin of a group.
    """

    roots: Array
    groups: Array
    node_ids: Array
    left: Array
    right: Array
    feature: Array
    threshold: Array
    missing_left: Array
    values: Array
    base: Array

    def with_categories(self, sets: dict[int, Array]) -> Trees:
        """Rewrite each split that sends a set of categories right as a search among thresholds.

        Category c is the values in [c, c + 1), so a run of categories is two thresholds.
        """
        added: list[tuple[int, int, int, float, bool]] = []
        left, right, threshold, missing_left = (
            column.copy() for column in (self.left, self.right, self.threshold, self.missing_left)
        )

        def search(node: int, edges: Array, low: int, high: int) -> int:
            """The node for values past `low` to `high` edges. An odd count is in the set."""
            if low == high:
                return int((self.right if low % 2 else self.left)[node])
            middle = (low + high) // 2
            below, above = search(node, edges, low, middle), search(node, edges, middle + 1, high)
            # A missing value heads for the first interval (left) or the second (right).
            wanted = 0 if self.missing_left[node] else 1
            added.append((node, below, above, edges[middle], wanted <= middle))
            return len(self.left) + len(added) - 1

        for node, members in sets.items():
            edges = np.setxor1d(members, members + 1) if members.size else np.array([np.inf] * 2)
            search(node, edges, 0, len(edges))
            _, left[node], right[node], threshold[node], missing_left[node] = added.pop()
        origin, *columns = zip(*added, strict=True) if added else [()] * 5
        rows = np.r_[np.arange(len(left)), origin].astype(np.int64)
        left, right, threshold, missing_left = (
            np.concatenate([old, np.array(new, old.dtype)])
            for old, new in zip((left, right, threshold, missing_left), columns, strict=True)
        )
        return replace(
            self,
            node_ids=self.node_ids[rows],
            feature=self.feature[rows],
            values=self.values[rows],
            left=left,
            right=right,
            threshold=threshold,
            missing_left=missing_left,
        )

    def _reachable(self, roots: Array) -> tuple[Array, Array]:
        """The nodes under `roots` and their trees: by tree, then parents before children."""
        tree, level = np.full(len(self.left), -1), np.zeros(len(self.left), np.int64)
        tree[roots], frontier = np.arange(len(roots)), roots
        for depth in range(MAX_DEPTH + 1):
            level[frontier] = depth
            splits = frontier[self.left[frontier] >= 0]
            if not splits.size:
                nodes = np.flatnonzero(tree >= 0)
                nodes = nodes[np.lexsort((level[nodes], tree[nodes]))]
                return nodes, tree[nodes]
            tree[self.left[splits]] = tree[self.right[splits]] = tree[splits]
            frontier = np.unique(np.r_[self.left[splits], self.right[splits]])
        raise EmitterError(f"a tree has a cycle, or is deeper than {MAX_DEPTH}")

    def lower(self, source: Node, step: float | None) -> tuple[Node, float]:
        """The layers that give the margins, and the margins' step.

        `source` holds float32 keys, or with `step`, integers that stand for that much each.
        """
        order = np.argsort(self.groups, kind="stable")
        nodes, tree = self._reachable(self.roots[order])
        is_split = self.left[nodes] >= 0
        splits, leaves = nodes[is_split], nodes[~is_split]
        split_counts = np.bincount(tree[is_split], minlength=len(order))
        leaf_counts = np.bincount(tree[~is_split], minlength=len(order))
        number = np.zeros(len(self.left), np.int64)
        number[splits], number[leaves] = _within(split_counts), ~_within(leaf_counts)
        if np.isnan(self.threshold[splits]).any() or not np.isfinite(self.values[leaves]).all():
            raise EmitterError("a tree holds a NaN threshold or a leaf that is not finite")

        forest = kernels.Forest(
            "trees",
            (source,),
            split_counts,
            self.feature[splits],
            _thresholds(self.threshold[splits], self.feature[splits], source, step),
            self.missing_left[splits],
            number[self.left[splits]],
            number[self.right[splits]],
            has_missing=step is None,
        )
        peak = float(max(np.abs(self.values[leaves]).max(), np.abs(self.base).max())) or 1.0
        scale = max(min(peak, 1.0), peak * _FINEST_SCALE)
        terms = len(order) * self.values.shape[1] // len(self.base) + 1
        leaf_step = 2.0 ** (frexp(2 * LEAF_ERROR * scale / terms)[1] - 1)
        values, base = nearest(self.values[leaves] / leaf_step), nearest(self.base / leaf_step)
        return kernels.LeafSum(
            "margins", (forest,), leaf_counts, values, base, self.node_ids[leaves], order
        ), leaf_step


def _within(counts: Array) -> Array:
    """0, 1, ... within each of consecutive runs of these lengths."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _thresholds(thresholds: Array, features: Array, source: Node, step: float | None) -> Array:
    if step is None:
        return float_keys(thresholds)
    if (features >= source.tensor.size).any():
        raise EmitterError(f"the trees read more than the {source.tensor.size} features there are")
    low, high, channel = source.tensor.low, source.tensor.high, features % source.tensor.channels
    return np.clip(
        nearest(np.ceil(thresholds.astype(float) / step)), low[channel], high[channel] + 1
    )
