"""Reverse-mode autodiff on NumPy. docs/engine.md says which files to read, and in what order."""
