"""Lesson 3. Surprise, entropy, cross-entropy and KL divergence."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tinygrad_losses as tl
from tinygrad_losses.info import cross_entropy, entropy, kl_divergence, self_information

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)

print("Self-information, -log p: the rarer an event, the more it tells.")
for chance in (1 / 2, 1 / 8, 1 / 1024):
    print(f"  p = {chance:.4g}: {self_information(chance, base=2):.1f} bits")

print("Entropy is the surprise to expect. A student who passes with probability")
for chance in (0.5, 0.9):
    bits, digits = (entropy([chance, 1 - chance], base=base) for base in (2, 10))
    print(f"  {chance} has entropy {bits:.3f} bits ({digits:.3f} in base 10)")

print("Numbering three classes puts one of them in the middle. One-hot rows do not.")
for name, codes in [("numbers", np.array([[1], [2], [3]])), ("one-hot", tl.one_hot([0, 1, 2], 3))]:
    distances = [np.linalg.norm(codes[i] - codes[j]) for i, j in [(0, 1), (0, 2), (1, 2)]]
    print(f"  {name}: distances", ", ".join(f"{distance:.4g}" for distance in distances))

p, q, r = [0.9, 0.1], [0.5, 0.5], [0.1, 0.9]
ce, h, kl = cross_entropy(p, q, base=2), entropy(p, base=2), kl_divergence(p, q, base=2)
print(f"Coding p = {p} as if it were q = {q} costs its entropy, and KL on top:")
print(f"  CE = {ce:.3f} bits, H + KL = {h:.3f} + {kl:.3f}")

print(f"Notice that KL is no distance. With r = {r}:")
print(f"  it is not symmetric: KL(p, q) = {kl:.3f}, KL(q, p) = {kl_divergence(q, p, base=2):.3f}")
direct, detour = kl_divergence(p, r, base=2), kl + kl_divergence(q, r, base=2)
print(f"  a detour can be shorter: KL(p, r) = {direct:.3f}, KL(p, q) + KL(q, r) = {detour:.3f}")

chances = np.linspace(0.005, 0.995, 199)
coins = np.column_stack([chances, 1 - chances])
figure = Figure((12, 3.8), dpi=130, layout="constrained")
left, middle, right = figure.subplots(1, 3)
left.plot(chances, self_information(chances, base=2), color="black")
left.set(title="Self-information", xlabel="probability of the event", ylabel="bits")
middle.plot(chances, entropy(coins, base=2), color="black")
middle.set(title="Entropy of a coin", xlabel="probability of heads")
right.plot(chances, cross_entropy(p, coins, base=2), color="#0072b2", label="CE")
right.plot(chances, kl_divergence(p, coins, base=2), color="#cc79a7", label="KL")
right.axhline(h, color="grey", linestyle=":", label="H(p), the gap between them")
right.set(title=f"CE = H + KL, for p = {p}", xlabel="q's probability of heads", ylim=(0, 4))
right.legend()
figure.savefig(out / "3_information.png")
