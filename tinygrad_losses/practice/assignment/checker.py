"""Checking a student's engine, stage by stage."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import training
from .bugs import diagnose
from .report import OUT_OF_TIME, Example, Report, Stage, example_of
from .running import Engine, Outcome, OutOfTime, described, run
from .stages import ARRAYS, SCALAR_CHECKS, STAGES, TRAINING, Check, array_checks, check

# The order of a set follows its members' addresses, so a wrong order may be right by luck. Trying
# many times keeps that luck out of the grade.
TRIES = 40


def check_engine(Value: Engine) -> Report:
    """Check a class in micrograd's style against each stage of the assignment, and name its bug.

    It uses only `Value(number)`, operators, the methods `exp`, `log`, `tanh` and `relu`, `.data`,
    `.grad` and `.backward()`. What the class lacks is reported as missing.

    >>> class Value:
    ...     def __init__(self, data):
    ...         self.data = data
    ...     def __add__(self, other):
    ...         return Value(self.data + other.data)
    >>> check_engine(Value).stages[0]
    Stage(name='Values, + and *', status='missing', passed=1, checks=3, note='needs a * b')
    """
    if not callable(Value):
        given = type(Value).__name__
        raise TypeError(f"check_engine got a {given}; pass the class, as in check_engine(Value)")
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        contextlib.redirect_stdout(nowhere),  # or a print would come thousands of times
        warnings.catch_warnings(action="ignore"),
    ):
        report = (checker := _Checker(Value, tries=1)).report()
        has_wrong_order = any(o.check.stage == 5 and o.wrong_gradients for o in checker.outcomes)
        if has_wrong_order and not checker.is_out_of_time and _is_unsteady(Value):
            return _Checker(Value, TRIES).report()
        return report


def _is_unsteady(engine: Engine) -> bool:
    """Whether the same graph gets different gradients from one try to the next."""
    tries = [[run(engine, c) for c in SCALAR_CHECKS if c.stage == 5] for _ in range(10)]
    return len({str([outcome.gradients for outcome in outcomes]) for outcomes in tries}) > 1


class _Checker:
    def __init__(self, engine: Engine, tries: int) -> None:
        self.engine, self.tries = engine, tries
        self.outcomes: list[Outcome] = []
        self.curves: dict[str, dict[int, float]] = {}
        self.training_problems: list[str] = []
        self.is_out_of_time = False

    def report(self) -> Report:
        stages = []
        for number, name in STAGES.items():
            if self.is_out_of_time:
                stages.append(Stage(name, "missing", note="not reached"))
                continue
            if number == TRAINING:
                stages.append(self._training())
            elif number == ARRAYS:
                stages.append(self._arrays())
            else:
                stages.append(self._stage([c for c in SCALAR_CHECKS if c.stage == number]))
            if self.is_out_of_time:
                stages[-1] = replace(stages[-1], note=OUT_OF_TIME)
            if library := next((o.borrowed for o in self.outcomes if o.borrowed), ""):
                return Report.refusing(f"its backward pass is that of {library}, and not your own")
        return Report(stages, self._examples(), self.curves)

    def _stage(self, checks: Sequence[Check]) -> Stage:
        outcomes = []
        for each in checks:
            outcomes.append(run(self.engine, each, TRIES if each.stage == 5 else self.tries))
            if isinstance(outcomes[-1].error, OutOfTime):
                self.is_out_of_time = True
                break
        self.outcomes += outcomes
        left_out = [o for o in outcomes if o.status == "missing" and not o.check.is_required]
        lacks = [o.lacks for o in outcomes if o.status == "missing" and o.check.is_required]
        statuses = [outcome.status for outcome in outcomes]
        passed, count = statuses.count("passed"), len(checks) - len(left_out)
        return Stage.of(checks[0].stage, passed, count, "failed" in statuses, lacks)

    def _training(self) -> Stage:
        alone = [o for o in self.outcomes if o.check.stage == 2 and o.check.topic in training.NEEDS]
        if lacks := [outcome.lacks for outcome in alone if outcome.lacks]:
            return Stage.of(TRAINING, 0, 2, False, lacks)
        for loss in ("CE", "MSE"):
            try:
                self.curves[loss] = training.train(self.engine, loss)
            except training.WrongGradient as problem:
                self.training_problems.append(f"With {loss}, {problem}.")
            except (Exception, SystemExit, OutOfTime) as error:
                self.training_problems.append(f"With {loss}, it stopped: {described(error)}.")
                if isinstance(error, OutOfTime):
                    self.is_out_of_time = True
                    break
        return Stage.of(TRAINING, len(self.curves), 2, bool(self.training_problems), [])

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
        with contextlib.suppress(Exception, SystemExit):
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
