"""Simulated students, who work in plain `math` and round as a pencil does.

They share no code with the package. An exercise is some givens and a list of `Line`s.
"""

import decimal
import itertools
import math
from typing import NamedTuple


class Line(NamedTuple):
    """name = op(*inputs)"""

    name: str
    op: str
    inputs: tuple


class Grid(NamedTuple):
    """An array: its shape, and its elements row by row."""

    shape: tuple
    flat: list

    def rows(self):
        width = self.shape[-1] if self.shape else 1
        return [self.flat[i : i + width] for i in range(0, len(self.flat), width)]

    def nested(self):
        return (self.flat[0], self.flat, self.rows())[len(self.shape)]


def matrix(rows):
    rows = [list(row) for row in rows]
    return Grid((len(rows), len(rows[0])), [x for row in rows for x in row])


def transposed(a):
    return matrix(zip(*a.rows(), strict=True))


def each(function, *grids):
    """A function of the elements, with broadcasting."""
    shape = max((a.shape for a in grids), key=lambda shape: (math.prod(shape), len(shape)))
    columns = [itertools.islice(itertools.cycle(a.flat), math.prod(shape)) for a in grids]
    return Grid(shape, [function(*xs) for xs in zip(*columns, strict=True)])


class Style(NamedTuple):
    """How a student rounds."""

    figures: int = 3
    ties: str = decimal.ROUND_HALF_UP
    where: str = "every line"  # or "entries", or "on writing": the calculator keeps every digit
    softmax: str = "divide"  # or "reciprocal", or "shift" by the largest logit
    jacobian: bool = False  # whether the softmax's is written out
    shortcut: bool = False  # whether q - p is used for the logits of CE and KL


EXACT = Style(15, where="on writing")
STYLES = [
    Style(),
    Style(ties=decimal.ROUND_HALF_EVEN, softmax="reciprocal", jacobian=True),
    Style(softmax="shift", jacobian=True),
    Style(shortcut=True),
    Style(ties=decimal.ROUND_DOWN),
    Style(where="entries"),
    Style(where="on writing"),
    Style(4, softmax="reciprocal"),
]
FUNCTIONS = {
    "square": lambda x: x * x, "exp": math.exp, "log": math.log, "tanh": math.tanh,
    "negate": lambda x: -x, "relu": lambda x: max(x, 0.0),
}  # fmt: skip
ARITHMETIC = {
    "add": lambda a, b: a + b, "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b, "divide": lambda a, b: a / b,
}  # fmt: skip


def split(lines):
    """The lines up to the loss, and those of a step of descent after it."""
    before = list(itertools.takewhile(lambda line: line.op != "descend", lines))
    return before, lines[len(before) :]


class Student:
    """Works an exercise. `slip` is a kind, a line's name and an input's position, or None."""

    def __init__(self, style=EXACT, slip=None):
        self.style, self.slip = style, slip

    def written(self, x):
        context = decimal.Context(self.style.figures, self.style.ties)
        return float(context.create_decimal(f"{x:.14g}"))

    def r(self, x):
        return self.written(x) if self.style.where == "every line" else x

    def total(self, terms):
        total = 0.0
        for term in terms:
            total = self.r(total + self.r(term))
        return total

    def work(self, givens, lines, learned, asked, told=None):
        """The gradients and the values that are written down, for the names that are `asked`.

        One who is `told` the right answers goes on from each of those, and not from their own.
        """
        values, entries, gradient_entries = dict(givens), {}, {}

        def enter(name, x, entries):
            if name not in asked:
                return x
            is_value = entries is not gradient_entries
            if self.slip == ("arithmetic", name, "value" if is_value else "gradient"):
                i = max(range(len(x.flat)), key=lambda i: abs(x.flat[i]))
                x = Grid(x.shape, [v * 0.7 if k == i else v for k, v in enumerate(x.flat)])
            entries[name] = each(self.written, x)
            if told:
                return told[is_value][name]
            return x if self.style.where == "on writing" else entries[name]

        live, (lines, afterwards) = set(learned), split(lines)
        for name, op, inputs in lines:
            y = self.forward(op, self.slip_at(name, None), *(values[x] for x in inputs))
            values[name] = enter(name, y, entries)
            if live.intersection(inputs):
                live.add(name)
        gradients = {lines[-1].name: Grid((), [1.0])}
        for name, op, inputs in reversed(lines):
            if name not in gradients:
                continue
            g = gradients[name]
            if name != lines[-1].name:
                g = enter(name, g, gradient_entries)
            for i, x in enumerate(inputs):
                if x in live:
                    slip, xs = self.slip_at(name, i), [values[x] for x in inputs]
                    if slip == "missing target" and op == "square":
                        xs = [values[next(line for line in lines if line.name == x).inputs[0]]]
                    if slip == "updated weight":
                        step = self.r(values["rate"].flat[0] * gradients[inputs[0]].flat[0])
                        xs[0] = each(lambda w, step=step: self.r(w - step), xs[0])
                    part = self.backward(op, slip, i, g, values[name], xs)
                    if self.style.shortcut and op == "softmax" and not self.slip:
                        part = self.q_less_p(values) or part
                    gradients[x] = self.added(gradients.get(x), part)
        for name in learned:
            gradients[name] = enter(name, gradients[name], gradient_entries)
        for name, op, inputs in afterwards:
            xs = [values[x] for x in inputs]
            if op == "descend":
                op = "add" if self.slip and self.slip[0] == "uphill step" else "subtract"
                xs[1] = self.forward("multiply", None, xs[1], gradients[inputs[0]])
            values[name] = enter(name, self.forward(op, None, *xs), entries)
        return gradient_entries, entries

    def q_less_p(self, values):
        if "CE" in values:
            values["p"] = Grid((3,), [k == values["label"].flat[0] for k in range(3)])
        return "p" in values and each(lambda q, p: self.r(q - p), values["q"], values["p"])

    def added(self, total, part):
        return part if total is None else each(lambda a, b: self.r(a + b), total, part)

    def slip_at(self, name, position):
        kind, line, where = self.slip or (None, None, None)
        return (
            kind
            if line == name and where in (position, "both" if position in (0, 1) else 9)
            else None
        )

    def forward(self, op, slip, a, b=None):
        r = self.r
        if slip in ("missing bias", "missing term"):
            return a
        if slip == "sign":
            op = "add"
        if slip == "one exponential":
            a = Grid(a.shape, [a.flat[0] + 0.27, *a.flat[1:]])
        if slip == "log base":
            return each(lambda x: r(math.log10(x)), a)
        if op in FUNCTIONS:
            return each(lambda x: r(FUNCTIONS[op](x)), a)
        if op in ARITHMETIC:
            return each(lambda x, y: r(ARITHMETIC[op](x, y)), a, b)
        if op == "sigmoid":
            return each(lambda x: r(1 / r(1 + r(math.exp(-x)))), a)
        if op == "softmax":
            return Grid(a.shape, [q for row in a.rows() for q in self.softmax(row)])
        if op == "pick":
            return Grid((), [a.flat[int(b.flat[0])]])
        if op == "matmul":
            columns = (
                transposed(b) if len(b.shape) == 2 else transposed(matrix([x] for x in b.flat))
            )
            return Grid((a.shape[0], *b.shape[1:]), self.product(a, transposed(columns)).flat)
        count = len(a.flat) if op == "mean" and slip != "sum for mean" else 1
        return Grid((), [r(self.total(a.flat) / count)])

    def softmax(self, row):
        r, shift = self.r, max(row) if self.style.softmax == "shift" else 0
        weights = [r(math.exp(r(x - shift))) for x in row]
        total = self.total(weights)
        return [
            r(w * r(1 / total) if self.style.softmax == "reciprocal" else w / total)
            for w in weights
        ]

    def product(self, a, b):
        return matrix(
            [
                self.total(map(math.prod, zip(row, column, strict=True)))
                for column in transposed(b).rows()
            ]
            for row in a.rows()
        )

    def backward(self, op, slip, i, g, y, xs):
        """What a line sends back to its input i."""
        x = xs[i]
        if slip == "forgot upstream":
            g = each(lambda _: 1.0, g)
        if slip == "wrong point":  # the input for the output, or the output for the input
            y, xs = (x, xs) if op in ("exp", "tanh") else (self.forward(op, None, y), [y])
        if slip == "swapped inputs":
            xs = xs[::-1]
        if slip == "missing target" and op == "sigmoid":
            return y
        part = g if slip == "skipped derivative" else self.rule(op, slip, i, g, y, xs)
        if slip == "extra derivative":
            part = self.rule(op, slip, i, part, y, xs)
        factor = {"sign": -1, "lost route": 0, "scale": len(x.flat) if op == "mean" else 0.5}
        part = each(lambda p: self.r(p * factor.get(slip, 1)), part)
        if part.shape == x.shape or slip == "unsummed broadcast":
            return part
        if not x.shape:
            return Grid((), [self.total(part.flat)])
        sums = [*map(self.total, (part if slip == "wrong axis" else transposed(part)).rows())]
        return Grid((len(sums),), sums)

    def rule(self, op, slip, i, g, y, xs):
        r, x, other = self.r, xs[i], xs[i - 1]
        if op == "matmul":
            g, other = (a if len(a.shape) == 2 else matrix([v] for v in a.flat) for a in (g, other))
            other = other if slip == "transpose" else transposed(other)
            return Grid(x.shape, (self.product(other, g) if i else self.product(g, other)).flat)
        if op == "softmax":
            pairs = zip(g.rows(), y.rows(), strict=True)
            return Grid(x.shape, [d for pair in pairs for d in self.through_softmax(slip, *pair)])
        if op == "pick":
            return Grid(x.shape, [g.flat[0] * (k == other.flat[0]) for k in range(len(x.flat))])
        slope = {
            "add": lambda y, x, other: 1,
            "subtract": lambda y, x, other: -1 if i else 1,
            "multiply": lambda y, x, other: other,
            "divide": lambda y, x, other: -other / r(x * x) if i else 1 / other,
            "square": lambda y, x, other: 2 * x,
            "exp": lambda y, x, other: y,
            "log": lambda y, x, other: 1 / x,
            "tanh": lambda y, x, other: 1 - r(y * y),
            "sigmoid": lambda y, x, other: y * r(1 - y),
            "relu": lambda y, x, other: float(x > 0),
            "negate": lambda y, x, other: -1,
            "sum": lambda y, x, other: 1,
            "mean": lambda y, _, other: 1 / len(x.flat),
        }[op]
        return each(lambda g, *at: r(g * r(slope(*at))), g, y, x, other)

    def through_softmax(self, slip, g, q):
        r, classes = self.r, range(len(q))
        if slip == "missing target":
            return q
        if slip == "diagonal softmax":
            return [r(g[k] * r(q[k] * r(1 - q[k]))) for k in classes]
        if self.style.jacobian:
            return [
                self.total(g[j] * r(q[k] * r((j == k) - q[j])) for j in classes) for k in classes
            ]
        mean = self.total(g[j] * q[j] for j in classes)
        return [r(q[k] * r(g[k] - mean)) for k in classes]


def occasions(givens, lines, learned):
    """Each place where a student could make each kind of slip."""
    values = givens | Student().work(givens, lines, learned, {line.name for line in lines})[1]
    lines, afterwards = split(lines)
    if afterwards:
        yield from [("updated weight", "y", 1), ("uphill step", "", None)]
    live, made = set(learned), {line.name: line for line in lines}
    uses = [x for line in lines for x in line.inputs]
    for name, op, inputs in lines:
        routes = [i for i, x in enumerate(inputs) if x in live]
        if not routes:
            continue
        live.add(name)
        source = made.get(inputs[0], Line("", "", ()))
        kinds = {
            "negate": ["sign"],
            "mean": ["scale"],
            "square": ["scale", "sign", "forgot upstream", "skipped derivative"],
            "relu": ["skipped derivative", "forgot upstream"],
            "log": ["skipped derivative"],
            "exp": ["skipped derivative", "wrong point", "forgot upstream"],
            "tanh": ["skipped derivative", "extra derivative", "wrong point", "forgot upstream"],
            "sigmoid": ["skipped derivative", "extra derivative", "wrong point", "forgot upstream"],
            "softmax": ["skipped derivative", "extra derivative", "diagonal softmax"],
        }.get(op, [])
        # Straight after a mean, to forget the incoming gradient is to drop 1 / n: that is "scale".
        averaged = any(line.op == "mean" and name in line.inputs for line in lines)
        is_loss = name == lines[-1].name  # whose incoming gradient is 1
        kinds = [k for k in kinds if not ((averaged or is_loss) and k == "forgot upstream")]
        if op == "square" and source.op == "subtract" and source.inputs[1] in ("target", "y"):
            kinds.append("missing target")
        if op == "softmax" and lines[-1].name in ("CE", "KL"):
            kinds.append("missing target")
        if op == "sigmoid" and "y" in givens and lines[-1].op == "negate":
            kinds.append("missing target")
        yield from ((kind, name, 0) for kind in kinds)
        if op in ("mean", "log"):
            yield {"mean": "sum for mean", "log": "log base"}[op], name, None
        if op == "add" and inputs[1] in learned and (source.op == "matmul" or source.name == "wx"):
            yield "missing bias", name, None
        if op == "subtract":
            yield "sign", name, None
        if inputs[-1] == "decay":
            yield "missing term", name, None
        if op == "softmax":
            yield "one exponential", name, None
        if op == "multiply" and len(routes) == 2:
            yield "swapped inputs", name, "both"
        for i in routes:
            x, y, other = values[inputs[i]], values[name], values[inputs[i - 1]]
            stretched = op in ARITHMETIC and x.shape != y.shape
            alone = inputs[i] in learned and uses.count(inputs[i]) == 1
            happens = {
                "sign": op in ("subtract", "divide") and i == 1,
                "forgot upstream": op in ("multiply", "matmul") and not averaged,
                "lost route": uses.count(inputs[i]) > 1,
                "transpose": op == "matmul" and other.shape == other.shape[:1] * 2,
                "unsummed broadcast": stretched and alone,
                "wrong axis": stretched and alone and x.shape,
            }
            yield from ((kind, name, i) for kind in happens if happens[kind])
