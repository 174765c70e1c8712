"""Lesson 6. A confidently wrong neuron hardly learns from squared error.

The neuron is from chapter 3 of Michael Nielsen's "Neural Networks and Deep Learning": its input
is 1, it should put out 0, and it takes 300 steps at rate 0.15.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)


def squared_error(w, b):
    return tl.square(tl.sigmoid(w + b)) / 2


def cross_entropy(w, b):
    return tl.binary_cross_entropy_with_logits(w + b, 0, reduction="none")


def descend(loss_function, start):
    point, path = tl.Tensor(start, requires_grad=True), [start]
    for _ in range(300):
        point.zero_grad()
        loss_function(*point).backward()
        point.data -= 0.15 * point.grad
        path.append(point.numpy())
    return np.array(path)


figure = Figure((13.5, 4.3), dpi=130, layout="constrained")
curves, *surfaces = figure.subplots(1, 3)
w, b = np.meshgrid(np.linspace(-3, 3, 80), np.linspace(-3, 3, 80))
losses = [("MSE", squared_error, "#d55e00"), ("CE", cross_entropy, "#0072b2")]
for surface, (name, loss_function, colour) in zip(surfaces, losses, strict=True):
    figure.colorbar(surface.contourf(w, b, loss_function(w, b), 12, cmap="Greys", alpha=0.5))
    surface.set(title=f"{name} surface; a dot every 20 steps", xlabel="w", ylabel="b")
    for start, line in [((0.6, 0.9), "--"), ((2.0, 2.0), "-")]:
        path = descend(loss_function, start)
        output, first_step = tl.sigmoid(path.sum(axis=1)), np.linalg.norm(path[1] - path[0])
        print(f"{name:3} from {start}: output {output[0]:.2f} to {output[-1]:.5f}; "
              f"first step {first_step:.4f}")  # fmt: skip
        curves.plot(output, line, color=colour, label=f"{name} from {start}")
        surface.plot(*path.T, line, color=colour, marker="o", markersize=4, markevery=20)

print("Notice the first steps. MSE's gradient has the sigmoid's slope, h(1 - h), as a factor, so")
print("the more wrong the start, the smaller its step. CE's logarithm cancels that factor.")
curves.set(title="The output, which should be 0", xlabel="step", ylabel="output")
figure.legend(loc="outside lower center", ncols=4)
figure.savefig(out / "6_why_mse_stalls.png")
