"""Worksheets on paper and in a browser, and the quizzes made of them."""

import numpy as np
import pytest
from samples import assert_close, textbook_network

import tinygrad_losses as tl
from tinygrad_losses.cli import main
from tinygrad_losses.practice.quizzes import TOPICS


@pytest.fixture
def sheet():
    x, w = (
        tl.Tensor(0.5, requires_grad=True, name="<b>$x_"),
        tl.Tensor([-1.5, 7.0], requires_grad=True),
    )
    u = x * x
    loss = (u * w).sum()
    return tl.worksheet(loss, detail="named")


def test_the_questions_come_in_the_order_of_the_work(sheet):
    assert [(q.kind, q.name, q.answer.tolist()) for q in sheet.questions] == [
        ("value", "u", 0.25), ("value", "loss", 1.375), ("gradient", "u", 5.5),
        ("gradient", "w", [0.25, 0.25]), ("gradient", "<b>$x_", 5.5),
    ]  # fmt: skip
    assert "srcdoc" in sheet._repr_html_() and "<b>" not in sheet._repr_html_()


def test_paper_holds_no_answer_and_the_key_holds_them_all(sheet, pdflatex, tmp_path):
    for answers in (False, True):
        for path in (tmp_path / "sheet.md", tmp_path / "sheet.tex"):
            sheet.save(path, answers=answers)
            text = path.read_text(encoding="utf-8")
            assert [number in text for number in ("0.25", "1.375", "=5.5", "= 5.5")].count(
                True
            ) >= 3 * answers
            assert answers or not any(number in text for number in ("0.25", "1.375", " 5.5"))
            assert "-1.5" in text and "<b>" not in text
        assert "The gradient of <b>$x" in pdflatex(path)[0]


def test_what_is_too_large_is_refused_with_what_to_do():
    with pytest.raises(ValueError, match=r'too large.*\(4, 16\).*detail="named", or shrink'):
        tl.worksheet(tl.nn.MLP([4, 16, 3])(np.ones(4)).sum())
    assert len(tl.worksheet(textbook_network(), detail="named").questions) == 19


def test_a_sheet_marks_itself_helps_and_remembers(sheet, visit, tmp_path):
    sheet.save(tmp_path / "sheet.html")
    page = visit(tmp_path / "sheet.html", 390, 844)
    forms = page.locator("form")

    def answer(number, *texts):
        for cell, text in zip(forms.nth(number).locator("input").all(), texts, strict=True):
            cell.fill(text)
        page.keyboard.press("Enter")
        return forms.nth(number).locator(".verdict").inner_text()

    assert "slip: sign" in answer(4, "−5.5") and "Several slips" in answer(4, "2.75")
    assert "None of the usual" in answer(4, "4") and "not a number" in answer(4, "five")
    assert "Not yet" in answer(0, "0.26") and "every blank" in answer(3, "1/4", "")
    for text in ("0.25", "1/4", "2.5e-1", "0,25", " −1 / −4 "):
        assert answer(0, text) == "✓ Right."
    for expected in ("used in u", "rule", "result"):
        assert expected not in forms.nth(4).inner_text().replace("Show the rule", "")
        forms.nth(4).locator(".help").click()
        assert expected in forms.nth(4).locator(".aid:visible").inner_text()
    forms.first.locator("input").press("Enter")
    for keys in ("1.38 Enter", "5.5 Enter", ".25 Tab .25 Enter"):  # a right answer moves on
        for key in keys.split():
            (page.keyboard.press if key.isalpha() else page.keyboard.type)(key)
    answer(4, "11/2")
    page.reload()
    assert page.inner_text("#score") == "5 of 5 right" and page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("topic", TOPICS)
def test_a_class_gets_different_sheets_and_a_seed_repeats_them(topic):
    sheets = tl.quiz(topic, seed=3, count=30)
    texts = [sheet.written("md").split("\n", 1)[1] for sheet in sheets]
    assert len(set(texts)) == 30 and tl.quiz(topic, 3)[0].written("md").endswith(texts[0])
    for sheet in sheets[:5]:
        answers = {q.name: q.answer for q in sheet.questions if q.kind == "gradient"}
        assert sheet.mark(answers).correct
        if topic in ("chain", "mse", "mlp"):  # a pencil needs only halves and quarters here
            assert all((4 * q.answer % 1 == 0).all() for q in sheet.questions)
        if topic == "ce":
            q = sheet.questions[0].answer
            assert_close(np.sort(q - answers["logits"]), [0, 0, 1], atol=1e-12)


@pytest.mark.parametrize("topic", TOPICS)
def test_the_command_writes_sheets_and_keys_that_compile(topic, pdflatex, tmp_path):
    assert main(["quiz", "--topic", topic, "--count", "2", "--out", str(tmp_path)]) == 0
    assert len(list(tmp_path.iterdir())) == 12
    for name in (f"{topic}-02.tex", f"{topic}-02-key.tex"):
        text, log = pdflatex(tmp_path / name)
        assert "sheet 2 of set 0" in text and "Overfull" not in log
