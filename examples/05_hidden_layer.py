# %% [markdown]
# # Lesson 5. A matrix product, and a hidden layer
#
# **Backprop through a layer is full of transposes, and the bias gets a sum. Where do they come
# from?**
#
# A *layer* has several units. Each multiplies every input by a weight, and adds these up with a
# *bias*. Two layers in a row would be no more than one, so between them goes a bend, such as
# $\text{relu}(z) = \max(z, 0)$, whose slope is 1 above 0 and 0 below. The units in the middle are
# *hidden*.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 5. A matrix product, and a hidden layer")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import numpy as np

import tinygrad_losses as tl

X = np.array([[1.0, 2.0], [-1.0, 1.0]])  # a row for each sample
target = np.array([[1.0, 0.0], [0.0, 1.0]])
W1 = tl.Tensor([[1, -1, 2], [1, 1, -2]], requires_grad=True)  # a column for each unit
b1 = tl.Tensor([1, 0, 3], requires_grad=True)
W2 = tl.Tensor([[1, 0], [-1, 2], [1, 1]], requires_grad=True)
b2 = tl.Tensor([0, -1], requires_grad=True)

Z = X @ W1 + b1
H = tl.relu(Z)
Y = H @ W2 + b2
loss = tl.mse_loss(Y, target)

picture = tl.draw(loss, style="neurons", direction="right")
picture

# %% [markdown]
# ## One element at a time
#
# There is nothing new to learn: write out one element of $Y = HW + b$, for sample $i$ and unit $j$.
#
# $$Y_{ij} = \sum_k H_{ik} W_{kj} + b_j$$
#
# Let $G$ be the gradient of $Y$. For each input, ask where it is used, and add the routes.
#
# - $W_{kj}$ is used once for each sample $i$, with local derivative $H_{ik}$. Its gradient is
#   $\sum_i H_{ik} G_{ij}$. That sum runs down a column of $H$, where a matrix product runs along a
#   row, so it is $H^T G$.
# - $H_{ik}$ is used once for each unit $j$, with local derivative $W_{kj}$. Its gradient is
#   $\sum_j G_{ij} W_{kj}$. That runs along a row of $W$, where a product runs down a column, so it
#   is $G W^T$.
# - $b_j$ is used once for each sample, with local derivative 1: NumPy *broadcasts* it, which is to
#   say copies it into every row. Its gradient is $\sum_i G_{ij}$.
#
# Write that in NumPy, and have it marked.

# %%
G = 2 * (Y.data - target) / target.size  # from lesson 4
by_hand = {"Y": G, "W2": H.data.T @ G, "H": G @ W2.data.T, "b2": G.sum(axis=0)}
print("All right:", tl.mark(loss, by_hand, figures=8).correct)

# %% [markdown]
# A gradient has the shape of its tensor, which catches most slips. Here is one:

# %%
print("With b2's gradient as G:", tl.mark(loss, by_hand | {"b2": G}).slip)

# %% [markdown]
# ## Exercises
#
# **1.** Go on through the hidden layer: the gradients of `Z`, `W1` and `b1`, in NumPy, from
# `by_hand["H"]`.

# %%
answers = {}  # such as {"Z": ..., "W1": ..., "b1": ...}
if answers:
    marks = tl.mark(loss, answers, figures=8)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **2.** On paper. These matrices are square, so the shapes cannot tell you what to transpose.

# %%
A = tl.Tensor([[1, 2], [0, -1]], requires_grad=True)
B = tl.Tensor([[2, 1], [1, 0]], requires_grad=True)
C = A @ B
L = tl.sum(C**2)
sheet = tl.worksheet(L, detail="named", title="A product of square matrices")
sheet

# %% [markdown]
# **3.** In code, for any shapes. Write the backward pass of a layer $XW + b$, given the gradient
# $G$ of its output.


# %%
def layer_backward(X, W, G):
    """The gradients, as in {"X": ..., "W": ..., "b": ...}."""
    return None  # your code


rng = np.random.default_rng(0)
X = tl.Tensor(rng.normal(size=(4, 3)), requires_grad=True)
W = tl.Tensor(rng.normal(size=(3, 2)), requires_grad=True)
b = tl.Tensor(rng.normal(size=2), requires_grad=True)
G = rng.normal(size=(4, 2))
if (mine := layer_backward(X.data, W.data, G)) is not None:
    print(tl.mark(tl.sum((X @ W + b) * G), mine, figures=8).text(reveal=False))

# %% [markdown]
# `tl.nn.MLP([2, 3, 2])` builds such a network for you, with random weights and the smooth bend
# tanh. Run `tinygrad-losses play`, and
# [watch each layer's gradient as one trains](http://127.0.0.1:8642/#scene=race&data=moons&start=ordinary).

# %% tags=["script"]
picture.save(out / "05_hidden_layer.png")
sheet.save(out / "05_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
