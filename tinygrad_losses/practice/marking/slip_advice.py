"""Each kind of slip by its name, with what a student who made it needs to hear."""

LESSONS = {
    "sign": "A minus sign was lost or gained. Check each one in the formula and in the numbers. "
    "Going back, the slope of a - b by b is -1, and a gradient has no minus for descent.",
    "scale": "A constant factor is missing or extra. The slope of a square has a 2, a mean gives "
    "each of its n terms 1/n, and a sum gives each of them 1.",
    "lost route": "A tensor that is used more than once affects the loss by every route. Its "
    "gradient is the sum of them all: add each one, and overwrite none.",
    "transpose": "Going back through y = a @ b, a gets g @ b.T and b gets a.T @ g. A gradient has "
    "its tensor's shape, but with square matrices the shapes cannot warn you.",
    "unsummed broadcast": "Broadcasting uses one element in many places, as a bias is used for "
    "every sample. Each place sends a gradient back, so sum over the copies.",
    "diagonal softmax": "Each output of a softmax depends on every input, through the shared "
    "denominator. The Jacobian's diagonal is not enough: its other entries count too.",
    "forgot upstream": "That is the local derivative alone. The chain rule multiplies it by the "
    "gradient that arrives from the loss.",
    "skipped derivative": "The gradient passed through a function unchanged. Every function on the "
    "way multiplies it by a local derivative; a ReLU's is 1 above 0, and 0 below.",
    "extra derivative": "Each function's derivative is used once. With cross-entropy, prediction - "
    "target is the gradient of the logits already, and needs no further factor.",
    "wrong point": "A derivative was taken at the wrong number. Check whether its formula needs "
    "the input x or the output y: y = tanh(x) has the slope 1 - y**2, and y = exp(x) the slope y.",
    "swapped inputs": "In a product a * b, each factor's slope is the other one: a gets g * b, and "
    "b gets g * a.",
    "wrong axis": "Check which way each sum runs. With a row for each sample, a bias's gradient "
    "adds down each column, and a softmax works along each row.",
    "missing target": "The gradient depends on how far the prediction is from the target, so "
    "subtract the target: q - y, and not q.",
    "updated weight": "Every gradient belongs to the weights that the forward pass used. Finish "
    "the backward pass with the old weights, and only then move them all.",
    "uphill step": "A gradient points uphill, so a step of descent subtracts it.",
    "missing rate": "A step of descent is the gradient times the learning rate.",
    "missing bias": "A bias is added after the product, to every sample.",
    "missing term": "Every term of a loss counts, weight decay too: in its value, and in the "
    "gradient of each tensor that the term uses.",
    "wrong exponential": "A softmax raises e to each logit, and divides by the sum of those.",
    "sum for mean": "A mean is the sum divided by the number of its terms.",
    "log base": "Unless it shows another base, log is the natural logarithm: ln on a calculator.",
}
