"""The playground: its model, its server, and every scene in Chromium on each host."""

import functools
import http.client
import http.server
import json
import math
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import serving
from scipy.special import softmax

import tinygrad_losses as tl
from tinygrad_losses.cli import main
from tinygrad_losses.playground import front, points
from tinygrad_losses.playground.model import answer
from tinygrad_losses.playground.server import Server
from tinygrad_losses.views.layout import laid_out

RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def read(text):
    """The numbers in a piece of the page."""
    return [float(x.replace("×10", "e").translate(RAISED)) for x in text.split(",")]


def settled(page):
    page.wait_for_selector("#playground[aria-busy=false]", timeout=120_000)
    return page


def check_one_sample(page):
    def check(logits, label):
        x = tl.Tensor(logits, requires_grad=True)
        losses = {
            "ce": tl.cross_entropy(x, label),
            "mse": tl.mse_loss(x.softmax(), np.eye(3)[label]),
        }
        shown = ",".join(settled(page).locator(".probability").all_inner_texts())
        assert read(shown) == pytest.approx(softmax(logits), rel=5e-3)
        for name, loss in losses.items():
            cells = page.locator(f"[data-loss={name}] td").all_inner_texts()
            expected = [loss.item(), *tl.grad(loss, x)[0].data]
            assert read(",".join(cells[:2])) == pytest.approx(expected, rel=5e-3)

    check([5, 0, -5], 2)
    assert "vanishes at softmax" in page.inner_text(".finding")
    ce, mse = (
        arrow.bounding_box() for arrow in page.locator(".track").last.locator(".arrow").all()
    )
    assert ce["width"] > 50 and mse["width"] < 1
    page.get_by_label("logit 2").focus()
    for _ in range(30):
        page.keyboard.press("ArrowRight")
    page.get_by_label("class 1 is").check()
    check([5, 0, -2], 1)
    page.get_by_label("step on CE").click()
    check([5, 0, -2] - (softmax([5, 0, -2]) - [0, 1, 0]), 1)


def check_the_race(page):
    page.click("text=The race")
    settled(page).select_option("[name=data]", "blobs")
    page.select_option("[name=start]", "ordinary")
    for _ in range(3):
        settled(page).get_by_role("button", name="Step", exact=True).click()
    data, model = points.points("blobs"), tl.nn.MLP([2, 16, 3], rng=0)
    for _ in range(3):
        model.zero_grad()
        tl.cross_entropy(model(data.features), data.labels).backward()
        tl.optim.SGD(model.parameters(), 0.3).step()
    logits = model(data.features).data
    right = (logits.argmax(1) == data.labels).mean()
    assert settled(page).locator(".verdict").first.inner_text().startswith(f"CE: {right:.0%} right")
    page.locator(".map .sample").first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    shown = settled(page).locator(".logits output").all_inner_texts()
    assert read(",".join(shown)) == pytest.approx(logits[1], abs=0.006)
    page.click("text=The race")
    settled(page).get_by_role("button", name="Play").click()
    page.locator(".counter", has_text=re.compile(r"step \d\d")).wait_for()  # 10, or any later one
    page.get_by_role("button", name="Reset").click()
    assert settled(page).inner_text(".counter") == "step 0"


def check_your_own(page):
    page.click("text=Your own")
    settled(page).fill(".expression", "a^2 * sin(b)")
    settled(page).get_by_label("a", exact=True).fill("3")
    expected = [6 * math.sin(0.5), 9 * math.cos(0.5)]
    for typed in ("a^2 * sin(b)", "a^2 * sine(b)"):  # at the typo, the last good picture stays
        page.fill(".expression", typed)
        shown = settled(page).locator(".names .gradient").all_inner_texts()
        assert read(",".join(shown)) == pytest.approx(expected, rel=1e-3)
        assert "sin(b)" in page.text_content(".sketch") and page.locator("mfrac").count()
    assert page.inner_text("mark") == "s" and "no function sine" in page.inner_text(".typo")


@pytest.mark.parametrize("host", ["server", "site"])
def test_every_scene_shows_the_engines_numbers(host, request, visit):
    page = settled(visit(request.getfixturevalue(host)))
    check_one_sample(page)
    check_the_race(page)
    check_your_own(page)


@pytest.mark.parametrize("scene", ["sample", "race", "own"])
def test_a_link_restores_the_state_and_each_scene_fits_a_phone_and_a_projector(
    server, visit, scene
):
    page = settled(visit(server))
    page.evaluate(f"location.hash = 'scene={scene}&logits=1,2,3&step=7&expression=x*x&v.x=4'")
    page.get_by_text(
        {"sample": "0.665", "race": "step 7", "own": "loss = 16"}[scene]
    ).first.wait_for()
    assert page.evaluate("document.documentElement.scrollHeight") <= 720
    text = page.inner_text("main")
    page.reload()
    assert settled(page).inner_text("main") == text
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_bad_link_and_a_server_that_has_gone_get_a_message(browser):
    stop = serving(Server(0))
    page = browser.new_page()
    page.goto(f"{next(stop)}#logits=1,<b>")
    assert (
        "not '<b>'" in settled(page).inner_text(".status") and page.locator(".sketch").count() == 2
    )
    next(stop, None)
    page.get_by_label("logit 0").fill("1")
    assert "server has stopped" in settled(page).inner_text(".status")
    page.close()


def test_the_notebook_widget_plays_a_function_of_ones_own(browser):
    pytest.importorskip("anywidget")
    widget, page = tl.play(lambda w, x=3.0: (w * x) ** 2, w=0.5), browser.new_page()
    replies = []
    widget.send = replies.append
    page.expose_function("kernel", lambda m: widget._handle_custom_msg(m, []) or replies.pop())
    page.evaluate(
        """async (source) => {
            const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
            const model = { on: (_, f) => (model.hear = f), send: (m) => kernel(m).then(model.hear) };
            (await import(url)).default.render({ model, el: document.body });
        }""",
        widget._esm,
    )
    page.get_by_label("w", exact=True).fill("2")
    page.get_by_text("loss = 36").first.wait_for()
    assert page.locator(".names .gradient").all_inner_texts() == ["36"]
    page.close()


def test_play_says_what_is_wrong_or_missing(monkeypatch):
    with pytest.raises(ValueError, match="Your function gave a NameError"):
        tl.play(lambda w: w * unknown, w=1)  # noqa: F821
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ImportError, match="pip install anywidget"):
        tl.play()


@pytest.mark.parametrize(
    ("typed", "at", "message"),
    [
        ("x^2 + lg(x)", 6, "no function lg"),
        ("  é * (x", 6, "no partner"),
        ("é + x.real", 4, "Only numbers"),
        ("__import__('os')", 0, "no function"),
        ("[x for x in y]", 0, "Only numbers"),
        ("x + 'a'", 4, "Only numbers"),
        ("x # y", 2, "does not read"),
        ("max(x)", 0, "two values"),
        ("9**9**9", 0, "Use a name"),
        ("x" + "+x" * 40, 0, "30 operations"),
        ("(" * 300, 200, "200 characters"),
        ("", 0, "does not read"),
    ],
)
def test_a_typo_gets_a_message_at_its_place(typed, at, message):
    reply = answer({"scene": "own", "expression": typed})
    assert reply["at"] == at and message in reply["error"]


@pytest.mark.parametrize(
    "state",
    [
        {"scene": "own", "expression": "log(x - 1) / (x - 1) + 9**9**9"},
        {"logits": "1000,-1000", "target": "1", "losses": "ce,mse,mae,kl,mse-logits"},
        {"losses": ""},
        {"scene": "race", "loss0": "mse-logits", "rate0": "100", "step": "500", "data": "moons"},
    ],
)
def test_extreme_states_give_strict_json(state):
    assert "view" in json.loads(json.dumps(answer(state), allow_nan=False))


@pytest.mark.parametrize("seed", range(20))
def test_boxes_never_overlap_and_edges_run_down_between_them(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers([20, 10], [200, 60], (12, 2))
    edges = {(i, int(j)) for i in range(11) for j in rng.integers(i + 1, 12, 2)}
    centres, paths, whole = laid_out(tuple(map(tuple, sizes)), tuple(edges), 20)
    corners, ends = centres - sizes / 2, centres + sizes / 2
    assert corners.min() > -1e-9 and (ends < np.add(whole, 1e-9)).all()
    apart = (ends[:, None] < corners).any(axis=-1)
    assert (apart | apart.T | np.eye(12, dtype=bool)).all()
    for (tail, head), path in zip(edges, paths, strict=True):
        assert path[0] == pytest.approx((centres[tail][0], ends[tail, 1]))
        assert path[-1] == pytest.approx((centres[head][0], corners[head, 1]))
        assert (np.diff(np.array(path)[:, 1]) > 0).all()
        for point in path[1:-1]:
            assert not ((corners < point) & (point < ends)).all(axis=-1).any()


def test_a_saturated_start_multiplies_the_output_weights_alone():
    ordinary, saturated = (
        np.array(answer({"scene": "race", "start": start})["view"]["runs"][0]["logits"])
        for start in ("ordinary", "saturated")
    )
    assert abs(ordinary).max() > 0.3
    assert saturated == pytest.approx(20 * ordinary, abs=21 * 0.005)  # each is rounded to 0.01


def test_a_drag_lays_nothing_out_again():
    answer({})
    before = laid_out.cache_info().misses
    for logit in np.linspace(-10, 10, 41):
        answer({"logits": f"5,0,{logit}"})
    assert laid_out.cache_info().misses == before


@pytest.mark.parametrize(
    ("path", "headers", "body", "status"),
    [
        ("/", {}, None, 200),
        ("/ask", {}, "{}", 200),
        ("/", {"Host": "elsewhere.example"}, None, 403),
        ("/ask", {"Origin": "http://elsewhere.example"}, "{}", 403),
        ("/../model.py", {}, None, 404),
        ("/ask", {"Content-Length": "5000"}, "{}", 413),
        ("/ask", {}, "[" * 4000, 400),
    ],
)
def test_the_server_answers_only_its_own_page(server, path, headers, body, status):
    connection = http.client.HTTPConnection(server.split("/")[2])
    connection.request("POST" if body else "GET", path, body, headers)
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_names_a_busy_port_and_stops_cleanly(capsys):
    command = [sys.executable, "-m", "tinygrad_losses", "play", "--no-browser", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, **pipes, preexec_fn=heed) as process:
        port = process.stdout.readline().split("127.0.0.1:")[1].split("/")[0]
        assert main(["play", "--port", port]) == 2 and "may be busy" in capsys.readouterr().err
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_an_export_pins_its_runtime_and_refuses_a_folder_that_is_none(tmp_path, capsys):
    assert main(["play", "--export", str(tmp_path / "site"), "--runtime", str(tmp_path)]) == 2
    assert "lacks pyodide.mjs" in capsys.readouterr().err and not (tmp_path / "site").exists()
    assert main(["play", "--export", str(tmp_path)]) == 0
    assert "/pyodide/v314.0.8/" in Path(tmp_path, "worker.js").read_text()
    assert front.script("site") in Path(tmp_path, "index.html").read_text("utf-8")
