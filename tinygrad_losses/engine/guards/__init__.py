"""Checks for misuse, kept apart so that the core can be read without them."""

from .rules import check_broadcast, isolated, returned
from .start import check_start

__all__ = ["check_broadcast", "check_start", "isolated", "returned"]
