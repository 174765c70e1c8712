"""Reverse-mode autodiff on NumPy. Read graph.py, op.py, backprop.py and tensor.py, in order."""
