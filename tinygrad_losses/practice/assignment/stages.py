"""The stages of the assignment, each as small programs to run on an engine, smallest first."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

STAGES = {
    1: "Values, + and *",
    2: "Local derivatives",
    3: "A chain",
    4: "A value used twice",
    5: "The order",
    6: "Graphs of CE and MSE",
    7: "Training on Iris",
    8: "Arrays (optional)",
}
LOSSES, TRAINING, ARRAYS = 6, 7, 8

# Chosen so that different mistakes give different gradients: at 2, a + a would equal a * a.
LEAVES: dict[str, Any] = {
    "a": 3.0, "b": 5.0, "c": 7.0, "d": 1.5,
    "A": [[1.0, 2.0], [3.0, 5.0]], "B": [[2.0, -1.0], [4.0, 3.0]], "C": [[1.0, 3.0], [-2.0, 4.0]],
}  # fmt: skip
_NAME = re.compile(r"(?<![.\w])[A-Za-z]\w*")


@dataclass(frozen=True, eq=False)
class Check:
    """A program with one operation to a line. Its last line makes the output."""

    stage: int
    leaves: dict[str, Any]
    lines: dict[str, str]  # each name, and the expression that makes it
    suspects: tuple[str, ...] = ()  # the bugs that no earlier check would have shown
    topic: str = ""  # checks on one topic are evidence of the same bug
    is_required: bool = True  # if not, it is left out for an engine that lacks an operation
    hint: str = ""  # for a failure that no bug accounts for

    def __str__(self) -> str:
        return f"{self.stage} {self.leaves} {self.lines}"

    @property
    def output(self) -> str:
        return list(self.lines)[-1]

    @property
    def has_gradients(self) -> bool:
        return self.stage > 1

    @property
    def operation(self) -> str:
        """The sign or the method in the first line: "*" for both a * b and 2 * a."""
        return str(re.findall(r"\*\*|[-+*/@]|\w{3,}", next(iter(self.lines.values())))[0])

    def inputs(self, name: str) -> list[str]:
        return _NAME.findall(self.lines.get(name, ""))

    def form(self, name: str) -> str:
        """A line's operation, whatever its inputs are called: "u - v" is "a - b"."""
        letters = iter("ab")
        return _NAME.sub(lambda _: next(letters), self.lines[name])


def check(stage: int, program: str, leaves: dict[str, Any] | None = None, **more: Any) -> Check:
    """A check from lines such as "u = a * b; L = u + c"."""
    lines = dict(line.split(" = ") for line in program.split("; "))
    names = sorted(set(_NAME.findall(program)) - lines.keys())
    return Check(stage, {name: (LEAVES | (leaves or {}))[name] for name in names}, lines, **more)


# Each operation, and the points at which it is tried. None is at a kink, where conventions differ.
NEGATIVE, SMALL = {"a": -4.0, "b": -0.5}, {"a": 0.5}
OPERATIONS: dict[str, list[dict[str, float]]] = {
    "a + b": [{}, NEGATIVE],
    "a * b": [{}, NEGATIVE, {"a": 0.0}],
    "a ** 2": [{}, NEGATIVE, {"a": 0.0}],
    "a ** 3": [{"a": 2.0}],
    "a ** -1": [{"a": 2.0}],
    "a ** 0.5": [{"a": 9.0}],
    "a.exp()": [SMALL, {"a": -2.0}],
    "a.log()": [{"a": 4.0}, SMALL],
    "a.relu()": [{}, NEGATIVE, SMALL],
    "a.tanh()": [SMALL, {"a": -2.0}],
    "-a": [{}],
    "a - b": [{}],
    "a / b": [{}, NEGATIVE],
    **{f"a {sign} 2": [{"a": 5.0}] for sign in "+*-/"},
    **{f"2 {sign} a": [{"a": 5.0}] for sign in "+*-/"},
}
BASIC = ("a + b", "a * b")  # stages 3 to 5 ask for no other, but try each that an engine has


def _scalar_checks() -> list[Check]:
    checks = [check(1, p) for p in ("L = a + b", "L = a * b", "u = a * b; L = u + c")]
    for form, points in OPERATIONS.items():
        suspects = ("no seed", "reflected operator", "wrong rule")
        checks += [check(2, f"L = {form}", p, suspects=suspects, topic=form) for p in points]

    for form, (point, *_) in OPERATIONS.items():
        about: dict[str, Any] = {"topic": form, "is_required": form in BASIC}
        chain: dict[str, Any] = about | {"suspects": ("forgot upstream", "wrong order")}
        reuse: dict[str, Any] = about | {"suspects": ("overwrites", "visits twice")}
        checks.append(check(3, f"u = {form}; L = u * c", point, **chain))
        for x in _NAME.findall(form):
            outer = re.sub(rf"\b{x}\b", "u", form)
            checks.append(check(3, f"u = {x} * d; L = {outer}", point, **chain))
            checks.append(check(4, f"u = {form}; L = u * {x}", point, **reuse))
            checks.append(check(4, f"u = {form}; L = {x} + u", point, **reuse))
        if form in BASIC:
            checks.append(check(4, f"L = {form.replace('b', 'a')}", **reuse))

    suspects = ("overwrites", "wrong order", "visits twice")
    for program in [
        "u = a * b; v = u * c; L = u + v",
        "u = a * b; v = u * c; L = v + u",
        "u = a * b; v = u * c; w = u + d; L = v * w",
        "u = a * b; v = u * c; w = v + d; L = w * u",
        "u = a * b; v = u + c; w = v * d; x = w + d; L = u * x",
        "u = a * b; v = u + a; w = v * u; x = w + v; y = u * d; z = y + x; L = z * w",
    ]:
        checks.append(check(5, program, suspects=suspects))
    hint = "Here u and v are equal, yet they are two values. Does your engine take them for one?"
    checks.append(check(5, "u = a * c; v = b * c; L = u * v", {"b": 3.0}, hint=hint))

    softmax = "ea = a.exp(); eb = b.exp(); total = ea + eb; qa = ea / total"
    ce = f"{softmax}; log_qa = qa.log(); L = -log_qa"
    mse = f"{softmax}; qb = eb / total; error = qa - 1; sa = error ** 2; sb = qb ** 2; L = sa + sb"
    for logits in ({"a": 1.0, "b": 0.5}, {"a": -2.0, "b": 3.0}):  # unsure, and confidently wrong
        checks += [check(6, ce, logits), check(6, mse, logits)]
    return sorted(checks, key=lambda check: (check.stage, len(check.lines)))


def array_checks(has_sum: bool) -> list[Check]:
    """Without .sum(), backward() is called on an array, which stands for the sum of it."""
    checks = []

    def add(program: str, *suspects: str, **leaves: Any) -> None:
        first = check(ARRAYS, program, leaves, suspects=suspects)
        form = first.form(next(iter(first.lines)))
        ending = {"L": f"{first.output}.sum()"} if has_sum else {}
        is_required = form not in ("a - b", "a / b")
        checks.append(
            replace(first, lines=first.lines | ending, topic=form, is_required=is_required)
        )

    if has_sum:
        checks.append(check(ARRAYS, "L = A.sum()", suspects=("wrong rule",), topic="a.sum()"))
        checks.append(check(ARRAYS, "s = A.sum(); L = s * c", suspects=("forgot upstream",)))
        add("s = A.sum(); Q = A * s", "overwrites")
    add("P = A @ B", "transpose", "wrong rule")
    add("P = A @ B; Q = P * C", "transpose", "forgot upstream")
    add("R = A * C; P = R @ B")
    add("P = A @ B; Q = P * A", "overwrites")
    add("P = A @ B; Q = P * B", "overwrites")
    add("P = A @ B", B=[[2.0, -1.0, 1.0], [4.0, 3.0, -2.0]])
    for sign in "+*-/":
        add(f"P = A {sign} B", "wrong rule")
        for small in ([2.0, 4.0], [[2.0], [4.0]], 2.0):  # a row, a column and a number
            add(f"P = A {sign} b", "unsummed broadcast", b=small)
            add(f"P = b {sign} A", "unsummed broadcast", b=small)
    # A * A.sum() broadcasts too, so it comes after the checks that would name that bug.
    return sorted(checks, key=lambda check: "s" in check.lines and "Q" in check.lines)


SCALAR_CHECKS = _scalar_checks()
