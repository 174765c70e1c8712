"""Lesson 1. Backprop is the chain rule, applied from the loss back to the inputs."""

import argparse
from pathlib import Path

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

# A line through one point, (x, target) = (2, 1), with a penalty on its slope.
w = tl.Tensor(3.0, requires_grad=True, name="w")
b = tl.Tensor(-1.0, requires_grad=True, name="b")
prediction = ((w * 2).named("wx") + b).named("prediction")
error = (prediction - 1).named("error")
loss = (tl.square(error).named("misfit") + tl.square(w).named("penalty")).named("loss")

explanation = tl.explain(loss)
print(explanation)
explanation.save(out / "1_backprop.html")
tl.draw(loss).save(out / "1_backprop.png")

loss.backward()
parts = [f"{step.contribution:g}" for step in explanation.steps if step.input is w]
print(f"\nNotice that w is used twice, so its gradient is a sum: {' + '.join(parts)} = {w.grad:g}.")

# A gradient is a prediction: nudge w, and the loss moves by gradient * nudge.
nudge = 1e-6
nudged = ((w + nudge) * 2 + b - 1) ** 2 + (w + nudge) ** 2
print(f"Nudging w by {nudge} moves the loss {(nudged - loss) / nudge:.4f} times as far.")
print(f"Open {out / '1_backprop.html'} to step through it.")
