"""Simulated students' engines, as source code: right ones in five styles, and planted bugs.

They use `math` or NumPy alone. An engine is a table of slopes, a way to send a gradient along an
edge, and a walk of the graph; a bug is planted in one of the three.
"""

import itertools
from typing import NamedTuple

# Each operation: its value, its slopes, and wrong slopes of the kinds that students write.
OPERATIONS = {
    "add": ("a + b", ["1", "1"], [["b", "a"], ["1", "0"], ["0.5", "0.5"]]),
    "mul": ("a * b", ["b", "a"], [["a", "b"], ["1", "1"], ["b", "b"], ["abs(b)", "abs(a)"]]),
    "pow": ("a ** n", ["n * a ** (n - 1)"], [["n * a ** n"], ["a ** (n - 1)"], ["n * a"]]),
    "exp": ("M.exp(a)", ["y"], [["a"], ["a * y"], ["M.exp(y)"], ["0"]]),
    "log": ("M.log(a)", ["1 / a"], [["1 / y"], ["-1 / a"], ["1 / (a * M.log(10))"]]),
    "relu": ("a * (a > 0)", ["(a KINK 0)"], [["1"], ["(y >= 0)"], ["y"], ["(a < 0)"]]),
    "neg": ("-a", ["-1"], [["1"], ["y"]]),
    "sub": ("a - b", ["1", "-1"], [["1", "1"], ["-1", "1"]]),
    "truediv": ("a / b", ["1 / b", "-a / b**2"], [["1 / b", "a / b**2"], ["1 / b", "-1 / b**2"]]),
    "tanh": ("M.tanh(a)", ["1 - y**2"], [["1 - a**2"], ["1 - y"], ["y * (1 - y)"]]),
}
# What an engine may build from its other operations.
BUILT = {
    "neg": "self * -1",
    "sub": "self + (-other)",
    "truediv": "self * other ** -1",
    "tanh": "((e := (2 * self).exp()) - 1) / (e + 1)",
}
SIGNS = {"add": "+", "mul": "*", "sub": "-", "truediv": "/"}

# The order in which `walk(root)` gives the values their turns.
SORTED = """
    order, seen = [], set()
    def visit(v):
        if v not in seen:
            seen.add(v)
            for x in v.inputs:
                visit(x)
            order.append(v)
    visit(root)
    return order[::-1]"""
QUEUE = """
    order, waiting = [], [root]
    while waiting:
        v = waiting.pop({end})
        if {condition}:
            order.append(v)
            waiting += {inputs}
    return order"""
WRONG_WALKS = {
    "wrong order": {
        "not reversed": SORTED.replace("[::-1]", ""),
        "breadth first": QUEUE.format(end=0, condition="v not in order", inputs="v.inputs"),
        "depth first": QUEUE.format(end=-1, condition="v not in order", inputs="v.inputs"),
        "from the left": QUEUE.format(end=-1, condition="v not in order", inputs="v.inputs[::-1]"),
        "by a set": QUEUE.format(end=-1, condition="v not in order", inputs="set(v.inputs)"),
    },
    "visits twice": {
        "sorted": SORTED.replace("seen.add(v)", "pass"),
        "breadth first": QUEUE.format(end=0, condition="True", inputs="v.inputs"),
        "depth first": QUEUE.format(end=-1, condition="True", inputs="v.inputs"),
        "by a set": QUEUE.format(end=-1, condition="True", inputs="set(v.inputs)"),
    },
}

# Each style: how a result is recorded, how a gradient is sent to x, and the backward pass.
CLOSURES = """
    def record(self, y, inputs, rules):
        out = Value(y)
        out.inputs = inputs
        def step():
            for x, (rule, keeps) in zip(inputs, rules):
                x.grad = keeps * x.grad + rule(out.grad)
        out.step = step
        return out

    def backward(self):
        self.grad = SEED
        for v in walk(self):
            v.step()
"""
SLOPES = """
    def record(self, y, inputs, rules):
        out = Value(y)
        out.inputs = inputs
        out.slopes = [(rule(1) - rule(0), rule(0), keeps) for rule, keeps in rules]
        return out

    def backward(self):
        self.grad = SEED
        for v in walk(self):
            for x, (slope, constant, keeps) in zip(v.inputs, getattr(v, "slopes", ())):
                x.grad = keeps * x.grad + slope * v.grad + constant
"""
TAPE = """
    tape = []

    def record(self, y, inputs, rules):
        out = Value(y)
        out.inputs, out.rules = inputs, rules
        Value.tape.append(out)
        return out

    def backward(self):
        gradients = {self: SEED}  # only the leaves get a .grad
        for v in ORDER:
            if v in gradients:
                for x, (rule, keeps) in zip(v.inputs, getattr(v, "rules", ())):
                    gradients[x] = keeps * gradients.get(x, 0) + rule(gradients[v])
        for v, g in gradients.items():
            if not v.inputs:
                v.grad = g
        Value.tape.clear()
"""
RECURSION = """
    def record(self, y, inputs, rules):
        out = Value(y)
        out.inputs, out.rules = inputs, rules
        return out

    def backward(self, g=None, keeps=1):  # follows every route to its end
        g = SEED if g is None else g
        self.grad = keeps * self.grad + g
        for x, (rule, keeps) in zip(self.inputs, getattr(self, "rules", ())):
            x.backward(rule(g), keeps)
"""
STYLES = {
    "closures": CLOSURES, "slopes": SLOPES, "tape": TAPE, "recursion": RECURSION,
    "arrays": CLOSURES,
}  # fmt: skip

UNBROADCAST = """
def unbroadcast(g, x):
    g = np.sum(g, axis=tuple(range(np.ndim(g) - np.ndim(x))))
    return np.sum(g, axis=tuple(i for i, n in enumerate(np.shape(x)) if n == 1), keepdims=True)
"""
PRODUCT = ["g @ b.T", "a.T @ g"]
TRANSPOSED = [
    ["g @ b", "a @ g"], ["g @ b", "a.T @ g"], ["g @ b.T", "a @ g"], ["b.T @ g", "g @ a.T"],
    ["g.T @ b.T", "a.T @ g.T"], ["(g @ b.T).T", "a.T @ g"],
]  # fmt: skip


class Engine(NamedTuple):
    style: str
    builds: bool = False  # whether it makes -, / and tanh from its other operations
    bug: str | None = None
    where: str = "all"  # an operation
    variant: object = 0
    kink: str = ">"

    def operations(self):
        own = [name for name in OPERATIONS if not (self.builds and name in BUILT)]
        return own + ["matmul", "sum"] * (self.style == "arrays")

    def has(self, bug, operation):
        return self.bug == bug and self.where in (operation, "all")

    def rules(self, name):
        if name == "matmul":
            rules = TRANSPOSED[self.variant] if self.bug == "transpose" else PRODUCT
            rules = [f"-({rule})" for rule in rules] if self.has("wrong rule", name) else rules
        elif name == "sum":
            rules = ["g * np.ones_like(a)" + " / a.size" * self.has("wrong rule", name)]
        else:
            _, slopes, wrong = OPERATIONS[name]
            slopes = wrong[self.variant] if self.has("wrong rule", name) else slopes
            rules = [f"g * ({slope.replace('KINK', self.kink)})" for slope in slopes]
        for i, x in enumerate("ab"[: len(rules)]):
            planted = self.variant in (0, i + 1)  # for both inputs, the first or the second
            rule = rules[i]
            if self.style == "arrays" and name in SIGNS:
                if not self.has("unsummed broadcast", name):
                    rule = f"unbroadcast({rule}, {x})"
                elif self.variant == 1:  # only the axes that were put in front
                    rule = f"np.sum({rule}, axis=tuple(range(np.ndim(g) - np.ndim({x}))))"
                elif self.variant == 2:
                    rule = f"unbroadcast({rule}, {x}) * {x}.size / np.size(g)"
                elif self.variant == 3:  # as += does, which raises an error
                    rule = f"np.zeros_like({x}).__iadd__({rule})"
            if planted and self.has("forgot upstream", name):
                rule = f"(lambda g: {rule})(g * 0 + 1)"
            yield f"(lambda g: {rule}, {int(not (planted and self.has('overwrites', name)))})"

    def method(self, name):
        is_binary = name in SIGNS or name == "matmul"
        head = f"__{name}__" if is_binary or name in ("neg", "pow") else name
        other = ", other" if is_binary else ", n" if name == "pow" else ""
        if name not in self.operations():
            return f"    def {head}(self{other}):\n        return {BUILT[name]}\n"
        value = {"matmul": "a @ b", "sum": "a.sum()"}.get(name) or OPERATIONS[name][0]
        lines = [f"    def {head}(self{other}):", "a = self.data"]
        if is_binary:
            lines += ["other = other if isinstance(other, Value) else Value(other)"]
            lines += ["b = other.data"]
        inputs, rules = "self, other" if is_binary else "self,", ", ".join(self.rules(name))
        result = f"self.record(y, ({inputs}), [{rules}])"
        if self.has("cut graph", name):  # a new leaf, a result with no step, or one with no inputs
            result = ["Value(y)", f"self.record(y, ({inputs}), [])", f"unlinked({result})"][
                self.variant
            ]
        lines += [f"y = {value}", f"return {result}\n"]
        return "\n        ".join(lines)

    def source(self):
        is_array = self.style == "arrays"
        walk = WRONG_WALKS[self.bug][self.variant] if self.bug in WRONG_WALKS else SORTED
        # The seed is left as it was, or set to 0.
        seed = ("self.grad", "0.0")[self.variant] if self.bug == "no seed" else "1.0"
        order = "walk(self)" if self.bug in WRONG_WALKS else "reversed(Value.tape)"
        parts = [
            f"import numpy as np\nM = np\n{UNBROADCAST}" if is_array else "import math as M",
            f"def walk(root):{walk}\n",
            "def unlinked(v):\n    v.inputs = ()\n    return v\n" * (self.bug == "cut graph"),
            "class Value:\n    def __init__(self, data):",
            f"        self.data = {'np.array(data, float)' if is_array else 'data'}",
            "        self.grad, self.inputs, self.step = 0.0, (), lambda: None",
            STYLES[self.style].replace("SEED", seed).replace("ORDER", order),
            *map(self.method, dict.fromkeys([*OPERATIONS, *self.operations()])),
        ]
        for name, sign in SIGNS.items():
            is_swapped = self.has("reflected operator", name)
            body = f"self {sign} other" if is_swapped else f"Value(other) {sign} self"
            parts.append(f"    def __r{name}__(self, other):\n        return {body}\n")
        return "\n".join(parts)

    def load(self):
        exec(self.source(), namespace := {})
        return namespace["Value"]


def right_engines():
    for style, builds, kink in itertools.product(STYLES, (False, True), (">", ">=")):
        yield Engine(style, builds, kink=kink)


def buggy_engines():
    for style, builds in itertools.product(STYLES, (False, True)):
        right = Engine(style, builds)
        plants = [(bug, "all", i) for bug in ("no seed", "wrong rule") for i in (0, 1)]
        for name in right.operations():
            wrong = OPERATIONS[name][2] if name in OPERATIONS else [0]
            plants += [("wrong rule", name, i) for i in range(len(wrong))]
        for name in [*right.operations(), "all"]:
            variants = range(3) if name in (*SIGNS, "matmul") else [0]
            bugs = ("forgot upstream", "overwrites")
            plants += [(bug, name, i) for bug in bugs for i in variants]
        plants += [("cut graph", name, i) for name in right.operations() for i in range(3)]
        plants += [("reflected operator", name, 0) for name in ("sub", "truediv", "all")]
        if style != "recursion":
            plants += [(bug, "all", walk) for bug, walks in WRONG_WALKS.items() for walk in walks]
        if style == "arrays":
            places = [*(name for name in SIGNS if name in right.operations()), "all"]
            plants += [("unsummed broadcast", name, i) for name in places for i in range(4)]
            plants += [("transpose", "matmul", i) for i in range(len(TRANSPOSED))]
        yield from (Engine(style, builds, *plant) for plant in plants)
