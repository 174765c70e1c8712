"""Time the default `compare`, report included, against as many steps in eager PyTorch."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import statistics
import subprocess
import sys
import tempfile
import timeit

import torch
from torch.nn import functional

import tinygrad_losses as tl
from tinygrad_losses.losses.table import chosen
from tinygrad_losses.study.protocol import run_protocol
from tinygrad_losses.study.settings import Settings

STEPS, ROUNDS = Settings.steps, 3
ticks = []  # how many runs there are depends on what tuning picks
run_protocol(tl.data.load_iris(), Settings(), chosen(["ce", "mse"]), ticks.append)
RUNS_PER_LOSS = sum(ticks) // STEPS // 2
train, _, _ = tl.data.load_iris().split(0)
x, labels = torch.tensor(train.features), torch.tensor(train.labels)
rows = functional.one_hot(labels).double()


def ours():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tinygrad_losses", "compare", "--out", folder]
        subprocess.run(command, check=True, capture_output=True)


def theirs():
    """The bare steps: no start-up, no accuracies and no report."""
    for loss in [
        lambda logits: functional.cross_entropy(logits, labels),
        lambda logits: functional.mse_loss(logits.softmax(-1), rows),
    ] * RUNS_PER_LOSS:
        layers = torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3)
        network = torch.nn.Sequential(*layers).double()
        optimizer = torch.optim.SGD(network.parameters(), lr=0.3)
        for _ in range(STEPS):
            optimizer.zero_grad()
            loss(network(x)).backward()
            optimizer.step()


times = [[timeit.timeit(run, number=1) for run in (ours, theirs)] for _ in range(ROUNDS)]
study, pytorch = map(statistics.median, zip(*times, strict=True))
print(f"compare: {study:.1f} s; {2 * RUNS_PER_LOSS * STEPS:,} steps in PyTorch: {pytorch:.1f} s")
print(f"ratio: {study / pytorch:.2f}")
