"""The engine assignment: the checker, its reports, the handout, and grading a class."""

import csv
import json
import random
import re
import sys
from collections import Counter
from html import escape

import numpy as np
import pytest

import tinygrad_losses as tl
from tests.referees.engines import is_met, judge
from tests.referees.student_engines import STYLES, Engine, buggy_engines
from tinygrad_losses.cli import main
from tinygrad_losses.practice.assignment import training

RIGHT = Engine("closures").source()
# One engine for each bug, the stage that shows it, and numbers worked out by hand.
BUGS = {
    "no seed": (Engine("slopes", bug="no seed"), 2, "starts from 0"),
    "wrong rule": (Engine("tape", False, "wrong rule", "mul"), 2, "Yours is 3, but .* slope of 5"),
    "cut graph": (Engine("closures", False, "cut graph", "neg"), 2, "through L = -a to the input"),
    "reflected operator": (Engine("tape", False, "reflected operator"), 2, "3, but should be -3"),
    "forgot upstream": (Engine("slopes", False, "forgot upstream", "mul"), 3, "alone, 5, .* is 7"),
    "overwrites": (Engine("closures", False, "overwrites", "mul"), 4, "3 and 3 from L: 6 in all"),
    "wrong order": (
        Engine("slopes", False, "wrong order", "all", "breadth first"), 5,
        "1 from L and 7 from v: 8 in all. .* only 1. The other 7",
    ),
    "visits twice": (
        Engine("closures", False, "visits twice", "all", "sorted"), 5, "8, and later 8. So 8 is",
    ),
    "unsummed broadcast": (
        Engine("arrays", False, "unsummed broadcast", "add", 2), 8, "2 copies, .* their mean",
    ),
    "transpose": (Engine("arrays", False, "transpose"), 8, "gives A is g @ B\\."),
}  # fmt: skip


def loaded(source):
    exec(source, names := {})
    return names["Value"]


def statuses(report):
    return "".join(stage.status[0] for stage in report.stages)


@pytest.mark.long
def test_a_sample_of_the_referee():
    engines = [Engine(style, builds=True, kink=">=") for style in STYLES]
    engines += random.Random(0).sample(list(buggy_engines()), 25)
    assert is_met(Counter(judge(engine)[:2] for engine in engines))


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_named_and_explained_and_its_example_can_be_pasted(bug, capsys):
    engine, stage, numbers = BUGS[bug]
    report = tl.check_engine(engine.load())
    text = str(report)
    assert report.bug == bug and statuses(report).index("f") == stage - 1
    assert (report.grade == 1) == (stage == 8)
    assert f"Stage {stage}: {bug}" in text and re.search(numbers, " ".join(text.split()))

    code = "\n".join(re.findall(r"(?m)^    (\S.*)", text))
    claims = [eval(claim) for claim in re.findall("# should be (.*)", code)]
    for value, is_right in [(engine.load(), False), (Engine(engine.style).load(), True)]:
        printed = []
        exec(code, {"Value": value, "print": printed.append})
        assert all(map(np.allclose, printed, claims)) == is_right
    html = report._repr_html_()
    assert escape(code.splitlines()[-1]) in html and 'class="faulty"' in html


def test_an_operation_built_from_others_is_not_blamed_for_their_bug():
    report = tl.check_engine(Engine("closures", True, "overwrites").load())
    assert report.bug == "overwrites"
    assert re.search(r"Stage 2 fails.*a\.tanh\(\).*Stage 4: overwrites", str(report), re.S)


def test_of_two_bugs_the_first_is_named():
    source = Engine("closures", False, "overwrites").source().replace("1 - y**2", "1 - y")
    assert tl.check_engine(loaded(source)).bug == "wrong rule"


def test_a_backward_pass_of_one_step_is_not_called_a_wrong_order():
    report = tl.check_engine(loaded(RIGHT.replace("in walk(self)", "in [self]")))
    assert statuses(report)[:3] == "ppf" and report.bug is None
    assert "gets no further back than u" in str(report)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.data = data", "self.data = __import__('numpy').float32(data)"),
        ("M.log(a)", "M.log(a + 1e-12)"),
        ("        self.grad = 1.0", "        print('é' * 99); self.grad = 1.0"),
        ("    def record", "    def sum(*values): return values[0]\n    def record"),
    ],
)
@pytest.mark.long
def test_a_right_engine_is_not_faulted_for_its_habits(old, new, capsys):
    assert old in RIGHT
    report = tl.check_engine(loaded(RIGHT.replace(old, new)))
    assert (statuses(report), report.grade, capsys.readouterr().out) == ("pppppppm", 1, "")


def test_what_an_engine_lacks_is_missing():
    value = loaded(RIGHT.replace("other if isinstance(other, Value) else Value(other)", "other"))
    del value.log, value.__rsub__
    value.tanh = lambda self: None
    report = tl.check_engine(value)
    assert (statuses(report), report.bug) == ("pmpppmmm", None)
    assert "needs a.log(), a.tanh() to return a value, a + 2" in str(report)


@pytest.mark.parametrize(
    "new", ["pass", "self.grad = 1.0", "self.grad = 1.0; self.step(); self.step()"]
)
@pytest.mark.long
def test_a_fault_in_backward_is_not_blamed_on_the_rules(new):
    value = loaded(f"{RIGHT}\ndef backward(self): {new}\nValue.backward = backward")
    report = tl.check_engine(value)
    assert report.bug is None and "look at backward() before" in " ".join(str(report).split())


@pytest.mark.long
def test_an_order_taken_from_a_set_gets_the_same_grade_every_time():
    source = RIGHT.replace("in walk(self)", "in set(walk(self))")
    assert len({tl.check_engine(loaded(source)).grade for _ in range(3)}) == 1


def test_a_crash_in_an_operation_with_a_number_is_no_lack():
    value = loaded(RIGHT)
    value.__pow__ = lambda self, n: tuple(self)
    assert "not iterable" in str(tl.check_engine(value))


@pytest.mark.long
def test_an_engine_for_arrays_needs_no_sum():
    source = Engine("arrays").source().replace("def sum", "def total")
    ones = source.replace("self.grad = 1.0", "self.grad = np.ones_like(self.data)")
    assert [statuses(tl.check_engine(loaded(s)))[-1] for s in (ones, source)] == ["p", "m"]


def test_a_missing_operation_costs_nothing_in_the_stages_that_do_not_need_it():
    whole = tl.check_engine(loaded(RIGHT))
    Value = loaded(RIGHT)
    del Value.relu, Value.__truediv__
    for stage, full in zip(tl.check_engine(Value).stages[2:4], whole.stages[2:4], strict=True):
        assert stage.passed == stage.checks < full.checks


@pytest.mark.long
def test_the_optional_stage_costs_no_marks():
    engines = [Engine("closures"), Engine("arrays"), BUGS["transpose"][0]]
    reports = [tl.check_engine(engine.load()) for engine in engines]
    assert [(statuses(r)[-1], r.grade) for r in reports] == [("m", 1), ("p", 1), ("f", 1)]


def test_an_error_is_given_with_its_line():
    source = RIGHT.replace("M.exp(a)", "M.exp(typo)")
    line = source[: source.index("typo")].count("\n") + 1
    text = " ".join(str(tl.check_engine(loaded(source))).split())
    assert f"NameError: name 'typo' is not defined (in exp, line {line})" in text


def test_a_fault_that_only_training_shows_is_caught():
    source = RIGHT.replace("in walk(self)", "in walk(self)[:40]")
    report = tl.check_engine(loaded(source))
    assert statuses(report) == "ppppppfm" and "at step 1, the gradient of W1" in str(report)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.long
def test_the_saturated_start_stalls_mse_alone_whatever_the_seed(seed):
    ce, mse = (training.train(loaded(RIGHT), loss, seed) for loss in ("CE", "MSE"))
    assert ce[0] == mse[0] == mse[60] == 1 / 3 and ce[60] > 2 / 3


def test_an_instance_is_refused():
    with pytest.raises(TypeError, match="pass the class"):
        tl.check_engine(loaded(RIGHT)(1.0))


def test_the_assignment_never_overwrites(tmp_path, capsys):
    assert main(["assignment", "--out", str(tmp_path)]) == 0
    (tmp_path / "engine.py").write_text("my work")
    (tmp_path / "handout.md").unlink()
    assert main(["assignment", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "engine.py").read_text() == "my work" and (tmp_path / "handout.md").exists()
    assert "engine.py as it is" in capsys.readouterr().out


LOSSES = """
def softmax(logits):
    exps = [z.exp() for z in logits]
    return [e / sum(exps) for e in exps]
def cross_entropy(logits, label):
    return -softmax(logits)[label].log()
def mse(logits, label):
    return sum((q - float(k == label)) ** 2 for k, q in enumerate(softmax(logits))) / len(logits)
"""


@pytest.mark.long
def test_the_handouts_code_runs_on_a_right_engine(tmp_path, monkeypatch, capsys):
    main(["assignment", "--out", str(tmp_path)])
    (tmp_path / "engine.py").write_text(RIGHT + LOSSES)
    monkeypatch.syspath_prepend(tmp_path)
    capsys.readouterr()
    handout, names = (tmp_path / "handout.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", handout, re.S):
        exec(code, names)
    del sys.modules["engine"]
    said = capsys.readouterr().out
    assert said.startswith(re.search(r"```text\n(.*?)```", handout, re.S)[1])
    ce, mse = map(int, re.findall(r"(\d+) of 30", said))
    assert ce > 20 and mse == 10


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [cell]} for cell in cells]})


WRAPPER = """
import tinygrad_losses as tl
class Value:
    def __init__(self, x):
        self.t = x if isinstance(x, tl.Tensor) else tl.Tensor(x, requires_grad=True)
    data, grad = property(lambda s: s.t.data), property(lambda s: s.t.grad)
    def __add__(self, other): return Value(self.t + other.t)
    def backward(self): self.t.backward()
"""
DEMO = """
import torch, no_such_library
from graphviz import Digraph
%matplotlib inline
{}
display(draw_dot(Value(2.0)))
name = input("∂ ")
while True: print("∂")
from no_such_library import Value
"""
PATCHES = """
def method(f):
    setattr(Value, f.__name__, f)
@method
def exp(self):
    '''A docstring with
a line that is not indented.'''
    return self.e()
print 'hi'
"""
CLASS = {
    "=right <b>.py": (RIGHT + "if __name__ == '__main__': input()", "100", ""),
    "Zoë/work/Engine.py": (RIGHT.replace("Value", "Scalar"), "100", ""),
    "random.py": (DEMO.format(RIGHT), "100", ""),
    "stale.ipynb": (
        notebook(BUGS["no seed"][0].source(), "a = (", "!pip install x", RIGHT),
        "100",
        "",
    ),
    "patched.ipynb": (
        notebook(RIGHT.replace("def exp(", "def e("), "Value.exp = Value.e"),
        "100",
        "",
    ),
    "decorated.ipynb": (notebook(RIGHT.replace("def exp(", "def e("), PATCHES), "100", ""),
    "rebinds.py": (RIGHT + "\nM = []\nfor walk in range(3): pass\nprint 'hi'", "100", ""),
    "stub.py": ("class Value: pass\n" + RIGHT.replace("Value", "V2"), "", "could be Value and V2"),
    "broke.ipynb": (notebook(RIGHT, "class Value\n"), "0", "expected ':' (cell 2, line 1)"),
    "syntax.py": ("class Value\n", "0", "SyntaxError: expected ':' (line 1)"),
    "dies.py": (RIGHT.replace("self.data = data", "__import__('os')._exit(7)"), "", "status 7"),
    "empty.py": ("", "", "class was not found"),
    "damaged.ipynb": ("{", "", "not a notebook"),
    "needs.py": (
        "import absent as M\n" + RIGHT.replace("import math as M", ""),
        "",
        "needs absent",
    ),
    "renamed.py": (RIGHT.replace("def backward", "def backprop"), "", "self.backprop()"),
    "imports.py": ("from tinygrad_losses import Tensor as Value", "0", "not your own"),
    "facade.py": ("from tinygrad_losses.torch import tensor as Value", "0", "not your own"),
    "copies.py": ("from buggy import Value", "", "needs buggy"),
    "both/engine.py": ("from .parts import Value", "100", ""),
    "package/grad/engine.py": (
        "from grad.tools import walk\n" + RIGHT.replace("def walk", "def x"),
        "100",
        "",
    ),
    "wraps.py": (WRAPPER, "0", "not your own"),
}


def grade(tmp_path, files, *options):
    for name, source in files.items():
        (tmp_path / "class" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "class" / name).write_text(source, encoding="utf-8")
    assert main(["check", str(tmp_path / "class"), "--out", str(tmp_path / "out"), *options]) == 0
    with (tmp_path / "out" / "grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student"].lstrip("'"): row for row in csv.DictReader(file)}


@pytest.mark.skipif(sys.platform == "win32", reason="< is not allowed in a file's name")
@pytest.mark.long
def test_a_class_is_graded_and_one_students_accident_costs_nobody_else(tmp_path, capsys):
    main(["assignment", "--out", str(tmp_path / "class" / "starter")])
    files = {name: source for name, (source, _, _) in CLASS.items()}
    more = {
        "buggy.py": BUGS["overwrites"][0].source(),
        "notes.pdf": "",
        "both/parts.py": RIGHT,
        "package/grad/__init__.py": "import torchviz\nfrom .engine import Value\nplot()",
        "package/grad/tools.py": RIGHT.partition("class Value")[0],
        "two/a.py": RIGHT,
        "two/b.py": BUGS["overwrites"][0].source(),
    }
    rows = grade(tmp_path, files | more)
    assert list(rows["buggy"])[:3] == ["student", "grade", "bug"]
    for name, (_, expected, note) in CLASS.items():
        row = rows[name.split("/")[0].partition(".")[0]]
        assert row["grade"] == expected and note in row["note"], row
    assert (rows["starter"]["grade"], rows["starter"]["stuck_at"]) == ("0", "1")
    assert rows["two"]["grade"] == ""
    assert (rows["buggy"]["bug"], rows["buggy"]["stuck_at"]) == ("overwrites", "4")
    said = capsys.readouterr().out
    assert "notes.pdf is not a .py" in said and "a.py earns 100% and b.py earns" in said
    pages = {p.name: p.read_text(encoding="utf-8") for p in (tmp_path / "out").rglob("*.html")}
    assert len(pages) == len(rows) + 1 and "<b>" not in pages["right-b.html"]
    assert "Overwrites: an example" in pages["report.html"] and "9 of 16" in pages["report.html"]


def test_pytorch_in_disguise_earns_nothing_but_importing_it_is_harmless():
    torch = pytest.importorskip("torch")
    assert tl.check_engine(lambda x: torch.tensor(x, requires_grad=True)).grade == 0
    assert tl.check_engine(loaded(f"import torch\n{RIGHT}")).grade == 1


@pytest.mark.parametrize("loop", ["while True: pass", "while True:\n            a = self.data"])
def test_an_endless_loop_in_an_operation_costs_what_its_absence_does(loop):
    endless = loaded(RIGHT.replace("def relu(self):", f"def relu(self):\n        {loop}"))
    report, without = tl.check_engine(endless), loaded(RIGHT.replace("def relu", "def other"))
    assert 0.98 < report.grade == tl.check_engine(without).grade < 1
    assert re.search(r"endless loop would \(in relu, line \d+\)", " ".join(str(report).split()))


def test_the_clock_never_gives_a_grade(tmp_path):
    slow = "import time\n" + RIGHT.replace("self.data = data", "self.data = time.sleep(9)")
    (row,) = grade(tmp_path, {"slow.py": slow}, "--time-limit", "1").values()
    assert row["grade"] == "" and "did not finish in 1 s" in row["note"]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("def backward(self)", "def backprop(self)", "backprop()"),
        ("def backward(self)", "def compute_gradients(self, g)", "compute_gradients()"),
        ("def backward(self)", "def backward(self, seed)", "that it needs seed"),
        (".data", ".value", ".value"),
        (".grad", ".gradient", ".gradient"),
        ("__init__(self, data)", "__init__(self, data, label)", "that it also needs label"),
    ],
)
@pytest.mark.long
def test_another_interface_is_named_and_its_one_line_joins_it(old, new, found):
    source = RIGHT.replace(old, new)
    words, line = str(tl.check_engine(loaded(source))).split("\n\n    ")
    assert f"and found {found}." in " ".join(words.split())
    if line.endswith(":"):  # it replaces the line that starts the method
        source = re.sub(rf"{re.escape(line.partition('(')[0])}\(.*:", line, source)
    else:
        source += f"    {line}\n"
    assert tl.check_engine(loaded(source)).grade == 1


def test_a_whole_pass_under_another_name_is_found_beside_a_backward_of_one_step():
    source = RIGHT.replace("def backward", "def backward(self): self.step()\n    def top_backward")
    assert "found it in top_backward()" in " ".join(str(tl.check_engine(loaded(source))).split())


@pytest.mark.long
def test_only_what_the_courses_solution_passes_counts(tmp_path):
    small = re.sub(r"def (exp|log|tanh)\(", r"def _\1(", RIGHT)
    in_tanh, in_relu = (
        Engine("closures", False, "wrong rule", x).source() for x in ("tanh", "relu")
    )
    report = tl.check_engine(loaded(small), like=loaded(small))
    assert (report.grade, statuses(report)) == (1, "pppppnnm") and "5 of 5 stages" in str(report)
    (tmp_path / "ours.py").write_text(small)
    rows = grade(tmp_path, {"a.py": in_tanh, "b.py": in_relu}, "--like", str(tmp_path / "ours.py"))
    assert (rows["a"]["grade"], rows["b"]["bug"]) == ("100", "wrong rule")
    assert [*rows["a"]][5:] == [f"stage {n}" for n in range(1, 6)]
    with pytest.raises(ValueError, match="passes no check of a gradient"):
        tl.check_engine(loaded(RIGHT), like=loaded(RIGHT.replace("def backward", "def other")))


def test_faults_beyond_the_assignment_get_remarks_that_cost_nothing():
    source = RIGHT.replace("M.tanh(a)", "(M.exp(2 * a) - 1) / (M.exp(2 * a) + 1)")
    source = source.replace(
        "def __pow__(self, n):", "def __pow__(self, n):\n        n = getattr(n, 'data', n)"
    )
    report = tl.check_engine(
        loaded(f"{source}\n    def sigmoid(self): return 1 / (1 + self.exp())")
    )
    assert report.grade == 1 and not tl.check_engine(loaded(RIGHT)).remarks
    for text in (" ".join(str(report).split()), report._repr_html_()):
        assert re.search(
            "at a = 400.*OverflowError.*0.37754, but should be 0.62246.*b is 0, but", text, re.S
        )


def test_the_two_edges_of_a_plus_a_lie_apart():
    page = tl.check_engine(Engine("closures", False, "overwrites").load())._repr_html_()
    assert len(set(re.findall('class="edge" d="(.*?)"', page))) == 2


def test_one_file_gets_its_report_printed_and_nothing_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "engine.py").write_text(RIGHT)
    assert main(["check", "engine.py", "--time-limit", "120"]) == 0
    assert capsys.readouterr().out.startswith("7 of 7 stages passed, for a grade of 100%")
    assert [path.name for path in tmp_path.iterdir()] == ["engine.py"]
    for arguments in (["absent.py"], ["engine.py", "--time-limit", "nan"]):
        assert main(["check", *arguments]) == 2
