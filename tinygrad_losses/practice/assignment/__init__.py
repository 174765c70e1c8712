"""The assignment in which students write an engine, and the checker that finds its bugs."""
