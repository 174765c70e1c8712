"""Reverse-mode autodiff on NumPy. Read op.py, backprop.py and tensor.py, in that order."""

import numpy as np

# A training step frees a whole graph and then builds another. Linux's allocator would hand that
# memory back to the system each time, which can double a step's cost. It stops once it has seen
# one large block freed (see "dynamic mmap threshold" in mallopt(3)). This block is never touched.
np.empty(16_000_000, np.uint8)
