"""Lesson 7. Write an operation and a loss of your own; check them, draw them, print them.

Focal loss, -(1 - q)² log q for the true class's probability q, fades out the easy samples.
"""

import argparse
from pathlib import Path

import numpy as np

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)


def focus(q):
    return (1 - q) ** 2


# A rule turns g, the gradient of the output y, into the gradient of the input. The first
# attempt forgets the inner derivative of 1 - q.
hasty = tl.define_op("hasty", focus, tl.Rule("2 * (1 - q)", lambda g, y, q: g * 2 * (1 - q)))
fade = tl.define_op("fade", focus, tl.Rule("-2 * (1 - q)", lambda g, y, q: g * -2 * (1 - q)))


def focal_loss(logits, labels, fade=fade):
    ce = tl.cross_entropy(logits, labels, reduction="none")
    q_true = tl.exp(-ce).named("q_true")
    return tl.mean((fade(q_true).named("weight") * ce).named("losses")).named("focal")


logits = tl.Tensor([[3, 0, 0], [0, 2, 0]], requires_grad=True, name="logits")
labels = np.array([0, 2])  # an easy sample and a hard one
print(tl.gradcheck(lambda x: focal_loss(x, labels, hasty), logits))
print(tl.gradcheck(lambda x: focal_loss(x, labels), logits))
tl.draw(focal_loss(logits, labels)).save(out / "7_your_own_loss.png")

step = tl.compile(lambda labels: focal_loss(logits, labels), [logits])
step(labels)
print("\n" + step.source.split("\n\n\n")[1] + "\n")  # the step, without its helpers

print("Notice how the gradient is shared between the easy sample and the hard one:")
for loss_function in (tl.cross_entropy, focal_loss):
    (gradient,) = tl.grad(loss_function(logits, labels), [logits])
    easy, hard = np.linalg.norm(gradient.data, axis=1)
    print(f"  {loss_function.__name__}: the hard one gets {hard / easy:.0f} times as much")
