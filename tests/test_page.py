"""The step-through page, in a real browser."""

import numpy as np
import pytest

import tinygrad_losses as tl

NAME = "</script><b>"
IN_VIEW = """() => {
    const pane = document.getElementById("graph").getBoundingClientRect();
    const box = document.querySelector(".node.current:not([id$=_op])")?.getBoundingClientRect();
    return !box || (box.top >= pane.top - 2 && box.bottom <= pane.bottom + 2
                    && box.left >= pane.left - 2 && box.right <= pane.right + 2);
}"""


@pytest.fixture
def path(tmp_path):
    logits = tl.Tensor([5, 0, -5], requires_grad=True, name=NAME)
    tl.explain(tl.mse_loss(tl.softmax(logits), [0, 0, 1])).save(tmp_path / "mse.html")
    return tmp_path / "mse.html"


def title(page):
    return page.locator("section:visible h2").inner_text()


def shown(page, kind):
    return page.locator(f"[id$=_{kind}] text:first-of-type:visible").count()


def test_values_appear_going_forward_and_gradients_going_back(engine, visit, path):
    page = visit(path)
    assert title(page) == f"{NAME} is an input" and page.locator("b").count() == 0
    assert page.locator('.edge polygon[stroke="#a34e00"]:visible').count() == 0
    seen = [(shown(page, "value"), shown(page, "grad"))]
    while page.locator("#next").is_enabled():
        page.click("#next")
        seen.append((shown(page, "value"), shown(page, "grad")))
    assert seen == [(n, 0) for n in range(1, 7)] + [(6, n) for n in (1, 2, 3, 4, 5, 5)]
    assert "vanishes at softmax" in page.locator(".finding").inner_text()
    assert page.locator('.edge polygon[stroke="#a34e00"]:visible').count() == 4
    page.click("#back")
    assert title(page) == f"Step 4: back through softmax to {NAME}"
    assert "diag(q)" in page.locator(".edge.current").text_content()


def test_the_keys_and_play_move_through_the_steps(visit, path):
    page = visit(path)
    page.clock.install()
    for key, counter in [("ArrowRight", 2), ("ArrowRight", 3), ("ArrowLeft", 2), ("End", 12)]:
        page.keyboard.press(key)
        assert page.inner_text("#counter") == f"{counter} / 12"
    page.click("#play")
    assert (page.inner_text("#counter"), page.inner_text("#play")) == ("1 / 12", "Pause")
    page.clock.run_for(60_000)
    assert (page.inner_text("#counter"), page.inner_text("#play")) == ("12 / 12", "Play")


@pytest.mark.parametrize("size", [(390, 844), (844, 390), (1920, 1080)])
def test_the_current_node_stays_in_view_and_nothing_spills(visit, tmp_path, size):
    loss = tl.cross_entropy(tl.nn.MLP([4, 8, 3], rng=0)(np.ones((5, 4))), [0, 1, 2, 0, 1])
    tl.explain(loss).save(tmp_path / "network.html")
    page = visit(tmp_path / "network.html", *size)
    while page.locator("#next").is_enabled():
        page.keyboard.press("ArrowRight")
        assert page.evaluate(IN_VIEW)
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    assert page.locator("svg text").first.bounding_box()["height"] >= 12


def test_without_graphviz_the_page_still_has_the_steps(visit, no_graphviz, path):
    page = visit(path)
    page.click("#next")
    assert title(page) == f"q = softmax({NAME})"
    assert "needs Graphviz" in page.inner_text("#graph")
