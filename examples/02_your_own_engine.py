# %% [markdown]
# # Lesson 2. Your own engine
#
# **What does `backward()` have to do, and what happens if it does it slightly wrong?**
#
# A program that does backprop for any formula is an autodiff *engine*. Here is a first attempt at
# one. Each result remembers its inputs, and its local derivative by each of them.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 2. Your own engine")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import tinygrad_losses as tl


class Value:
    def __init__(self, data, routes=()):
        self.data, self.grad = data, 0.0
        self.routes = routes  # pairs of an input and the local derivative by it

    def __add__(self, other):
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])

    def backward(self):
        self.grad = 1.0
        for y in turns(self):
            for x, slope in y.routes:
                x.grad += y.grad * slope  # the chain rule, and the routes add


def turns(output):
    """Each value once: the output, then its inputs, then theirs."""
    queue = [output]
    for y in queue:
        for x, _ in y.routes:
            if x not in queue:
                queue.append(x)
    return queue


a, b = Value(3.0), Value(5.0)
(a * a * b + a).backward()
print(f"The gradient of a is {a.grad:g}, and by hand 2ab + 1 is {2 * 3 * 5 + 1}.")

# %% [markdown]
# That is right, so is the engine right? One example cannot say. Take a graph in which `u` reaches
# the output by a short route and a long one.

# %%
a = tl.Tensor(3.0, requires_grad=True)
u = 5 * a
v = 7 * u
L = u + v
picture = tl.draw(L, detail="named", direction="right")
picture

# %% [markdown]
# The gradient of `u` is the sum of what its users send back:
#
# $$\frac{dL}{du} = 1 + \frac{dL}{dv} \cdot \frac{dv}{du} = 1 + 7$$
#
# Our queue gives `u` its turn straight after `L`, when only the 1 has arrived. `tl.check_engine`
# tries an engine on graphs like this one. It names a bug by making our own engine commit it, and
# getting the same wrong numbers.

# %%
report = tl.check_engine(Value)
print(report)

# %% [markdown]
# ## The order
#
# A value may take its turn only after all its users have had theirs. Such an order is called
# *topological*. Every graph has one, since a value cannot be used before it is made.
#
# ## Exercises
#
# **1.** Work this one by hand, and note the order in which you have to fill it in.

# %%
x = tl.Tensor(2.0, requires_grad=True)
u = x * x
v = u + 1
w = 3 * v
L = u * w
sheet = tl.worksheet(L, detail="named", title="A short route and a long one")
sheet

# %% [markdown]
# **2.** In that graph, our queue would reach `u` too early. What would it give as the gradient of
# `x`? Put the right gradient in `answers`.

# %%
answers = {}  # such as {"x": 1.5}
if answers:
    marks = tl.mark(L, answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. Mend the engine, so that it passes stage 5.


# %%
def better_turns(output):
    """A list with each value once, and after every value that uses it."""
    return None  # your code


if better_turns(Value(1.0)) is not None:
    turns = better_turns
    print(tl.check_engine(Value))

# %% [markdown]
# Now write a whole engine, which trains a network on Iris. `tinygrad-losses assignment` gives you a
# file to start from and a handout. When it passes, read how ours does the same for arrays, in
# [the guide to the engine](../../docs/engine.md).

# %% tags=["script"]
picture.save(out / "02_your_own_engine.png")
sheet.save(out / "02_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
