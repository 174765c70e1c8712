"""Checking a student's engine, stage by stage."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from . import training
from .bugs import diagnose
from .interface import mismatches
from .remarks import remarks_on
from .report import Example, Report, Stage, example_of
from .running import MOST_LINES, Engine, Outcome, TooMuchWork, described, limited, run
from .stages import ARRAYS, SCALAR_CHECKS, STAGES, TRAINING, Check, array_checks, check

# The order of a set follows its members' addresses, so a wrong order may be right by luck. Trying
# many times keeps that luck out of the grade.
TRIES = 40


Assigned = frozenset[str] | None  # the checks that count, or None for all of them


def check_engine(Value: Engine, *, like: Engine | None = None) -> Report:
    """Check a class in micrograd's style against each stage of the assignment, and name its bug.

    It uses only `Value(number)`, operators, the methods `exp`, `log`, `tanh` and `relu`, `.data`,
    `.grad` and `.backward()`. What the class lacks is reported as missing. Given the course's own
    solution as `like`, only the checks which that passes count.

    >>> class Value:
    ...     def __init__(self, data):
    ...         self.data = data
    ...     def __add__(self, other):
    ...         return Value(self.data + other.data)
    >>> check_engine(Value).stages[0]
    Stage(name='Values, + and *', status='missing', passed=1, checks=3, note='needs a * b')
    """
    for engine in (Value, like or Value):
        if not callable(engine):
            given = type(engine).__name__
            raise TypeError(
                f"check_engine got a {given}; pass the class, as in check_engine(Value)"
            )
    return report_on(Value, assigned_by(report_on(like, None)) if like else None)


def assigned_by(solution: Report) -> Assigned:
    """The checks that the course's own solution passes."""
    if not solution.stages[2].passed or not solution._has_a_grade:
        why = solution._note or "it passes no check of a gradient along a chain"
        raise ValueError(f"the course's own solution cannot set the checks: {why}")
    return solution._passed


def report_on(engine: Engine, assigned: Assigned) -> Report:
    with (
        Path(os.devnull).open("w", encoding="utf-8", errors="replace") as nowhere,
        contextlib.redirect_stdout(nowhere),  # or a print would come thousands of times
        warnings.catch_warnings(action="ignore"),
    ):
        report = (checker := _Checker(engine, assigned, tries=1)).report()
        has_wrong_order = any(o.check.stage == 5 and o.wrong_gradients for o in checker.outcomes)
        if has_wrong_order and _is_unsteady(engine):
            report = _Checker(engine, assigned, TRIES).report()
        if report._refusal:
            return report
        passed = (outcome for outcome in checker.outcomes if outcome.status == "passed")
        gives_a_gradient = any(
            np.any(g) for o in passed for x, g in o.gradients.items() if x in o.check.leaves
        )
        unmet = [] if gives_a_gradient else mismatches(engine)
        return replace(report, remarks=[*remarks_on(engine)], _mismatches=unmet)


def _is_unsteady(engine: Engine) -> bool:
    """Whether the same graph gets different gradients from one try to the next."""
    tries = [[run(engine, c) for c in SCALAR_CHECKS if c.stage == 5] for _ in range(10)]
    return len({str([outcome.gradients for outcome in outcomes]) for outcomes in tries}) > 1


class _Checker:
    def __init__(self, engine: Engine, assigned: Assigned, tries: int) -> None:
        self.engine, self.assigned, self.tries = engine, assigned, tries
        self.outcomes: list[Outcome] = []
        self.curves: dict[str, dict[int, float]] = {}
        self.training_problems: list[str] = []

    def report(self) -> Report:
        stages = []
        for number, name in STAGES.items():
            checks = [c for c in SCALAR_CHECKS if c.stage == number and self._counts(str(c))]
            if number == ARRAYS:
                stages.append(self._arrays())
            elif number == TRAINING and (losses := [*filter(self._counts, ("CE", "MSE"))]):
                stages.append(self._training(losses))
            else:
                stages.append(self._stage(checks) if checks else Stage(name, "not assigned"))
            if library := next((o.borrowed for o in self.outcomes if o.borrowed), ""):
                return Report.refusing(f"its backward pass is that of {library}, and not your own")
        passed = {*(str(o.check) for o in self.outcomes if o.status == "passed"), *self.curves}
        return Report(
            stages, _examples=self._examples(), _curves=self.curves, _passed=frozenset(passed)
        )

    def _counts(self, check: str) -> bool:
        return self.assigned is None or check in self.assigned

    def _stage(self, checks: Sequence[Check]) -> Stage:
        outcomes = [run(self.engine, c, TRIES if c.stage == 5 else self.tries) for c in checks]
        # An operation that never ends has cost its checks of stage 2, as a missing one has.
        endless = {o.check.topic for o in self.outcomes if isinstance(o.error, TooMuchWork)}
        outcomes = [
            o for o in outcomes
            if o.check.is_required or not (o.status == "missing" or o.check.topic in endless)
        ]  # fmt: skip
        self.outcomes += outcomes
        lacks = [o.lacks for o in outcomes if o.status == "missing"]
        statuses = [outcome.status for outcome in outcomes]
        return Stage.of(
            checks[0].stage, statuses.count("passed"), len(outcomes), "failed" in statuses, lacks
        )

    def _training(self, losses: list[str]) -> Stage:
        alone = [o for o in self.outcomes if o.check.stage == 2 and o.check.topic in training.NEEDS]
        if lacks := [outcome.lacks for outcome in alone if outcome.lacks]:
            return Stage.of(TRAINING, 0, len(losses), False, lacks)
        for loss in losses:
            try:
                self.curves[loss] = training.train(self.engine, loss)
            except training.WrongGradient as problem:
                self.training_problems.append(f"With {loss}, {problem}.")
            except (Exception, SystemExit, TooMuchWork) as error:
                self.training_problems.append(f"With {loss}, it stopped: {described(error)}.")
        return Stage.of(TRAINING, len(self.curves), len(losses), bool(self.training_problems), [])

    def _arrays(self) -> Stage:
        """An engine for single numbers may hold arrays by accident, so @ shows the intention."""
        product = run(self.engine, check(1, "P = A @ B"))
        if product.lacks or not hasattr(type(self._one()), "__matmul__"):
            return Stage.of(ARRAYS, 0, 0, False, ["a @ b"])
        has_sum = (
            hasattr(self._one(), "sum") and not run(self.engine, check(1, "L = A.sum()")).lacks
        )
        if not has_sum and run(self.engine, check(ARRAYS, "P = A @ B")).error:
            return Stage.of(ARRAYS, 0, 0, False, ["a.sum()"])  # it starts from one number only
        return self._stage(array_checks(has_sum))

    def _one(self) -> object:
        with contextlib.suppress(Exception, SystemExit, TooMuchWork), limited(MOST_LINES):
            return self.engine(1.0)
        return None

    def _examples(self) -> list[Example]:
        """The first failure, and another if that may be the cause of it."""
        failures = [outcome for outcome in self.outcomes if outcome.status == "failed"]
        if self.training_problems and all(o.check.stage > TRAINING for o in failures):
            return [Example(TRAINING, f"Training goes wrong. {self.training_problems[0]}")]
        if not failures:
            return []
        # a - b may be built as a + (-b), which is a chain: its fault may lie in a later stage.
        first = failures[0]
        cause = next((o for o in failures if not (o.is_composed and o.wrong_gradients)), first)
        if cause.error or cause.check.stage >= TRAINING > first.check.stage:
            cause = first
        named = example_of(cause, diagnose(cause, self.outcomes))
        return [named] if cause is first else [example_of(first, None, is_a_symptom=True), named]
