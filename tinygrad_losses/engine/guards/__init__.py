"""Checks for misuse, kept apart so that the core can be read without them.

What cannot be right is an error. What is probably a slip is a `SlipWarning`. No guard changes a
number.
"""

from .habits import check_flag, check_transpose, takes_axis
from .leaks import note_escape, watch
from .loops import check_grad, check_pass, note_read
from .rules import check_broadcast, isolated, returned
from .start import check_start

__all__ = [
    "check_broadcast", "check_flag", "check_grad", "check_pass", "check_start", "check_transpose",
    "isolated", "note_escape", "note_read", "returned", "takes_axis", "watch",
]  # fmt: skip
