"""+, -, * and /, each with its rules.

A rule is handed `g`, the gradient of the output, then the output `y` and the inputs. It returns
the gradient of one input: by the chain rule, g times the local derivative that is named beside it.
`written`, `numpy`, `role` and `domain` make up its `About`, for the views and the compiler.
"""

import numpy as np

from ..op import Rule, define_op

negate = define_op("negate", np.negative, Rule("-1", lambda g, y, x: -g), written="-x", numpy="-x")

add = define_op(
    "add", np.add,
    Rule("1", lambda g, y, a, b: g),
    Rule("1", lambda g, y, a, b: g),
    broadcasts=True, written="a + b", numpy="a + b", role="sums",
)  # fmt: skip

subtract = define_op(
    "subtract", np.subtract,
    Rule("1", lambda g, y, a, b: g),
    Rule("-1", lambda g, y, a, b: -g),
    broadcasts=True, written="a - b", numpy="a - b", role="sums",
)  # fmt: skip

multiply = define_op(
    "multiply", np.multiply,
    Rule("b", lambda g, y, a, b: g * b),
    Rule("a", lambda g, y, a, b: g * a),
    broadcasts=True, written="a * b", numpy="a * b", role="scales",
)  # fmt: skip

divide = define_op(
    "divide", np.divide,
    Rule("1 / b", lambda g, y, a, b: g / b),
    Rule("-y / b", lambda g, y, a, b: -g * y / b),  # -a / b², since y is a / b
    broadcasts=True, written="a / b", numpy="a / b", role="scales",
    domain="The divisor is 0, or too near it. Add a small constant to it.",
)  # fmt: skip
