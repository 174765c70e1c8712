"""Lesson 2. One outlier pulls a line fitted by MSE far more than one fitted by MAE."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

x = np.linspace(-1, 1, 15)
y = 2 * x + np.random.default_rng(0).normal(0, 0.1, x.size)
y[-1] = -8  # the outlier


def fit(loss_function, with_slope):
    slope, intercept = tl.Tensor(0.0, requires_grad=with_slope), tl.Tensor(0.0, requires_grad=True)
    optimizer = tl.optim.SGD([slope, intercept], lr=0.5)
    for _ in range(1000):
        optimizer.zero_grad()
        loss_function(slope * x + intercept, y).backward()
        optimizer.step()
        optimizer.lr *= 0.99  # MAE's gradient does not shrink near the minimum, so the rate must
    return slope.item(), intercept.item()


figure = Figure((10, 4), dpi=130, layout="constrained")
fits, pulls = figure.subplots(1, 2)
fits.plot(x, y, "o", color="grey", label="data: y = 2x, and an outlier")
for name, loss_function, colour in [
    ("MSE", tl.mse_loss, "#d55e00"),
    ("MAE", tl.mae_loss, "#009e73"),
]:
    slope, intercept = fit(loss_function, with_slope=True)
    _, constant = fit(loss_function, with_slope=False)
    print(f"{name}: slope {slope:.2f}; best constant {constant:.3f}")
    fits.plot(x, slope * x + intercept, color=colour, label=name)

    errors = tl.Tensor(np.linspace(-3, 3, 600), requires_grad=True)
    loss_function(errors, 0, reduction="sum").backward()
    pulls.plot(errors.data, errors.grad, color=colour, label=name)

print(
    f"Notice that the constants are the mean, {y.mean():.3f}, and the median, {np.median(y):.3f}."
)
print("Under MSE a point pulls in proportion to its error. Under MAE all points pull equally.")
fits.set(title="The fitted lines", xlabel="x", ylabel="y")
pulls.set(title="How hard one point pulls", xlabel="prediction - target", ylabel="gradient")
fits.legend()
pulls.legend()
figure.savefig(out / "2_mae_and_mse.png")
