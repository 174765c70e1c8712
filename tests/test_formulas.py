"""Every built-in formula, evaluated by Python as it is printed, against what the engine does."""

import numpy as np
import pytest
from samples import SAMPLES, assert_close, leaves
from scipy import special

from tinygrad_losses.formulas.evaluation import evaluate, simplified
from tinygrad_losses.formulas.printer import as_code, as_text
from tinygrad_losses.formulas.tree import literal, operator, parse, symbol
from tinygrad_losses.views.trace import Trace

ROUNDED = {"rtol": 2e-3, "atol": 1e-12}  # numbers are printed to four figures


def scatter(g, key, shape):
    total = np.zeros(shape)
    np.add.at(total, key, g)
    return total


def overwritten(x, new, key):
    y = np.array(x, float)
    y[key] = new
    return y


WORDS = vars(np) | {
    "np": np,
    "sigmoid": special.expit,
    "softplus": lambda x: -special.log_expit(-x),
    "relu": lambda x: x * (x > 0),
    "softmax": lambda x: special.softmax(x, -1),
    "log_softmax": lambda x: special.log_softmax(x, -1),
    "logsumexp": lambda x: special.logsumexp(x, -1),
    "row_sum": lambda x: x.sum(-1, keepdims=True),
    "pick": lambda x, label: np.take_along_axis(x, label[..., None], -1)[..., 0],
    "place": lambda x, label, classes: np.eye(classes)[label] * np.asarray(x)[..., None],
    "scatter": lambda x, *key, shape: scatter(x, key[0] if type(key[0]) is tuple else key, shape),
    "prod": lambda x: x.prod(-1),
    "reshape": lambda x, shape: np.reshape(x, shape),  # NumPy 2.0 calls it newshape
    "overwrite": lambda x, new, *key: overwritten(x, new, key[0] if type(key[0]) is tuple else key),
    "clone": np.array,
    "cast": np.asarray,
    "detach": np.asarray,
    "stack": lambda *parts, axis: np.stack(parts, axis),
    "concatenate": lambda *parts, axis: np.concatenate(parts, axis),
}


def traces(sample):
    """The second order has the operations that only rules use."""
    for f in (sample.scalar, sample.slope):
        trace = Trace(f(*leaves(sample.inputs())))
        values = {trace.names[node]: value for node, value in trace.values.items()}
        values |= {name: node.origin.seen[i] for (node, i), name in trace.constants.items()}
        yield trace, WORDS | values


@pytest.mark.parametrize("name", SAMPLES)
def test_each_equation_gives_its_tensor(name):
    for trace, words in traces(SAMPLES[name]):
        for node in trace.operations:
            _, expression = trace.equation(node).split(" = ")
            with np.errstate(all="ignore"):
                assert_close(np.asarray(eval(expression, words), float), node.value, **ROUNDED)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_local_derivative_gives_what_its_rule_does(name):
    for trace, words in traces(SAMPLES[name]):
        for step in trace.steps:
            with np.errstate(all="ignore"):
                expected = through(trace.formula(step), step, trace, words)
            assert_close(step.stretched, np.broadcast_to(expected, step.stretched.shape), **ROUNDED)


def through(formula, step, trace, words):
    """What the printed formula makes of the incoming gradient."""
    origin, g = step.output.origin, step.upstream
    x, y = origin.seen[step.position], origin.result
    x_name, y_name = trace.names[step.input], trace.names[step.output]
    identity = np.eye(x.shape[-1] if x.ndim else 1)
    words = words | {"g": g, "I": identity, "one_hot": identity.__getitem__}
    if "g" in compile(formula, "", "eval").co_names:
        return eval(formula, words)
    if origin.op.about.gives in ("distribution", "log distribution"):  # a Jacobian for each row
        rows = list(np.ndindex(x.shape[:-1]))
        jacobians = [eval(formula, words | {x_name: x[row], y_name: y[row]}) for row in rows]
        return np.reshape([g[row] @ j for row, j in zip(rows, jacobians, strict=True)], x.shape)
    if y.ndim < x.ndim:  # g and y line up with the x that they were reduced from
        kept = x.sum(origin.options.get("axis", -1), keepdims=True).shape
        g, words[y_name] = g.reshape(kept), y.reshape(kept)
    return g * eval(formula, words)


def random_formula(rng, depth):
    if not depth:
        return [symbol("x"), symbol("y"), literal(2), literal(-1), literal(1)][rng.integers(5)]
    parts = [random_formula(rng, rng.integers(depth)) for _ in range(1 + (rng.random() < 0.85))]
    return operator(str(rng.choice(["+", "-", "*", "/", "**"])) if parts[1:] else "-", *parts)


def test_printing_and_simplifying_keep_a_formulas_value():
    rng, values, compared = np.random.default_rng(0), {"x": 1.7, "y": 0.6}, 0
    for _ in range(500):
        formula = random_formula(rng, 4)
        try:
            expected = evaluate(formula, values)
        except ArithmeticError:
            continue
        for text in (as_code(formula), as_text(formula), as_code(simplified(formula))):
            assert eval(text, dict(values)) == pytest.approx(expected), text
            assert evaluate(parse(text), values) == pytest.approx(expected), text
        compared += 1
    assert compared > 400
