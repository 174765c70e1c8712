"""A short run of every command on Windows. `.ci/wine` runs it in an empty folder."""

import re
import subprocess
import sys
from pathlib import Path

from tests.referees.student_engines import Engine

assert sys.platform == "win32"


def run(command, status=0):
    """Through cmd, as a user would paste it."""
    command = command.replace("tinygrad-losses", f"{sys.executable} -m tinygrad_losses", 1)
    done = subprocess.run(command, shell=True, capture_output=True, stdin=subprocess.PIPE)
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == status, f"{command}\n{said}"
    return said


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


run("tinygrad-losses explain --logits 5 0 -5 --target 2 --out explained")
run("tinygrad-losses compare --steps 5 --seeds 6 --out compared")
run("tinygrad-losses play --export site")
run("tinygrad-losses quiz --topic ce --out practice")

Path("my class.csv").write_text("name\nZoë\n王伟\n", encoding="utf-8")
setting = 'tinygrad-losses quiz --topic chain --roster "my class.csv" --out "my exam" --seed'
marking = re.search(r"To mark: (.*?)\r?\n", run(f"{setting} 7"))[1].replace("ANSWERS", "in.csv")
header, *keys = Path("my exam/tutors/key-table.csv").read_text("utf-8-sig").splitlines()
Path("in.csv").write_text(f"student,{header}\nZoë,{keys[0]}\n", encoding="utf-8")
assert "1 grade, of 100%" in run(marking)

Path("in.csv").write_text(f"student,{header}\nZoë,{keys[0]}\n王伟,{keys[1]}\n", encoding="utf-8")
for held, command in [
    ("my exam/tutors/key-table.csv", f"{setting} 8"),
    ("marked/grades.csv", marking),
]:
    before = files()
    with Path(held).open():  # as Excel holds it
        assert f"{Path(held).name} cannot be replaced" in run(command, status=2)
    assert files() == before

checking = re.search(r"how far you are: (.*?)\r?\n", run('tinygrad-losses assignment --out "a b"'))[
    1
]
assert "Go on with stage 1" in run(checking)
source = Engine("closures").source().replace("self.grad = 1.0", "self.grad = 1.0; print('∂')")
Path("a b/engine.py").write_text(f"SIGN = print('∂') or 1\n{source}\nValue.sign = SIGN", "utf-8")
assert "1 grade, of 100%" in run('tinygrad-losses check "a b" --out checked')
print("Every command ran on Windows's Python.")
