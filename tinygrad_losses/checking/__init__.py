"""Checking an operation's rules: against finite differences, and against their own formulas."""
