"""Lesson 8. Cross-entropy against MSE on Iris: when CE wins, and why."""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track

import tinygrad_losses as tl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

SEEDS, STEPS, RATE = 30, 200, 0.3
# Large output weights make a network begin confident, and often wrong: a deliberate stress test.
STARTS = {"ordinary": 1, "saturated": 20}
iris = tl.data.load_iris()


def mse(logits, labels):
    return tl.mse_loss(tl.softmax(logits), tl.one_hot(labels, 3))


# MSE's gradients are smaller. The third arm shows how much of the gap is only that.
ARMS = [("ce", tl.cross_entropy, RATE), ("mse", mse, RATE), ("mse", mse, 3 * RATE)]


def prepare(start, seed):
    """Every arm gets the same split and the same weights from a seed."""
    rng = np.random.default_rng(seed)
    train, _, test = iris.split(rng)
    model = tl.nn.MLP([4, 16, 3], rng=rng)
    model[-1].weight.data *= STARTS[start]
    return model, train, test


def accuracy(logits, labels):
    return np.mean(logits.data.argmax(axis=1) == labels)


def run(loss_function, rate, start, seed):
    """The training accuracy after 0, 1, 2, ... steps, and the final test accuracy."""
    model, train, test = prepare(start, seed)
    optimizer = tl.optim.SGD(model.parameters(), lr=rate)
    curve = []
    for _ in range(STEPS):
        logits = model(train.features)
        curve.append(accuracy(logits, train.labels))
        optimizer.zero_grad()
        loss_function(logits, train.labels).backward()
        optimizer.step()
    curve.append(accuracy(model(train.features), train.labels))
    return curve, accuracy(model(test.features), test.labels)


conditions = []
for start, (name, loss_function, rate) in track([(s, a) for s in STARTS for a in ARMS], "Training"):
    curves, tests = zip(*(run(loss_function, rate, start, s) for s in range(SEEDS)), strict=True)
    conditions.append(tl.study.Condition(start, "fixed", name, rate, curves, tests))
print(f"\n{tl.study.table(conditions)}\n")
print("The saturated start is a stress test: its networks begin confident, and often wrong.")
tl.study.plot_accuracy(conditions).savefig(out / "iris_accuracy.png")

# Why: what each loss sends back from every flower, before any training.
untrained = [prepare("saturated", seed)[:2] for seed in range(5)]
logits = np.concatenate([model(train.features).data for model, train in untrained])
labels = np.concatenate([train.labels for _, train in untrained])
tl.study.plot_gradient_against_confidence(logits, labels).savefig(out / "iris_gradients.png")

# Of the flowers that the first network gets confidently wrong, take the middle one.
model, train = untrained[0]
q = tl.softmax(model(train.features).data)
wrong = np.flatnonzero((q.argmax(axis=1) != train.labels) & (q.max(axis=1) > 0.9))
row = wrong[q[wrong].max(axis=1).argsort()[len(wrong) // 2]]
label, output = train.labels[row], model(tl.Tensor(train.features[row], name="flower"))
alone = tl.Tensor(output.data, requires_grad=True, name="logits")
sizes = [np.linalg.norm(tl.grad(f(alone, label), alone)[0].data) for f in (tl.cross_entropy, mse)]
truth, guess = iris.class_names[label], iris.class_names[q[row].argmax()]
print(f"Notice a {truth} that a saturated network calls {guess}, {q[row].max():.2%} sure.")
print(f"The gradient at its logits is {sizes[0]:.2g} for CE and {sizes[1]:.2g} for MSE.")
pair, whole = (tl.draw(tl.cross_entropy(x, label), mse(x, label)) for x in (alone, output))
try:
    for suffix in ("dot", "png"):
        pair.save(out / f"iris_graphs.{suffix}")
        whole.save(out / f"iris_graphs_network.{suffix}")
except RuntimeError as no_graphviz:
    print(f"The graphs are saved as DOT only: {no_graphviz}")
print(f"The plots and graphs are in {out}")
