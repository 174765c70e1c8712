"""`python -m tinygrad_losses` is the `tinygrad-losses` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
