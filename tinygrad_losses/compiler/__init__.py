"""A training step, traced once and then run as plain NumPy source."""
