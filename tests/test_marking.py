"""The marker, against backward passes written by hand in NumPy, and on random graphs."""

import numpy as np
import pytest

import tinygrad_losses as tl

RNG = np.random.default_rng(0)
X, TARGET = RNG.normal(size=(3, 3)), np.eye(3)[[0, 2, 2]]
START = {"W1": (3, 3), "b1": (3,), "W2": (3, 3), "b2": (3,)}
START = {name: RNG.normal(size=shape) for name, shape in START.items()}


def network():
    W1, b1, W2, b2 = (tl.Tensor(x, requires_grad=True, name=name) for name, x in START.items())
    h = tl.tanh((X @ W1 + b1).named("z")).named("h")
    q = tl.softmax((h @ W2 + b2).named("logits")).named("q")
    return tl.mse_loss(q, TARGET) + 0.1 * (W2**2).sum()


def three_figures(x):
    return np.vectorize(lambda v: float(f"{v:.3g}"))(x)


def by_hand(slip=None, r=np.asarray):
    """The gradients and the values, with one slip, and with `r` applied at every step."""
    W1, b1, W2, b2 = START.values()
    z = r(r(X @ W1) + b1)
    h = r(np.tanh(z)) + 0.3 * (slip == "value")
    logits = r(r(h @ W2) + b2)
    q = r(r(np.exp(logits)) / r(np.exp(logits).sum(1, keepdims=True)))
    error = TARGET - q if slip == "sign" else q - TARGET
    d_q = r({"no 2": 1 / 9, "no 1/n": 2}.get(slip, 2 / 9) * error)
    d_logits = r(q * r(d_q - r((d_q * q).sum(1, keepdims=True))))
    if slip == "diagonal softmax":
        d_logits = r(d_q * q * (1 - q))
    d_h = r(d_logits @ (W2 if slip == "transpose" else W2.T))
    d_z = r(r(1 - h**2) * (1 if slip == "forgot upstream" else d_h))
    gradients = {
        "q": d_q, "logits": d_logits, "h": d_h, "z": d_z, "W1": r(X.T @ d_z), "b1": r(d_z.sum(0)),
        "W2": r(r(h.T @ d_logits) + r(0.2 * W2) * (slip != "lost route")),
        "b2": d_logits if slip == "unsummed broadcast" else r(d_logits.sum(0)),
    }  # fmt: skip
    return gradients, {"z": z, "h": h, "logits": logits, "q": q}


@pytest.mark.parametrize("rounding", [np.asarray, three_figures])
def test_right_answers_are_right_and_nothing_is_changed(rounding):
    loss = network()
    marks = tl.mark(loss, *by_hand(r=rounding))
    assert (marks.correct, marks.score, marks.first_wrong, marks.slip) == (True, 1, None, None)
    assert "12 of 12 marks: all right" in str(marks) and loss.grad is None


@pytest.mark.parametrize("rounding", [np.asarray, three_figures])
@pytest.mark.parametrize(
    ("slip", "first"),
    [("sign", "q"), ("no 2", "q"), ("no 1/n", "q"), ("diagonal softmax", "logits"),
     ("transpose", "h"), ("forgot upstream", "z"), ("lost route", "W2"),
     ("unsummed broadcast", "b2")],
)  # fmt: skip
def test_a_slip_is_named_and_costs_one_mark(slip, first, rounding):
    gradients, name = by_hand(slip, rounding)[0], "scale" if slip.startswith("no ") else slip
    marks = tl.mark(network(), gradients)
    assert (marks.correct, marks.first_wrong, marks.slip, marks.score) == (
        False,
        first,
        name,
        7 / 8,
    )
    assert f"The working: the gradient of {first}" in str(marks)
    weights_only = tl.mark(network(), {name: gradients[name] for name in START})
    assert (weights_only.slip, weights_only.score) == (name, 3 / 4)


def test_what_follows_from_a_wrong_value_earns_its_mark():
    marks = tl.mark(network(), *by_hand("value"))
    assert (marks.first_wrong, marks.slip, marks.score) == ("h", None, 11 / 12)
    w = tl.Tensor(1.0, requires_grad=True)
    y = tl.sigmoid(w)
    assert tl.mark(3 * y, {w: 3 * 0.6 * 0.4}, {y: 0.6}).score == 1 / 2


def test_it_says_so_when_no_slip_fits_or_several_do():
    x = tl.Tensor(3.0, requires_grad=True)
    for answer, sentence in [(3, "Several slips"), (4.7, "None of the usual slips")]:
        marks = tl.mark(x * x, {x: answer})
        assert marks.slip is None and sentence in str(marks) and sentence in marks._repr_html_()


def test_a_wrong_shape_is_a_wrong_answer_with_its_reason():
    w = tl.Tensor(np.ones((3, 2)), requires_grad=True)
    marks = tl.mark((X @ w).square().sum(), {w: (2 * X.T @ X @ w.data).T})
    assert marks.slip == "transpose" and "shape (2, 3), but it needs the tensor's" in str(marks)


def test_bad_calls_are_named():
    a, b = (tl.Tensor(1.0, requires_grad=True, name="w") for _ in range(2))
    for answers, message in [
        ({"w": 1}, "could be w_1 or w_2"),
        ({"v": 1}, "'v' is not in this graph; the names are w_1, w_2, loss"),
        ({a: 1, "a": 1}, "twice"),
        ({a: "one"}, "no number"),
        ({}, "nothing to mark"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            tl.mark(a * b, answers)


# Each operation with its slopes by hand, for a student who rounds everything.
BY_HAND = [
    (lambda a, b: a * b, lambda y, a, b: (b, a)),
    (lambda a, b: a - b, lambda y, a, b: (1, -1)),
    (lambda a, b: a + b, lambda y, a, b: (1, 1)),
    (lambda a, b: tl.tanh(a), lambda y, a, b: (1 - y**2, 0)),
    (lambda a, b: tl.sigmoid(a), lambda y, a, b: (y * (1 - y), 0)),
    (lambda a, b: a**2, lambda y, a, b: (2 * a, 0)),
]


@pytest.mark.parametrize("seed", range(60))
def test_on_random_graphs_rounded_work_passes_and_noise_gets_no_name(seed):
    rng, r = np.random.default_rng(seed), three_figures
    values = list(r(rng.uniform(-2, 2, (2, *[(), (3,)][seed % 2]))))
    tensors, steps = [tl.Tensor(value, requires_grad=True) for value in values], []
    for y in range(2, 8):
        (f, slopes), a, b = BY_HAND[rng.integers(6)], y - 1, rng.integers(y - 1)
        tensors.append(f(tensors[a], tensors[b]))
        values.append(r(f(values[a], values[b])))
        steps.append((y, a, b, slopes))
    gradients = [0 * values[0]] * 7 + [1 + 0 * values[0]]
    for y, a, b, slopes in reversed(steps):
        for x, slope in zip((a, b), slopes(values[y], values[a], values[b]), strict=True):
            gradients[x] = r(gradients[x] + r(gradients[y] * r(slope)))
    loss = tensors[-1].sum()
    answers = dict(zip(tensors[1:], gradients[1:], strict=True))
    assert tl.mark(loss, answers, dict(zip(tensors[1:], values[1:], strict=True))).correct
    noise = (1 + abs(gradients[1])) * rng.uniform(1.5, 9, values[0].shape)
    marks = tl.mark(loss, {tensors[1]: gradients[1] + noise})
    assert (marks.correct, marks.slip) == (False, None)
