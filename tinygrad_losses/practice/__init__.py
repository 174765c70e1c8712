"""Practice: worksheets from any graph, and marking that names the slip."""
