# %% [markdown]
# # Lesson 4. MAE and MSE
#
# **One measurement is badly wrong. How much does it spoil the fit?**
#
# A tensor can hold a whole array, and its gradient then has one derivative for each element. To
# make one loss of many errors $e_i$, average their squares or their sizes:
#
# $$\text{MSE} = \frac{1}{n} \sum_i e_i^2 \qquad \text{MAE} = \frac{1}{n} \sum_i |e_i|$$
#
# These are the *mean squared error* and the *mean absolute error*. Fit a line with each.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 4. MAE and MSE")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_losses as tl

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


figure, (fits, pulls) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
fits.plot(x, y, "o", color="grey", label="data: y = 2x, and an outlier")
losses = [("MSE", tl.mse_loss, "#d55e00"), ("MAE", tl.mae_loss, "#009e73")]
for name, loss_function, colour in losses:
    slope, intercept = fit(loss_function, with_slope=True)
    print(f"{name}: slope {slope:.2f}")
    fits.plot(x, slope * x + intercept, color=colour, label=name)

    errors = tl.Tensor(np.linspace(-3, 3, 600), requires_grad=True)
    loss_function(errors, 0, reduction="sum").backward()
    pulls.plot(errors.data, errors.grad, color=colour, label=name)
fits.set(title="The fitted lines", xlabel="x", ylabel="y")
pulls.set(title="How hard one point pulls", xlabel="prediction - target", ylabel="gradient")
for axes in (fits, pulls):
    axes.legend()

# %% [markdown]
# ## Why the mean, and why the median
#
# The slope of $e^2$ is $2e$, so under MSE a point pulls in proportion to its error. The slope of
# $|e|$ is $+1$ or $-1$, so under MAE every point pulls equally hard.
#
# Take the simplest model, one constant $c$. It is used once for each point, so its gradient is the
# sum of their pulls, and descent stops where that is 0. For MSE:
#
# $$\frac{2}{n} \sum_i (c - y_i) = 0 \quad \text{when} \quad c = \frac{1}{n} \sum_i y_i$$
#
# That is the mean. For MAE, each point below $c$ adds $1/n$ and each point above it adds $-1/n$.
# They cancel when as many lie below as above: at the median. How far away the outlier lies never
# enters.

# %%
for name, loss_function, _ in losses:
    print(f"{name}: best constant {fit(loss_function, with_slope=False)[1]:.3f}")
print(f"The mean is {y.mean():.3f}, and the median {np.median(y):.3f}.")

# %% [markdown]
# ## Exercises
#
# **1.** One constant, four points, one of them far off. Watch the sum at the last step.

# %%
c = tl.Tensor(2.0, requires_grad=True)
points = np.array([0.0, 1.0, 3.0, 12.0])
error = c - points
MSE = tl.mean(error**2)
sheet = tl.worksheet(MSE, detail="named", title="The pull of an outlier")
sheet

# %% [markdown]
# **2.** Now the same under MAE. What are the gradients of `error` and of `c`?

# %%
MAE = tl.mean(tl.abs(error))

answers = {}  # such as {"error": [1, 1, 1, 1], "c": 4}
if answers:
    marks = tl.mark(MAE, answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. *Huber's loss* is a compromise: $e^2/2$ for an error $e$ between −1 and 1, and
# $|e| - 1/2$ beyond. Write the gradient of its mean in NumPy. How hard can one outlier pull?


# %%
def huber_gradient(prediction, target):
    """An array with the shape of `prediction`."""
    return None  # your code


guess = tl.Tensor([0.3, 2.5, 2.6, 4.0], requires_grad=True)
if (mine := huber_gradient(guess.data, points)) is not None:
    print(tl.mark(tl.huber_loss(guess, points), {"guess": mine}, figures=8).text(reveal=False))

# %% [markdown]
# Run `tinygrad-losses play`, and
# [drag the constant past each point](http://127.0.0.1:8642/#scene=own&expression=abs%28c%29%2Babs%28c-1%29%2Babs%28c-4%29&v.c=2).

# %% tags=["script"]
figure.savefig(out / "04_mae_and_mse.png", dpi=130)
sheet.save(out / "04_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
