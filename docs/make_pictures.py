"""Regenerate every picture in docs/pictures."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = [
    ["-m", "tinygrad_losses", "explain", "--logits", "5", "0", "-5", "--target", "2"],
    [ROOT / "examples" / "iris_ce_vs_mse.py"],
]

with tempfile.TemporaryDirectory() as out:
    for command in COMMANDS:
        subprocess.run([sys.executable, *command, "--out", out], check=True)
    for name in ("graph.png", "iris_accuracy.png", "iris_gradients.png"):
        shutil.copy(Path(out, name), ROOT / "docs" / "pictures")
