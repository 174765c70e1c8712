"""The textbook picture of a network: units in layers, joined by their weights."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.ops import arithmetic, reductions
from . import labels
from .palette import FAINT, HEAD, INK, MUTED, PAPER, Scale
from .trace import Trace

MOST_UNITS, MOST_LABELLED_EDGES = 16, 6  # in a layer
LABEL = np.array([125, 42])  # the room that an edge's label needs, in points


@dataclass(frozen=True)
class _Units:
    """The units that one tensor holds. Their values are known only for a single sample."""

    name: str
    values: np.ndarray | None
    gradients: np.ndarray | None  # the norm over the samples
    depth: int
    count: int


@dataclass(frozen=True)
class _Weights:
    """A product of weights and units. `values` and `gradients` are (inputs, outputs)."""

    product: Node
    position: int  # of the units among the product's inputs
    name: str
    values: np.ndarray
    gradients: np.ndarray
    turned: bool  # whether the weight itself is (outputs, inputs)
    vector: bool

    @property
    def source(self) -> Hashable:
        """The tensor that it takes in, or a constant's bytes."""
        x = self.product.origin.inputs[self.position]
        return x if isinstance(x, Node) else np.asarray(x).tobytes()


class Network:
    """The layers that a trace's products of weights and values form."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self._users = trace, defaultdict[Node, list[Node]](list)
        for node in trace.operations:
            for x in filter(lambda x: isinstance(x, Node), node.origin.inputs):
                self._users[x].append(node)
        found = {node: w for node in trace.operations if (w := self._weights_of(node))}
        if not found:
            raise ValueError(
                'style="neurons" needs a loss whose graph multiplies inputs by weights that '
                'require gradients, as in x @ W or w1 * x1 + w2 * x2; otherwise use style="graph"'
            )
        self.units: dict[Hashable, _Units] = {}
        self.links: list[tuple[_Weights, Hashable]] = []  # each with the units that it feeds
        nearest: dict[Node, dict[Node, None]] = {}  # the products that feed a tensor directly
        for node in trace.operations:
            inputs = [x for x in node.origin.inputs if isinstance(x, Node)]
            feeding = (p for x in inputs for p in nearest.get(x, ()))
            nearest[node] = {node: None} if node in found else dict.fromkeys(feeding)
        for weights in found.values():
            x = weights.product.origin.inputs[weights.position]
            feeders = [found[p] for p in nearest.get(x, ())] if isinstance(x, Node) else []
            name = trace.input_name(weights.product, weights.position)
            value = np.asarray(weights.product.origin.seen[weights.position])
            name = name if value.ndim or x is weights.source else ""
            numbered = x not in trace.named if isinstance(x, Node) else re.fullmatch(r"c\d+", name)
            if numbered and value.size > 1:
                name = "hidden" if feeders else "inputs"
            self._add(weights.source, name, value, len(weights.values), weights, feeders)
        linked, last = {w.product for w, _ in self.links}, defaultdict[Node, list[_Weights]](list)
        for product in (p for p in found if p not in linked):
            last[self._output_of(product)].append(found[product])
        for y, feeders in last.items():
            self._add(
                y, trace.names[y], trace.values[y], feeders[0].values.shape[1], feeders[0], feeders
            )
        self.outputs = list(last)

    def _weights_of(self, node: Node) -> _Weights | None:
        origin, gradients = node.origin, self.trace.gradients
        scalar = origin.op is arithmetic.multiply and not node.ndim
        if (
            not (scalar or origin.op in reductions.MATRIX_PRODUCTS)
            or origin.inputs[0] is origin.inputs[1]
        ):
            return None
        leaves = {
            i: w for i, x in enumerate(origin.inputs) if (w := self._parameter(x)) is not None
        }
        if not (positions := [i for i in leaves if scalar or origin.seen[i].ndim <= 2]):
            return None
        # If the inputs require gradients too, the weight is the one called w, or the less used.
        called_w = {i: "w" in self.trace.names[leaves[i]].lower() for i in positions}
        i = max(
            positions,
            key=lambda i: (called_w[i], origin.seen[i].ndim, -len(self._users[leaves[i]]), i),
        )
        values, gradient = (np.atleast_2d(a) for a in (origin.seen[i], gradients[origin.inputs[i]]))
        if turned := (i == 0) != (origin.seen[i].ndim == 1):
            values, gradient = values.T, gradient.T
        return _Weights(
            node,
            1 - i,
            self.trace.names[leaves[i]],
            values,
            gradient,
            turned != (origin.inputs[i] is not leaves[i]),
            leaves[i].ndim == 1,
        )

    def _parameter(self, x: Any) -> Node | None:
        while isinstance(x, Node) and not x.is_leaf and x.origin.op.about.role == "moves":
            x = x.origin.inputs[0]
        return x if isinstance(x, Node) and x.is_leaf and x in self.trace.gradients else None

    def _output_of(self, product: Node) -> Node:
        """A last layer's output: the product plus its bias, after its activation if it has one."""
        total = product
        while len(users := self._users[total]) == 1 and self._adds_terms(users[0]):
            total = users[0]
        x, best = total, total
        while len(users := self._users[x]) == 1 and (x := users[0]).shape == total.shape:
            about = x.origin.op.about
            if about.role == "misfit" or x is self.trace.output:
                break
            if about.role != "sums" and (x in self.trace.named or about.flat):
                return x
        return best

    def _adds_terms(self, node: Node) -> bool:
        """Whether a sum belongs to a layer. One that subtracts a target belongs to the loss."""
        return node.origin.op is arithmetic.add and node is not self.trace.output

    def _add(
        self,
        key: Hashable,
        name: str,
        value: np.ndarray,
        count: int,
        beside: _Weights,
        feeders: list[_Weights],
    ) -> None:
        if key in self.units:
            return
        if value.size % count or any(w.values.shape[1] != count for w in feeders):
            raise ValueError(
                f'style="neurons" cannot tell which units {name} has; use style="graph"'
            )

        def by_unit(array: np.ndarray) -> np.ndarray:  # W @ x has its samples in columns
            return array.reshape(count, -1) if beside.position else array.reshape(-1, count).T

        gradient = self.trace.gradients.get(key) if isinstance(key, Node) else None
        sizes = None if gradient is None else np.hypot.reduce(abs(by_unit(gradient)), axis=1)
        depth = max((self.units[w.source].depth + 1 for w in feeders), default=0)
        values = value.ravel() if value.size == count else None
        self.units[key] = _Units(name, values, sizes, depth, count)
        self.links += [(weights, key) for weights in feeders]


def dot_source(traces: list[Trace], direction: str) -> str:
    """The networks, one after another, with every position fixed."""
    networks = [Network(trace) for trace in traces]
    edges = [abs(w.gradients).ravel() for n in networks for w, _ in n.links]
    units = [u.gradients for n in networks for u in n.units.values() if u.gradients is not None]
    sizes = np.concatenate(edges + units)
    scale = Scale(sizes[sizes >= np.nan_to_num(sizes, posinf=0).max() * 1e-6], for_lines=True)
    graph = labels.new_graph(
        layout="neato", inputscale="72", outputorder="edgesfirst", splines="false"
    )
    note = "Darker and wider is a larger gradient. Biases are not drawn."
    graph.attr(label=labels.legend(scale, "size of the gradient", note, beside=False))
    start = 0.0
    for panel, network in enumerate(networks):
        start = _Picture(graph, network, scale, f"n{panel}", direction, start).draw()
    return str(graph.source)


class _Picture:
    """One network. Its layers lie `along` the picture, and each layer's units `across` it."""

    def __init__(
        self, graph: Any, network: Network, scale: Scale, key: str, direction: str, start: float
    ) -> None:
        self._graph, self._network, self._scale, self._key = graph, network, scale, key
        self._right, self._start = direction == "right", start
        self._places: dict[tuple[Hashable, int], tuple[str, np.ndarray]] = {}
        self._labels = defaultdict[int, list[tuple[str, np.ndarray, np.ndarray]]](list)
        self._counts: Counter[int] = Counter()
        for units in network.units.values():
            self._counts[units.depth] += min(units.count, MOST_UNITS)
        self._breadth = max(self._counts.values())
        self._size = 46 if self._breadth > 8 else 62  # points
        self._pitch = self._size + (3 if self._breadth > 8 else 150 if self._breadth < 4 else 40)
        gap = 330 if self._right else 260 if self._breadth <= MOST_LABELLED_EDGES else 210
        self._gap = gap * (1 if len(self._counts) < 5 else 0.7)

    def draw(self) -> float:
        """Draw it, and return where the next one may start."""
        network, placed = self._network, Counter[int]()
        for key, units in network.units.items():
            for i in range(min(units.count, MOST_UNITS)):
                self._unit(key, units, i, self._at(units.depth, placed[units.depth]))
                placed[units.depth] += 1
        for depth in self._counts:
            layer = [u for u in network.units.values() if u.depth == depth]
            if len(layer) == 1 and layer[0].count > 1:
                name, count = layer[0].name, layer[0].count
                shown = f"the first {MOST_UNITS} of {count}" if count > MOST_UNITS else count
                self._text(
                    labels.plain(f"{name} ({shown})"),
                    self._at(depth, -0.9 if self._right else -1.4),
                )
        for weights, key in network.links:
            self._edges(weights, key)
        for edges in self._labels.values():
            self._label_edges(edges)
        trace, end = network.trace, self._at(len(self._counts) - 0.35, None)
        label = labels.plain(
            trace.names[trace.output], labels.short(trace.values[trace.output].item())
        )
        loss = self._text(label, end, shape="box", style="rounded,filled", fillcolor=HEAD)
        for (key, _), (name, _) in self._places.items():
            if any(key is output for output in network.outputs):
                self._graph.edge(name, loss, color=FAINT, style="dashed", dir="none")
        return self._start + (len(self._counts) + 0.3) * self._gap

    def _at(self, depth: float, place: float | None) -> np.ndarray:
        count = self._counts.get(int(depth), 1)
        pitch = min(self._pitch * self._breadth / count, max(self._pitch, 2 * self._size))
        across = 0 if place is None else (max(place, 0) - (count - 1) / 2) * pitch
        across += min(place or 0, 0) * self._size
        along = self._start + depth * self._gap
        return np.array([along, -across] if self._right else [across, -along])

    def _text(self, label: str, at: np.ndarray, **look: str) -> str:
        name = f"{self._key}_{len(self._graph.body)}"
        self._graph.node(name, label, pos="{:.1f},{:.1f}!".format(*at), tooltip=" ", **look)
        return name

    def _unit(self, key: Hashable, units: _Units, i: int, at: np.ndarray) -> None:
        lines = [units.name] if units.count == 1 and units.name else []
        if units.values is not None:
            lines.append(
                f"{units.values[i]:z.2f}" if self._size < 50 else labels.short(units.values[i])
            )
        fill, ink = (
            (PAPER, INK) if units.gradients is None else self._scale.colours(units.gradients[i])
        )
        look = {"shape": "circle", "fixedsize": "shape", "width": f"{self._size / 72:.3f}"}
        name = self._text(
            labels.plain(*lines),
            at,
            **look,
            style="filled",
            fillcolor=fill,
            fontcolor=ink,
            color=MUTED,
        )
        self._places[key, i] = name, at

    def _edges(self, weights: _Weights, key: Hashable) -> None:
        depth, links = self._network.units[key].depth, self._network.links
        in_layer = sum(w.values.size for w, k in links if self._network.units[k].depth == depth)
        sizes: Any = abs(weights.gradients[:MOST_UNITS, :MOST_UNITS])
        for (i, j), size in sorted(np.ndenumerate(sizes), key=lambda item: item[1]):
            (tail, start), (head, end) = self._places[weights.source, i], self._places[key, j]
            place = [i] if weights.vector else [j, i] if weights.turned else [i, j]
            name = f"{weights.name}{place if weights.values.size > 1 else ''}"
            lines = [f"{name} = {labels.short(weights.values.item(i, j))}"]
            lines += [f"grad {labels.short(weights.gradients.item(i, j))}"]
            colour = self._scale.colours(size)[0] if size else FAINT
            width = 0.4 + (5 if in_layer < 20 else 3) * self._scale.share(size) ** 2
            self._graph.edge(
                tail,
                head,
                color=colour,
                penwidth=f"{width:.2f}",
                dir="none",
                tooltip=labels.plain(*lines),
            )
            if in_layer <= MOST_LABELLED_EDGES:
                self._labels[depth].append((labels.plain(*lines), start, end))

    def _label_edges(self, edges: list[tuple[str, np.ndarray, np.ndarray]]) -> None:
        look = {"shape": "box", "style": "filled", "fillcolor": PAPER, "color": FAINT}
        for (label, _, _), at in zip(edges, _spread([e[1:] for e in edges], []), strict=False):
            self._text(label, at, **look, margin="0.04,0.02", height="0")


def _spread(
    edges: list[tuple[np.ndarray, np.ndarray]], taken: list[np.ndarray]
) -> list[np.ndarray]:
    """A place on each edge such that no two labels meet. None at all, if there is no room."""
    if not edges:
        return taken
    start, end = edges[0]
    straight = np.isclose(start, end).any()  # slanting edges cross in the middle
    off_centre = [0.33, 0.67, 0.25, 0.75]
    for share in [0.5, *off_centre] if straight else [*off_centre, 0.5]:
        at = start + share * (end - start)
        clear = all((abs(at - other) > LABEL).any() for other in taken)
        if clear and (places := _spread(edges[1:], [*taken, at])):
            return places
    return []
