# %% [markdown]
# # Lesson 9. Why MSE stalls
#
# **A neuron is confidently wrong. Should it not learn fastest then?**
#
# This neuron is from chapter 3 of Michael Nielsen's *Neural Networks and Deep Learning*. Its input
# is 1, so it puts out $h = \text{sigmoid}(w + b)$, and it should put out 0. It takes 300 steps at
# the rate 0.15, from a start that is a little wrong and from one that is very wrong.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 9. Why MSE stalls")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_losses as tl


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


figure, (curves, *surfaces) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
w, b = np.meshgrid(np.linspace(-3, 3, 80), np.linspace(-3, 3, 80))
losses = [("MSE", squared_error, "#d55e00"), ("CE", cross_entropy, "#0072b2")]
for surface, (name, loss_function, colour) in zip(surfaces, losses, strict=True):
    figure.colorbar(surface.contourf(w, b, loss_function(w, b), 12, cmap="Greys", alpha=0.5))
    surface.set(title=f"{name}; a dot every 20 steps", xlabel="w", ylabel="b")
    for start, line in [((0.6, 0.9), "--"), ((2.0, 2.0), "-")]:
        path = descend(loss_function, start)
        output = tl.sigmoid(path.sum(axis=1))
        print(f"{name:3} from {start}: output {output[0]:.2f} to {output[-1]:.5f}")
        curves.plot(output, line, color=colour, label=f"{name} from {start}")
        surface.plot(*path.T, line, color=colour, marker="o", markersize=4, markevery=20)
curves.set(title="The output, which should be 0", xlabel="step", ylabel="output")
_ = figure.legend(loc="outside lower center", ncols=4)

# %% [markdown]
# ## Which factor vanishes
#
# Under MSE the very wrong neuron hardly moves for 150 steps. Follow its gradient back from the
# loss, and see where it is lost.

# %%
z = tl.Tensor(4.0, requires_grad=True)
h = tl.sigmoid(z)
MSE = h**2 / 2
CE = -tl.log(1 - h)

picture = tl.draw(MSE, CE, detail="named", direction="right")
picture

# %% [markdown]
# The gradient of $h$ is healthy under both. The last step is the sigmoid's slope, which is
# $e^{-z} / (1 + e^{-z})^2 = h(1 - h)$. That is tiny whenever the neuron is confident, right or
# wrong: here, 0.018. For a target $y$:
#
# $$\frac{d \text{MSE}}{dz} = (h - y) \cdot h(1 - h)$$
#
# $$\frac{d \text{CE}}{dz} = \frac{h - y}{h(1 - h)} \cdot h(1 - h) = h - y$$
#
# The logarithm in CE puts the very same factor below the line, and it cancels. So the trouble is
# not that the MSE is small. It is near its largest, and flat.
#
# With several classes the softmax takes the sigmoid's place. Its slopes are $q_i(1 - q_i)$ for a
# class's own logit and $-q_i q_j$ for another's, and they all vanish as one $q$ nears 1.

# %%
logits = tl.Tensor([5, 0, -5], requires_grad=True)  # sure of class 0, when the truth is class 2
print(tl.explain(tl.mse_loss(tl.softmax(logits), tl.one_hot(2, 3))).findings[0])

# %% [markdown]
# ## Exercises
#
# **1.** A neuron puts out 0.9, and should put out 0. Take its squared error back to the logit.

# %%
z = tl.Tensor(np.log(9), requires_grad=True)
h = tl.sigmoid(z)
L = h**2 / 2
sheet = tl.worksheet(L, detail="named", title="Squared error through a sigmoid")
sheet

# %% [markdown]
# **2.** Now under cross-entropy: the gradients of `h` and `z`. How many times larger is that of
# `z`?

# %%
answers = {}  # such as {"h": 1, "z": 1}
if answers:
    marks = tl.mark(-tl.log(1 - h), answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. Write the gradient of $\sum (h - y)^2 / 2$ by the logits, in NumPy. Of these three
# neurons, which is the most wrong, and which gets the largest push?


# %%
def squared_error_gradient(z, y):
    """An array with the shape of `z`, where h is the sigmoid of z."""
    return None  # your code


z, y = tl.Tensor([0.5, 3.0, 8.0], requires_grad=True), np.zeros(3)
loss = tl.sum((tl.sigmoid(z) - y) ** 2) / 2
if (mine := squared_error_gradient(z.data, y)) is not None:
    print(tl.mark(loss, {"z": mine}, figures=8).text(reveal=False))

# %% [markdown]
# Run `tinygrad-losses play`, and
# [drag a logit until MSE's arrows vanish](http://127.0.0.1:8642/#scene=sample&logits=1,0,-1&target=2&losses=ce,mse).

# %% tags=["script"]
figure.savefig(out / "09_why_mse_stalls.png", dpi=130)
picture.save(out / "09_the_factor.png")
sheet.save(out / "09_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
