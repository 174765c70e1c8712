# %% [markdown]
# # Lesson 11. CE against MSE on Iris
#
# **Does any of this matter for a real network?**
#
# Iris has 150 flowers of three species, with four measurements each. We train a network with 16
# hidden units on 90 of them, and test it on 30 that it has never seen. This is the whole training
# loop. Change anything in it.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 11. CE against MSE on Iris")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_losses as tl

iris = tl.data.load_iris()


def mse(logits, labels):
    return tl.mse_loss(tl.softmax(logits), tl.one_hot(labels, 3))


def accuracy(logits, labels):
    return np.mean(logits.data.argmax(axis=1) == labels)


def prepare(seed, scale):
    """The seed chooses the flowers and the first weights. `scale` multiplies the last layer's."""
    rng = np.random.default_rng(seed)
    train, _, test = iris.split(rng)
    model = tl.nn.MLP([4, 16, 3], rng=rng)
    model[-1].weight.data *= scale
    return model, train, test


def run(loss_function, rate=0.3, seed=0, scale=1):
    """The training accuracy after 0, 1, 2, ... steps, and the final test accuracy."""
    model, train, test = prepare(seed, scale)
    optimizer = tl.optim.SGD(model.parameters(), lr=rate)
    curve = []
    for _ in range(200):
        optimizer.zero_grad()
        logits = model(train.features)
        loss_function(logits, train.labels).backward()
        optimizer.step()
        curve.append(accuracy(logits, train.labels))
    curve.append(accuracy(model(train.features), train.labels))
    return curve, accuracy(model(test.features), test.labels)


one_run, axes = plt.subplots(figsize=(6.5, 3.4), layout="constrained")
for name, loss_function, colour in [("CE", tl.cross_entropy, "#0072b2"), ("MSE", mse, "#d55e00")]:
    curve, test_accuracy = run(loss_function)
    print(f"One run of {name}: test accuracy {test_accuracy:.0%}")
    axes.plot(curve, color=colour, label=name)
axes.set(xlabel="step", ylabel="training accuracy")
_ = axes.legend()

# %% [markdown]
# ## A fair comparison
#
# CE looks faster. There are two reasons for doubt. One run may be luck, so we take 30 seeds. And
# MSE's gradients are smaller, which a larger rate can make up for (lesson 3), so MSE also gets
# three times the rate.
#
# We add a stress test, too. The *saturated* start multiplies the last layer's weights by 20, so
# that the network begins confident, and often wrong.

# %%
arms = [("ce", tl.cross_entropy, 0.3), ("mse", mse, 0.3), ("mse", mse, 0.9)]
conditions = []
for start, scale in [("ordinary", 1), ("saturated", 20)]:
    for name, loss_function, rate in arms:
        runs = [run(loss_function, rate, seed, scale) for seed in range(30)]
        conditions.append(tl.study.Condition(start, "fixed", name, rate, *zip(*runs, strict=True)))

print(tl.study.table(conditions))
curves = tl.study.plot_accuracy(conditions)
curves

# %% [markdown]
# From the ordinary start, the larger rate closes the gap: it was only scale. From the saturated
# start it does not. CE always recovers, while about a third of MSE's runs never reach 95%.
#
# ## Why
#
# Here is the gradient that each flower sends to its logits, before any training. On the left, where
# the network is most wrong, CE's $q - y$ is at its largest. MSE's has passed through the flat
# softmax of lesson 9, and no rate makes up for a factor that differs from flower to flower.

# %%
untrained = [prepare(seed, scale=20)[:2] for seed in range(5)]
logits = np.concatenate([model(train.features).data for model, train in untrained])
labels = np.concatenate([train.labels for _, train in untrained])
gradients = tl.study.plot_gradient_against_confidence(logits, labels)
gradients

# %% [markdown]
# Of the flowers that the first network gets confidently wrong, take the middle one.

# %%
model, train = untrained[0]
q = tl.softmax(model(train.features).data)
wrong = np.flatnonzero((q.argmax(axis=1) != train.labels) & (q.max(axis=1) > 0.9))
row = wrong[q[wrong].max(axis=1).argsort()[len(wrong) // 2]]
flower, label = tl.Tensor(train.features[row]), train.labels[row]
logits = tl.Tensor(model(flower).data, requires_grad=True)

sizes = [tl.norm(tl.grad(f(logits, label), logits)[0]) for f in (tl.cross_entropy, mse)]
truth, guess = iris.class_names[label], iris.class_names[q[row].argmax()]
print(f"A {truth} that the network calls {guess}, {q[row].max():.2%} sure.")
print(f"The gradient at its logits is {sizes[0]:.2g} for CE and {sizes[1]:.2g} for MSE.")
pair = tl.draw(tl.cross_entropy(logits, label), mse(logits, label))
pair

# %% [markdown]
# ## Exercises
#
# **1.** A network gives the true class 0.1. Take MSE's gradient back through the softmax.

# %%
x = tl.Tensor(np.log([9, 1]), requires_grad=True)
q = tl.softmax(x)
L = tl.mse_loss(q, [0, 1])
sheet = tl.worksheet(L, detail="named", title="MSE through a softmax")
sheet

# %% [markdown]
# **2.** What does CE send to the same logits?

# %%
answers = {}  # such as {"x": [1, -1]}
if answers:
    marks = tl.mark(tl.cross_entropy(x, 1), answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. Write the MSE of a batch's softmax yourself, with `tl.exp`, `tl.sum`, `tl.mean`
# and arithmetic. It needs no backward pass of its own. Then hand it to `run`.


# %%
def my_mse(logits, labels):
    """A tensor with one number. `logits` has a row for each flower."""
    return None  # your code


batch, species = tl.Tensor([[2, 0, -1], [0.5, 1, 3]], requires_grad=True), np.array([1, 2])
if (mine := my_mse(batch, species)) is not None:
    mine.backward()
    print(tl.mark(mse(batch, species), {"batch": batch.grad}, figures=8).text(reveal=False))

# %% [markdown]
# Then put `tl.optim.Adam` with a rate of 0.03 into the loop. How much of the gap is left?
# `tinygrad-losses compare` runs such studies, with tuning and statistics. Or run
# `tinygrad-losses play`, and [watch the race](http://127.0.0.1:8642/#scene=race).

# %% tags=["script"]
one_run.savefig(out / "iris_one_run.png", dpi=130)
curves.savefig(out / "iris_accuracy.png")
gradients.savefig(out / "iris_gradients.png")
sheet.save(out / "iris_sheet.html")
both = (loss_function(model(flower), label) for loss_function in (tl.cross_entropy, mse))
whole = tl.draw(*both, detail="named", direction="right")
try:
    for suffix in ("dot", "png"):
        pair.save(out / f"iris_graphs.{suffix}")
        whole.save(out / f"iris_graphs_network.{suffix}")
except RuntimeError as no_graphviz:
    print(f"The graphs are saved as DOT only: {no_graphviz}")
print(f"\nThe pictures and the worksheet are in {out}")
