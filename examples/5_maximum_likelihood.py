"""Lesson 5. Minimising cross-entropy is maximising likelihood, and minimising KL(data, model)."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)


def minimise(loss_function, start):
    parameters = tl.Tensor(start, requires_grad=True)
    optimizer = tl.optim.Adam([parameters], lr=0.1)
    for _ in range(600):
        optimizer.zero_grad()
        loss_function(*parameters).backward()
        optimizer.step()
    return parameters.data


def gaussian(x, mean, log_sd):
    return tl.exp(-tl.square((x - mean) / tl.exp(log_sd)) / 2 - log_sd) / np.sqrt(2 * np.pi)


figure = Figure((13, 4), dpi=130, layout="constrained")
left, middle, right = figure.subplots(1, 3)
iris = tl.data.load_iris()

# Logistic regression: is this flower virginica, and not versicolor?
width, y = iris.features[iris.labels > 0, 3], iris.labels[iris.labels > 0] - 1
x = (width - width.mean()) / width.std()
w, b = minimise(lambda w, b: tl.binary_cross_entropy_with_logits(w * x + b, y), [0, 0])
h = tl.sigmoid(w * x + b)
bce, log_likelihood = tl.binary_cross_entropy(h, y), np.log(np.where(y, h, 1 - h).prod())
print(f"Binary CE {bce:.4f}; -log(likelihood) / n {-log_likelihood / len(y):.4f}")
left.plot(width, y, "o", color="grey", alpha=0.3)
left.plot(np.sort(width), np.sort(h))
left.set(title="Logistic regression", xlabel="petal width (cm)", ylabel="probability of virginica")

# A Gaussian, by descent and by its closed form.
data = iris.features[:, 1]
mean, log_sd = minimise(lambda *fit: -tl.log(gaussian(data, *fit)).mean(), [2, 0])
print(f"Descent:     mean {mean:.4f}, deviation {np.exp(log_sd):.4f}")
print(f"Closed form: mean {data.mean():.4f}, deviation {data.std():.4f}")
middle.hist(data, bins=np.arange(1.95, 4.6, 0.2), density=True, color="lightgrey")
middle.plot(grid := np.linspace(1.5, 4.6, 200), gaussian(grid, mean, log_sd))
middle.set(title="The likeliest Gaussian", xlabel="sepal width (cm)", ylabel="density")

# One Gaussian cannot match two humps, and the direction of KL decides how it fails.
grid, dx = np.linspace(-12, 12, 801, retstep=True)
p = (gaussian(grid, -2, np.log(0.6)) + gaussian(grid, 2, np.log(0.6))) / 2
right.fill_between(grid, p, color="lightgrey", label="p")
for name, loss_function in {
    "KL(p, q)": lambda *fit: tl.info.kl_divergence(p, gaussian(grid, *fit), dx=dx),
    "KL(q, p)": lambda *fit: tl.info.kl_divergence(gaussian(grid, *fit), p, dx=dx),
}.items():
    mean, log_sd = minimise(loss_function, [1.5, 0])
    print(f"{name}: mean {mean:z.2f}, deviation {np.exp(log_sd):.2f}")
    right.plot(grid, gaussian(grid, mean, log_sd), label=f"q by {name}")
print("Notice why: KL(p, q) punishes q for missing any of p; KL(q, p) for going where p is not.")
right.set(title="KL in both directions", xlabel="x", ylabel="density", xlim=(-6, 6))
right.legend(loc="upper left")
figure.savefig(out / "5_maximum_likelihood.png")
