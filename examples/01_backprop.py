# %% [markdown]
# # Lesson 1. Backprop
#
# **If I turn this knob a little, how far does the loss move?**
#
# A model predicts $2w + b$, and should predict 1. Its *loss* is one number that says how badly it
# does: here the squared error, plus a penalty on a large $w$. A `Tensor` holds a number and
# remembers how it was made. `requires_grad=True` marks the knobs.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 1. Backprop")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import tinygrad_losses as tl

w = tl.Tensor(3.0, requires_grad=True)
b = tl.Tensor(-1.0, requires_grad=True)
error = 2 * w + b - 1
misfit = error**2
penalty = w**2
loss = misfit + penalty

picture = tl.draw(loss, detail="named", direction="right")
picture

# %% [markdown]
# Values flow to the right. The *gradient* of a tensor, `grad` in its box, is the derivative of the
# loss by that tensor. So it makes a prediction that we can test: nudge $w$, and the loss should
# move by the gradient times the nudge.

# %%
loss.backward()  # fills in every .grad

nudge = 1e-6
nudged = (2 * (w + nudge) + b - 1) ** 2 + (w + nudge) ** 2
print(f"The gradient of w is {w.grad:g}.")
print(f"Nudging w moves the loss {(nudged - loss) / nudge:.4f} times as far.")

# %% [markdown]
# ## The chain rule
#
# Nudging would take one more evaluation for every knob. *Backprop* gets all the gradients in one
# pass from right to left. If $y$ is made from $x$, a nudge to $x$ moves $y$ by $dy/dx$ times as
# much, and that moves the loss $L$ by $dL/dy$ times as much again:
#
# $$\frac{dL}{dx} = \frac{dL}{dy} \cdot \frac{dy}{dx}$$
#
# Call $dy/dx$ the *local derivative*: it needs no knowledge of the rest of the graph. Start from
# $dL/dL = 1$. The gradient of `error` is $1 \cdot 2 \cdot 4 = 8$, and so $8 \cdot 2 = 16$ flows on
# to $w$.
#
# ## Why the routes add
#
# But $w$ is used twice. Give each use a knob of its own, and each has one route to the loss.

# %%
w_in_error = tl.Tensor(3.0, requires_grad=True)
w_in_penalty = tl.Tensor(3.0, requires_grad=True)
((2 * w_in_error + b - 1) ** 2 + w_in_penalty**2).backward()
print(f"The two routes: {w_in_penalty.grad:g} + {w_in_error.grad:g} = {w.grad:g}.")

# %% [markdown]
# Nudging $w$ by $\epsilon$ is nudging one copy and then the other. The first moves the loss by
# $6\epsilon$. The second moves it by $16\epsilon$, since so small a first nudge has hardly changed
# its slope. The moves add, so the gradients add. `tl.explain` writes out every step.

# %%
explanation = tl.explain(loss, detail="named")
explanation

# %% [markdown]
# ## Exercises
#
# **1.** Fill in this worksheet. A notebook, or the saved page, marks it as you go.

# %%
x = tl.Tensor(2.0, requires_grad=True)
u = 3 * x
v = u + 1
L = u * v
sheet = tl.worksheet(L, title="A tensor that is used twice")
sheet

# %% [markdown]
# **2.** Work out the gradients of `p` and `q` on paper, and put them in `answers`. If you slip,
# `tl.mark` says where and how.

# %%
p = tl.Tensor(2.0, requires_grad=True)
q = tl.Tensor(-3.0, requires_grad=True)
L = (p - q) ** 2 + p * q

answers = {}  # such as {"p": 1.5, "q": -2}
if answers:
    marks = tl.mark(L, answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. Write the backward pass of $L = (ab + a)^2$ yourself, in plain Python: first
# the values in between, and then their gradients, from the last to the first.


# %%
def gradients(a, b):
    """The gradients of two plain numbers, as in {"a": 1.5, "b": -2}."""
    return None  # your code


a, b = tl.Tensor(1.37, requires_grad=True), tl.Tensor(-2.61, requires_grad=True)
if (mine := gradients(1.37, -2.61)) is not None:
    print(tl.mark((a * b + a) ** 2, mine, figures=8).text(reveal=False))

# %% [markdown]
# Run `tinygrad-losses play`, and
# [drag this lesson's knobs](http://127.0.0.1:8642/#scene=own&expression=%282%2Aw%2Bb-1%29%5E2%2Bw%5E2&v.w=3&v.b=-1).

# %% tags=["script"]
picture.save(out / "01_backprop.png")
explanation.save(out / "01_backprop.html")
sheet.save(out / "01_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
