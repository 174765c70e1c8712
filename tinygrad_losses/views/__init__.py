"""Ways to look at a graph. All of them read one `Trace`, and none knows a derivative."""
