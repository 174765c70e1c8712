"""How long `tinygrad-losses mark` takes for 200 `mlp` sheets that all have wrong answers."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tinygrad_losses as tl

rng = np.random.default_rng(0)
with tempfile.TemporaryDirectory() as folder:
    table, sheets = Path(folder, "answers.csv"), tl.quiz("mlp", seed=0, count=200)
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["student", "sheet", *range(1, 11)])
        for number, sheet in enumerate(sheets, start=1):
            # From some question on, the answers have the other sign, are doubled, or are noise.
            first, spoil = rng.integers(10), [-1, 2, rng.uniform(1.2, 3)][number % 3]
            answers = [
                q.answer * (spoil if i >= first else 1) for i, q in enumerate(sheet.questions)
            ]
            cells = [" ".join(f"{x:.3g}" for x in np.ravel(answer)) for answer in answers]
            writer.writerow([f"Simulated student {number}", number, *cells])
    command = ["mark", "--topic", "mlp", "--seed", "0", table, "--out", Path(folder, "marked")]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "tinygrad_losses", *command], check=True, capture_output=True
    )
    print(done.stdout.decode().splitlines()[0])
    print(f"{time.perf_counter() - start:.1f} s, with start-up, feedback and report")
