"""Placing a small graph in layers, for pages that must work where there is no Graphviz."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from typing import NamedTuple

Point = tuple[float, float]
GAP = 14.0  # between neighbours in a layer


class Layout(NamedTuple):
    """Each box's centre, each edge's waypoints, and the size of the whole."""

    centres: list[Point]
    paths: list[list[Point]]
    size: Point


@functools.lru_cache(maxsize=64)
def laid_out(sizes: tuple[Point, ...], edges: tuple[tuple[int, int], ...], step: float) -> Layout:
    """Edges run down, from earlier boxes to later ones. Each box lies just above its first use."""
    heights = [0] * len(sizes)
    for tail, head in sorted(edges, reverse=True):
        heights[tail] = max(heights[tail], heights[head] + 1)
    extents, chains = list(sizes), []
    below: dict[int, list[int]] = defaultdict(list)
    for tail, head in edges:
        chain = [tail]
        for height in range(heights[tail] - 1, heights[head], -1):  # a long edge keeps a lane free
            chain.append(len(heights))
            heights.append(height)
            extents.append((0, 0))
        chains.append([*chain, head])
        for upper, lower in itertools.pairwise(chains[-1]):
            below[upper].append(lower)

    xs, ys, depths = (dict[int, float]() for _ in range(3))
    y = 0.0
    for height in range(max(heights) + 1):
        layer = [i for i, h in enumerate(heights) if h == height]
        wanted = {i: sum(xs[j] for j in below[i]) / max(len(below[i]), 1) for i in layer}
        xs |= _spread(sorted(layer, key=wanted.__getitem__), wanted, extents)
        depth = max(extents[i][1] for i in layer)
        ys |= dict.fromkeys(layer, y - depth / 2)
        depths |= {i: extents[i][1] or depth for i in layer}
        y -= depth + step
    left = min(xs[i] - width / 2 for i, (width, _) in enumerate(extents))
    right = max(xs[i] + width / 2 for i, (width, _) in enumerate(extents))

    def at(i: int, side: int = 0) -> Point:
        return xs[i] - left, ys[i] - y - step + side * depths[i] / 2

    paths = [[at(i, side) for i in chain for side in (-1, 1)][1:-1] for chain in chains]
    for i, edge in enumerate(edges):  # the two of a + a lie side by side
        shift = 2 * GAP * ((2 * edges[:i].count(edge) + 1) / edges.count(edge) - 1)
        paths[i] = [(x + shift, y) for x, y in paths[i]]
    return Layout([at(i) for i in range(len(sizes))], paths, (right - left, -y - step))


def _spread(order: list[int], wanted: dict[int, float], sizes: list[Point]) -> dict[int, float]:
    """Push overlapping boxes apart, and keep the layer centred on where it wanted to be."""
    xs = {order[0]: wanted[order[0]]}
    for before, i in itertools.pairwise(order):
        xs[i] = max(wanted[i], xs[before] + (sizes[before][0] + sizes[i][0]) / 2 + GAP)
    shift = sum(xs[i] - wanted[i] for i in order) / len(order)
    return {i: x - shift for i, x in xs.items()}
