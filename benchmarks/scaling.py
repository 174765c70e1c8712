"""How time and memory grow, and how long the import takes. Needs no extras."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import statistics
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from pathlib import Path

import numpy as np

import tinygrad_losses as tl


def training_step(batch):
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(batch, 4)), rng.integers(3, size=batch)
    model = tl.nn.MLP([4, 16, 3], rng=0)
    optimizer = tl.optim.SGD(model.parameters(), lr=0.01)

    def step():
        optimizer.zero_grad()
        tl.cross_entropy(model(x), labels).backward()
        optimizer.step()

    return step


def chain(length):
    def run():
        y = tl.Tensor(1.0, requires_grad=True)
        for _ in range(length):
            y = y + 1
        y.backward()

    return run


def loop(length):
    x = tl.Tensor(np.ones(length), requires_grad=True)

    def run():
        x.zero_grad()
        x.data -= 0.1
        sum(v * v for v in x).backward()

    return run


def join(how, shape):
    def of(count):
        parts = [tl.Tensor(np.ones(shape), requires_grad=True) for _ in range(count)]
        return lambda: tl.grad((how(parts) ** 2).sum(), parts, create_graph=True)

    return of


def table(rows):
    rng = np.random.default_rng(0)
    numbers = np.column_stack([rng.normal(size=(rows, 8)), rng.integers(3, size=rows)])
    path = Path(FOLDER.name, f"{rows}.csv")
    np.savetxt(path, numbers, fmt="%.5g", delimiter=",")
    return lambda: tl.study.compare(tl.data.load_csv(path), steps=5, seeds=2, progress=False)


def marking_a_chain(operations):
    y = x = tl.Tensor([0.5, 1.0, 2.0], requires_grad=True)
    for _ in range(operations // 2 - 1):
        y = tl.tanh(1.1 * y)
    return lambda: str(tl.mark(y.sum(), {x: [1, 2, 3]}))


def marking_logits(classes):
    logits = tl.Tensor(np.random.default_rng(0).normal(size=(64, classes)), requires_grad=True)
    loss = tl.cross_entropy(logits, np.arange(64))
    return lambda: str(tl.mark(loss, {logits: tl.softmax(logits.data)}))


def peak_memory(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def time_ratio(first, second, rounds):
    """The median of second's time over first's, with the two taking turns."""
    times = [[timeit.timeit(run, number=1) for run in (first, second)] for _ in range(rounds)]
    return statistics.median(b / a for a, b in times)


def importing(module):
    return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)


def repeated(run, times):
    def repeat():
        for _ in range(times):
            run()

    return repeat


FOLDER = tempfile.TemporaryDirectory()

print("| Ten times the | Time | Peak memory |\n|---|---|---|")
for what, make, size in [
    ("batch", training_step, 10_000),
    ("graph length", chain, 10_000),
    ("elements in `sum(v * v for v in x)`", loop, 3000),
    ("tensors in `stack`, with `create_graph`", join(tl.stack, ()), 3000),
    ("tensors in `concatenate`, likewise", join(tl.concatenate, 1), 3000),
    ("rows of a table in the study", table, 1500),
    ("operations before a wrong answer in `mark`", marking_a_chain, 30),
    ("classes of 64 rows of logits, likewise", marking_logits, 200),
]:
    small, large = make(size), make(10 * size)
    time, memory = time_ratio(small, large, 7), peak_memory(large) / peak_memory(small)
    print(f"| {what}, from {size:,} | {time:.1f}× | {memory:.1f}× |")

short, long = (peak_memory(repeated(training_step(90), steps)) for steps in (100, 10_000))
jacobian, used = 8 * 3000**2, peak_memory(lambda: tl.gradcheck(tl.tanh, np.linspace(-1, 1, 3000)))
print(f"\ngradcheck of tanh on 3,000: {used / 1e6:.0f} MB, {used / jacobian:.2f} of its Jacobian")
print(f"Peak memory: {short / 1e3:.0f} kB over 100 steps, {long / 1e3:.0f} kB over 10,000")
ratio = time_ratio(importing("numpy"), importing("tinygrad_losses"), 31)
print(f"import tinygrad_losses / import numpy: {ratio:.2f}")
FOLDER.cleanup()
