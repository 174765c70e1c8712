"""The experiment: tune each loss on some seeds, then measure it on others.

Many runs train at once, stacked along a leading axis of every array. They share no numbers, so
each takes the steps that it would have taken alone.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import default_rng  # now, not mid-study: loading it can swallow a Ctrl-C

from ..data.dataset import Dataset, mislabelled
from ..engine.backprop import backpropagate, seed_for
from ..engine.modes import recording, setting
from ..engine.no_grad import no_grad
from ..engine.tensor import Tensor
from ..losses.table import BUILT_IN, Loss
from ..nn import MLP
from .conditions import Condition, steps_to
from .settings import OPTIMIZERS, RATES, STARTS, TUNING_SEEDS, VALIDATE_EVERY, Settings
from .tuning import Tuning, tune

STACK_ELEMENTS = 100_000  # of the widest array in a stack; more would fall out of the cache
DIVERGED = 1e12  # a logit past this, or NaN, ends a run


@dataclass(frozen=True)
class Run:
    """One training run. Runs with equal `seed` and `tuning` share their split and weights."""

    start: str
    learning_rate: float
    seed: int
    tuning: bool = False


@dataclass(frozen=True)
class Outcome:
    """How a run went. A run that has diverged predicts nothing, so its accuracy is 0."""

    train_accuracy: np.ndarray  # before the first step, and after each
    gradient_norms: np.ndarray  # of each layer's weights, at each step
    validation_accuracy: float  # the mean over the run
    confusion: np.ndarray  # test samples, by true class and then by predicted class
    test_accuracy: float
    diverged: bool


@dataclass(frozen=True)
class Results:
    """Everything that was measured. Conditions are in the order of start, rate and loss."""

    data: Dataset
    settings: Settings
    losses: dict[str, Loss]
    tuning: dict[tuple[str, str], Tuning]  # by start and loss
    outcomes: dict[Condition, list[Outcome]]

    def under(self, start: str, rate: str) -> list[Condition]:
        """The conditions that differ only in their loss."""
        return [c for c in self.outcomes if (c.start, c.rate) == (start, rate)]


def total_steps(settings: Settings, losses: int) -> int:
    runs = len(settings.grid) * TUNING_SEEDS + len(RATES) * settings.seeds
    return losses * len(STARTS) * runs * settings.steps


def measure(
    data: Dataset, settings: Settings, losses: dict[str, Loss], tick: Callable[[int], None]
) -> Results:
    """Run the whole protocol."""
    tuning = {}
    for start, (name, loss) in itertools.product(STARTS, losses.items()):
        trials = itertools.product(settings.grid, range(TUNING_SEEDS))
        runs = [Run(start, rate, seed, tuning=True) for rate, seed in trials]
        outcomes, by_rate = train(data, settings, loss, runs, tick), (-1, TUNING_SEEDS)
        curves = np.array([outcome.train_accuracy for outcome in outcomes])
        tuning[start, name] = tune(
            steps_to(settings.target_accuracy, curves).reshape(by_rate),
            np.reshape([outcome.validation_accuracy for outcome in outcomes], by_rate),
            settings,
        )

    measured = {}
    for start, rate, (name, loss) in itertools.product(STARTS, RATES, losses.items()):
        learning_rate = tuning[start, name].rate if rate == "tuned" else settings.shared_rate
        runs = [Run(start, learning_rate, seed) for seed in range(settings.seeds)]
        outcomes = train(data, settings, loss, runs, tick)
        condition = Condition(
            start, rate, name, learning_rate,
            train_accuracy=[outcome.train_accuracy for outcome in outcomes],
            test_accuracy=[outcome.test_accuracy for outcome in outcomes],
            target_accuracy=settings.target_accuracy,
            diverged=[outcome.diverged for outcome in outcomes],
        )  # fmt: skip
        measured[condition] = outcomes
    return Results(data, settings, losses, tuning, measured)


def prepare(data: Dataset, settings: Settings, run: Run) -> tuple[MLP, Dataset, Dataset, Dataset]:
    """A run's untrained network, and its training, validation and test data."""
    rng = default_rng([run.seed, settings.seed, run.tuning])
    train, validation, test = data.split(rng)
    model = MLP([train.features.shape[1], settings.hidden, len(data.class_names)], rng=rng)
    model[-1].weight.data *= STARTS[run.start]
    labels = mislabelled(train, settings.label_noise, rng)
    return model, replace(train, labels=labels), validation, test


def train(
    data: Dataset, settings: Settings, loss: Loss, runs: Sequence[Run], tick: Callable[[int], None]
) -> list[Outcome]:
    """Train every run. `tick` hears how many runs have just taken a step."""
    widest = max(settings.hidden, len(data.class_names), len(data.feature_names))
    size = max(1, STACK_ELEMENTS // (len(data.labels) * widest))
    stacks = (runs[i : i + size] for i in range(0, len(runs), size))
    with setting(recording, True), np.errstate(all="ignore"):
        return [o for stack in stacks for o in _train_stack(data, settings, loss, stack, tick)]


def _train_stack(
    data: Dataset, settings: Settings, loss: Loss, runs: Sequence[Run], tick: Callable[[int], None]
) -> list[Outcome]:
    models, *parts = zip(*(prepare(data, settings, run) for run in runs), strict=True)
    (x, labels), validation, test = (
        (np.stack([p.features for p in part]), np.stack([p.labels for p in part])) for part in parts
    )
    model = models[0]
    for copies in zip(*(m.parameters() for m in models), strict=True):
        copies[0].data = np.stack([np.atleast_2d(parameter.data) for parameter in copies])
    weights = model[0].weight, model[-1].weight
    optimizer = OPTIMIZERS[settings.optimizer][0](model.parameters(), lr=0)
    optimizer.lr = np.reshape([run.learning_rate for run in runs], (-1, 1, 1))
    alive = np.ones(len(runs), bool)

    def accuracy(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        alive[:] &= np.abs(logits).max(axis=(1, 2)) < DIVERGED
        return np.asarray(alive * (logits.argmax(axis=-1) == labels).mean(axis=-1))

    accuracies, norms, validations = [], [], []
    for step in range(1, settings.steps + 1):
        logits = model(x)
        accuracies.append(accuracy(logits.value, labels))
        optimizer.zero_grad()
        # The chain rule in two stages: from the loss to the logits, and from there to the weights.
        harmless = logits.value if alive.all() else np.where(alive[:, None, None], logits.value, 0)
        logits.backward(gradients_at(loss, harmless, labels))
        norms.append([np.linalg.norm(w.grad, axis=(1, 2)) for w in weights])
        optimizer.step()
        if step % VALIDATE_EVERY == 0 or step == settings.steps:
            with no_grad():
                validations.append(accuracy(model(validation[0]).value, validation[1]))
        tick(len(runs))

    with no_grad():
        accuracies.append(accuracy(model(x).value, labels))
        logits = model(test[0]).value
    test_accuracy, one_hot = accuracy(logits, test[1]), np.eye(logits.shape[-1], dtype=int)
    confusions = one_hot[test[1]].mT @ one_hot[logits.argmax(axis=-1)] * alive[:, None, None]
    by_run = zip(
        np.transpose(accuracies), np.transpose(norms), np.mean(validations, axis=0).tolist(),
        confusions, test_accuracy.tolist(), (~alive).tolist(), strict=True,
    )  # fmt: skip
    return [Outcome(*fields) for fields in by_run]


def gradients_at(loss: Loss, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The loss's gradient on the logits, for each of the batches stacked along the first axis."""
    if any(loss is entry.function for entry in BUILT_IN.values()):
        # These average over every axis. Multiplying by the number of batches undoes that one.
        return _gradient(loss, logits, labels, times=len(logits))
    return np.array(
        [_gradient(loss, *batch, times=1) for batch in zip(logits, labels, strict=True)]
    )


def _gradient(loss: Loss, logits: np.ndarray, labels: np.ndarray, times: int) -> np.ndarray:
    x = Tensor(logits, requires_grad=True)
    with setting(recording, True):
        value = loss(x, labels)
    return np.asarray(backpropagate(value, times * seed_for(value)).get(x, 0 * logits))
