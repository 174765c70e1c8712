"""Reverse-mode autodiff on NumPy. Read `op`, `backprop` and `tensor`, in that order."""
