"""The lessons, the notebook and the code in the manual, with the numbers that they claim."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_losses as tl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# From hand calculation, closed forms, and Nielsen's figures recomputed.
CLAIMS = {
    "1_backprop.py": [r"6 \+ 16 = 22\.", r"22\.0000 times"],
    "2_mae_and_mse.py": [
        r"MSE: slope 0\.\d+; best constant (\S+)\nMAE: slope 1\.9\d; best constant (\S+)\n"
        r".*the mean, \1, and the median, \2\."
    ],
    "3_information.py": [
        r"0\.125: 3\.0 bits", r"0\.469 bits \(0\.141", r"1, 2, 1\n.*1\.414, 1\.414, 1\.414",
        r"1\.000 bits, H \+ KL = 0\.469 \+ 0\.531", r"KL\(q, p\) = 0\.737", r"2\.536, .* 1\.268",
    ],
    "4_softmax_by_hand.py": [
        r"q - y = (\[.*\])\n(  \w+ +loss 1\.349 +gradient \1\n){3}", r"exp made the first inf",
        r"stable +loss 1000 +gradient \[ 1\. -1\.  0\.\]",
    ],
    "5_maximum_likelihood.py": [
        r"Binary CE (\S+); -log\(likelihood\) / n \1\n", r"Descent: +(.*)\nClosed form: \1\n",
        r"KL\(p, q\): mean 0\.00, deviation 2\.09", r"KL\(q, p\): mean 2\.00, deviation 0\.60",
    ],
    "6_why_mse_stalls.py": [r"0\.82 to 0\.09396", r"0\.98 to 0\.20285"],
    "7_your_own_loss.py": [r"failed: .*rule of hasty.*\ngradcheck passed", r"d_q_true = .* fade"],
    "iris_ce_vs_mse.py": [r"1\.4 for CE and 0\.002 for MSE"],
}  # fmt: skip


def assert_the_claims_hold(text):
    """Long runs amplify rounding, so a table's digits vary by processor. Its claims do not."""
    rows = np.array(re.findall(r"([\d.]+) +(\d+) of 30 +([\d.]+)%", text), float)
    is_ce = np.array(re.findall(r"^(?:ordinary|saturated) +(\w+)", text, re.M)) == "CE"
    (ordinary, saturated), (_, ce) = np.split(rows, 2), np.split(is_ce, 2)
    steps, stuck, accuracy = 0, 1, 2
    assert not rows[is_ce, stuck].any()
    assert ordinary[1, steps] > 2 * ordinary[0, steps]  # at one rate, CE is faster
    assert 2 / 3 < ordinary[-1, steps] / ordinary[ce][-1, steps] < 3 / 2  # each at its own, a tie
    assert (saturated[~ce, stuck] >= 4).all()  # 30% of 30 runs, less two standard deviations
    assert saturated[~ce, accuracy].max() < saturated[ce, accuracy].min()


@pytest.mark.parametrize("lesson", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_a_lesson_runs_from_anywhere_and_prints_its_numbers(lesson, tmp_path):
    command = [sys.executable, "-X", "utf8", lesson, "--out", "a/b"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    for claim in [*CLAIMS[lesson.name], "Notice"]:
        assert re.search(claim, done.stdout), claim
    assert list(tmp_path.glob("a/b/*.png"))
    assert f"({lesson.name})" in PAGES[1].read_text(encoding="utf-8")
    if lesson.name.startswith("iris"):
        assert_the_claims_hold(done.stdout)

    for node in ast.walk(ast.parse(lesson.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "tl":
            assert node.attr in tl.__all__


def test_the_default_study_and_the_manuals_tables_make_the_same_claims(default_study):
    assert_the_claims_hold(str(default_study))
    for page in ("README.md", "docs/study.md"):
        assert_the_claims_hold((ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_pages_code_prints_what_it_says_and_its_links_work(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {}
    for code, output in re.findall(r"```python\n(.*?)```\s*(?:```text\n(.*?)```)?", text, re.S):
        exec(code, namespace)
        assert capsys.readouterr().out.strip() == output.strip()
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]+)', text):
        assert (page.parent / link).exists(), link


def test_the_notebook_is_stored_clean_and_shows_its_views_inline(tmp_path):
    stored = (ROOT / "examples" / "tour.ipynb").read_text(encoding="utf-8")
    assert not any(cell.get("outputs") for cell in json.loads(stored)["cells"])
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.reads(stored, as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = [kind for output in outputs for kind in output.get("data", {})]
    assert [kinds.count(kind) for kind in ("image/svg+xml", "text/html", "image/png")] == [3, 2, 4]
    assert not any(output.get("name") == "stderr" for output in outputs)
    assert "exp made the first inf" in str(outputs) and "gradcheck passed" in str(outputs)
