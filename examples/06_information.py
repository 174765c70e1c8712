# %% [markdown]
# # Lesson 6. Surprise, entropy and cross-entropy
#
# **A model says "70% rain". What should it pay when it rains, and when it does not?**
#
# Let it pay its *surprise* at what happened. A certain event should cost nothing, and a rarer one
# more. Two independent events, whose probabilities multiply, should cost the sum of their costs.
# The logarithm does all that, so the surprise, or *self-information*, of an event of probability
# $q$ is $-\log q$. In base 2 it is counted in *bits*; the losses use base $e$.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 6. Surprise, entropy and cross-entropy")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_losses as tl
from tinygrad_losses.info import cross_entropy, entropy, kl_divergence, self_information

p = [0.9, 0.1]  # how often it really rains, and how often not
chances = np.linspace(0.005, 0.995, 199)
forecasts = np.column_stack([chances, 1 - chances])

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
left.plot(chances, self_information(chances, base=2), color="black")
left.set(title="Surprise", xlabel="probability of the event", ylabel="bits")
middle.plot(chances, entropy(forecasts, base=2), color="black")
middle.set(title="Entropy", xlabel="true probability of rain")
right.plot(chances, cross_entropy(p, forecasts, base=2), color="#0072b2", label="cross-entropy")
right.plot(chances, kl_divergence(p, forecasts, base=2), color="#cc79a7", label="KL divergence")
right.axhline(entropy(p, base=2), color="grey", linestyle=":", label="entropy: the gap")
right.set(title="If it rains on 90% of days", xlabel="forecast probability of rain", ylim=(0, 4))
right.legend()

for chance in (1 / 2, 1 / 8, 1 / 1024):
    print(f"Surprise at {chance:.4g}: {self_information(chance, base=2):.1f} bits")

# %% [markdown]
# ## Three averages
#
# Outcomes happen with probabilities $p$, and the model believes $q$. Its average surprise is the
# *cross-entropy*:
#
# $$\text{CE}(p, q) = -\sum_i p_i \log q_i$$
#
# Even a model that knows $p$ is surprised. That part, which nobody can avoid, is the *entropy*
# $H(p) = \text{CE}(p, p)$. What is left is the price of being wrong, the *KL divergence*:
#
# $$\text{KL}(p, q) = \text{CE}(p, q) - H(p) = \sum_i p_i \log \frac{p_i}{q_i}$$
#
# Since $\log t \le t - 1$, we have $-\text{KL} \le \sum_i p_i (q_i / p_i - 1) = 0$, with equality
# only at $q = p$. So the honest forecast pays least. And since $H(p)$ does not depend on $q$, CE
# and KL have the same gradient.

# %%
for chance in (0.5, 0.9):
    bits, digits = (entropy([chance, 1 - chance], base=base) for base in (2, 10))
    print(f"Entropy at {chance}: {bits:.3f} bits ({digits:.3f} in base 10)")

q, r = [0.5, 0.5], [0.1, 0.9]
ce, h, kl = cross_entropy(p, q, base=2), entropy(p, base=2), kl_divergence(p, q, base=2)
print(f"CE = {ce:.3f} bits, H + KL = {h:.3f} + {kl:.3f}")

# %% [markdown]
# KL is no distance. It is not symmetric, and a detour can be shorter than the direct way.

# %%
print(f"KL(p, q) = {kl:.3f}, KL(q, p) = {kl_divergence(q, p, base=2):.3f}")
direct, detour = kl_divergence(p, r, base=2), kl + kl_divergence(q, r, base=2)
print(f"KL(p, r) = {direct:.3f}, KL(p, q) + KL(q, r) = {detour:.3f}")

# %% [markdown]
# ## A label is a distribution
#
# A sample whose class is known has a $p$ of 1 for that class and 0 elsewhere: a *one-hot* row. Its
# entropy is 0, and its cross-entropy is just $-\log q_\text{true}$. Numbering the classes instead
# would put one of them in the middle.

# %%
for name, codes in [("Numbers", np.array([[1], [2], [3]])), ("One-hot", tl.one_hot([0, 1, 2], 3))]:
    distances = [np.linalg.norm(codes[i] - codes[j]) for i, j in [(0, 1), (0, 2), (1, 2)]]
    print(f"{name}: distances", ", ".join(f"{distance:.4g}" for distance in distances))

# %% [markdown]
# ## Exercises
#
# **1.** Cross-entropy by hand, in base $e$. The slope of $\log q$ is $1/q$.

# %%
p = np.array([0.75, 0.25])
q = tl.Tensor([0.5, 0.5], requires_grad=True)
surprise = -tl.log(q)
CE = tl.sum(p * surprise)
sheet = tl.worksheet(CE, detail="named", title="Cross-entropy by hand")
sheet

# %% [markdown]
# **2.** What is the gradient of `q` under KL? You should need no new calculation.

# %%
KL = tl.sum(p * tl.log(p / q))

answers = {}  # such as {"q": [1, -1]}
if answers:
    marks = tl.mark(KL, answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. Write KL in NumPy, in base $e$. An outcome that never happens adds nothing to it,
# although NumPy makes $0 \cdot \log 0$ into NaN.


# %%
def divergence(p, q):
    """KL(p, q), as one number."""
    return None  # your code


p = np.array([0.7, 0.3, 0.0])
q = tl.Tensor([0.2, 0.5, 0.3], requires_grad=True)
KL = tl.sum(tl.xlogy(p, p) - tl.xlogy(p, q))
if (mine := divergence(p, q.data)) is not None:
    print(tl.mark(KL, {}, {"KL": mine}, figures=8).text(reveal=False))

# %% [markdown]
# Run `tinygrad-losses play`, and
# [find the forecast that pays least](http://127.0.0.1:8642/#scene=own&expression=-0.9%2Alog%28q%29-0.1%2Alog%281-q%29&v.q=0.5).

# %% tags=["script"]
figure.savefig(out / "06_information.png", dpi=130)
sheet.save(out / "06_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
