# %% [markdown]
# # Lesson 12. Inside a PyTorch program
#
# **PyTorch's `loss.backward()` shows nothing. What does it do?**
#
# Here is an ordinary PyTorch program, which learns "one or the other, but not both". It began with
# `import torch` and `from torch import nn`. Only those two lines are changed.

# %% tags=["script"]
import argparse
from pathlib import Path

parser = argparse.ArgumentParser(description="Lesson 12. Inside a PyTorch program")
parser.add_argument("--out", type=Path, default="out", help="where the pictures go")
(out := parser.parse_args().out).mkdir(parents=True, exist_ok=True)

# %%
from tinygrad_losses import torch
from tinygrad_losses.torch import nn

torch.manual_seed(0)
inputs = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
labels = torch.tensor([0, 1, 1, 0])


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(2, 4)
        self.output = nn.Linear(4, 2)

    def forward(self, x):
        return self.output(torch.tanh(self.hidden(x)))


model, criterion = Net(), nn.CrossEntropyLoss()
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for _ in range(300):
    optimizer.zero_grad()
    loss = criterion(model(inputs), labels)
    loss.backward()
    optimizer.step()
print("Predictions:", model(inputs).argmax(dim=1))

# %% [markdown]
# Its tensors are now ours underneath, so everything from the other lessons works on them. Give the
# trained network one sample with the wrong label, and see which weights get the blame.

# %%
import tinygrad_losses as tl

x = inputs[1]
logits = model(x)
loss = criterion(logits, torch.tensor(0))
picture = tl.draw(loss, style="neurons", direction="right")
picture

# %% [markdown]
# ## What PyTorch's names hide
#
# `nn.CrossEntropyLoss` is lesson 7: it takes logits, and sends back $q - y$. `nn.Linear` is lesson
# 5, except that it keeps its weights with a row for each unit:
#
# $$Y = X W^T + b \qquad \frac{dL}{dW} = G^T X$$
#
# `loss.backward()` goes through these operations, from the last to the first:

# %%
print(*dict.fromkeys(step.op for step in tl.explain(loss).steps), sep=", ")
print(tl.gradcheck(lambda: criterion(model(inputs), labels)).status)

# %% [markdown]
# A common slip is to end the network with a softmax, so that the loss takes a second one. PyTorch
# says nothing. Here you get a warning.

# %%
import warnings

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    criterion(torch.softmax(model(inputs), dim=1), labels)
print(caught[0].message)

# %% [markdown]
# ## Exercises
#
# **1.** One linear layer, in PyTorch's spelling. Mind which way round `weight` lies.

# %%
weight = torch.tensor([[1.0, -1.0], [2.0, 0.0]], requires_grad=True)
X = torch.tensor([[1.0, 2.0]])
Y = X @ weight.T
L = (Y**2).sum()
sheet = tl.worksheet(L, detail="named", title="A layer, as PyTorch keeps it")
sheet

# %% [markdown]
# **2.** These two samples have the classes 0 and 1. What is the gradient of `scores`? The loss is a
# mean over the samples.

# %%
scores = torch.zeros(2, 2, requires_grad=True)

answers = {}  # such as {"scores": [[1, 0], [0, 1]]}
if answers:
    marks = tl.mark(criterion(scores, torch.tensor([0, 1])), answers)
    print(marks.text(reveal=False))  # once you have tried, print(marks) shows the working

# %% [markdown]
# **3.** In code. Write `nn.CrossEntropyLoss` yourself in PyTorch's spelling, from `exp`, `log`,
# `sum`, `mean` and indexing.


# %%
def my_cross_entropy(scores, classes):
    """A tensor with one number. `scores` has a row for each sample."""
    return None  # your code


scores = torch.tensor([[2.0, 0.0, -1.0], [0.5, 1.0, 3.0]], requires_grad=True)
classes = torch.tensor([1, 2])
if (mine := my_cross_entropy(scores, classes)) is not None:
    mine.backward()
    marks = tl.mark(criterion(scores, classes), {"scores": scores.grad}, figures=5)
    print(marks.text(reveal=False))

# %% [markdown]
# Now change the imports of a program of your own, and draw its loss.

# %% tags=["script"]
picture.save(out / "12_inside_pytorch.png")
sheet.save(out / "12_sheet.html")
print(f"\nThe pictures and the worksheet are in {out}")
