"""Faults beyond the assignment. A student would want to know of them, and they cost nothing."""

from __future__ import annotations

from collections.abc import Iterator

from .report import problem_in
from .running import Engine, run
from .stages import check


def remarks_on(engine: Engine) -> Iterator[str]:
    if run(engine, check(2, "L = a.tanh()")).status == "passed":
        far = (run(engine, check(2, "L = a.tanh()", {"a": a})) for a in (400.0, -400.0))
        if failure := next((x for x in far if x.status == "failed"), None):
            yield (
                f"tanh goes wrong at a = {failure.check.leaves['a']:g}. {problem_in(failure)} "
                "exp overflows past 709, while math.tanh never does."
            )
    for program in ("L = a.sigmoid()", "u = a.sigmoid(); L = u * c", "u = a.sigmoid(); L = u * a"):
        if (outcome := run(engine, check(2, program, {"a": 0.5}))).status == "failed":
            yield f"sigmoid goes wrong in {program}, at a = 0.5. {problem_in(outcome)}"
            break
    power = run(engine, check(2, "L = a ** b", {"b": 2.0}))
    if power.wrong_gradients == ["b"] and not power.gradients["b"].any():
        yield (
            f"In a ** b, an exponent that is a Value silently gets no gradient. "
            f"{problem_in(power)} Give it one, or refuse such an exponent."
        )
