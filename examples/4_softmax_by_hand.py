"""Lesson 4. Softmax and cross-entropy from exp, sum and log: right, then overflowing, then safe."""

import argparse
from pathlib import Path

import numpy as np

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

LABEL = 1


def naive(logits):
    weights = tl.exp(logits).named("weights")
    q = (weights / tl.sum(weights).named("total")).named("q")
    return (-tl.log(q[LABEL].named("q_true")).named("log_q_true")).named("naive")


def stable(logits):
    # A shift changes no softmax, and this one makes the largest exponent 0. Then take the
    # logarithm on paper: -log q[label] = log(sum(exp(x))) - x[label].
    x = (logits - tl.max(logits).detach().named("largest")).named("x")
    total = tl.sum(tl.exp(x).named("weights")).named("total")
    return (tl.log(total).named("log_total") - x[LABEL].named("x_true")).named("stable")


def built_in(logits):
    return tl.cross_entropy(logits, LABEL)


np.set_printoptions(precision=4)
for values in ([2.0, 1.0, -1.0], [1000.0, 0.0, -1.0]):
    logits = tl.Tensor(values, requires_grad=True, name="logits")
    print(f"Logits {values}, class {LABEL}: q - y = {tl.softmax(values) - tl.one_hot(LABEL, 3)}")
    for loss_function in (naive, stable, built_in):
        loss = loss_function(logits)
        (gradient,) = tl.grad(loss, [logits])
        print(f"  {loss_function.__name__:9} loss {loss:<8.5g} gradient {gradient.data}")
        for finding in tl.explain(loss).findings:
            print(f"    {finding}")

print("Notice that nobody told the engine about q - y. It comes out of the chain rule.")
tl.draw(naive(logits), stable(logits)).save(out / "4_softmax_by_hand.png")
