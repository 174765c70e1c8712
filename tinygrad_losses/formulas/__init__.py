"""A formula as a tree: parsed once, and then printed or evaluated."""
