import json
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from samples import assert_close

import tinygrad_losses as tl
from tinygrad_losses.losses.table import BUILT_IN, Entry
from tinygrad_losses.study import canvas, findings, statistics, training, tuning
from tinygrad_losses.study.settings import Settings

IRIS = tl.data.load_iris()


def quick(**options):
    return tl.study.compare(**{"steps": 20, "seeds": 6, "progress": False} | options)


def by_key(study):
    return {(c.start, c.rate, c.loss): c for c in study.conditions}


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("loss", BUILT_IN)
def test_stacked_runs_take_the_steps_of_a_plain_loop(loss, optimizer):
    settings = Settings(optimizer, label_noise=0.2, steps=15)
    runs = [training.Run("ordinary", 0.1, 0), training.Run("saturated", 0.01, 1)]
    outcomes = training.train(IRIS, settings, BUILT_IN[loss].function, runs, lambda steps: None)
    for run, outcome in zip(runs, outcomes, strict=True):
        model, train, _, test = training.prepare(IRIS, settings, run)
        kind = tl.optim.SGD if optimizer == "sgd" else tl.optim.Adam
        stepper = kind(model.parameters(), lr=run.learning_rate)
        for step in range(settings.steps):
            stepper.zero_grad()
            logits = model(train.features)
            BUILT_IN[loss].function(logits, train.labels).backward()
            assert outcome.train_accuracy[step] == np.mean(logits.data.argmax(1) == train.labels)
            norms = [np.linalg.norm(model[i].weight.grad) for i in (0, -1)]
            assert_close(outcome.gradient_norms[:, step], norms, rtol=1e-7)
            stepper.step()
        right = model(test.features).data.argmax(1) == test.labels
        assert outcome.test_accuracy == right.mean() and outcome.confusion.trace() == right.sum()


def test_the_default_study_supports_the_three_claims(default_study):
    c = by_key(default_study)
    ordinary_shared, ordinary_tuned, _, saturated_tuned = default_study.findings[:4]
    assert "CE is faster than MSE" in ordinary_shared
    assert "no clear difference" in ordinary_tuned
    assert "CE beats MSE" in saturated_tuned
    assert c["ordinary", "tuned", "mse"].learning_rate > c["ordinary", "tuned", "ce"].learning_rate
    assert None not in c["saturated", "tuned", "ce"].steps_to_target
    assert 4 <= c["saturated", "tuned", "mse"].steps_to_target.count(None) <= 15  # 30%, ± 2 sd


def test_label_noise_favours_mae():
    """The gap is a few points, so it takes many seeds to be clear."""
    study = quick(losses=["ce", "mae"], label_noise=0.4, steps=200, seeds=200)
    assert (
        "MAE beats CE" in study.findings[1]
        and "MAE beat CE in accuracy from an ordinary" in study.verdict
    )
    assert "wrong label does less harm" in study.verdict and "not compared" in study.verdict
    assert any("No loss reached 95%" in finding for finding in study.findings)


def test_adam_narrows_the_gap(default_study):
    adam, sgd = by_key(quick(optimizer="adam", steps=200, seeds=30)), by_key(default_study)
    ce, mse = (np.median(adam["ordinary", "shared", x].steps_to_target) for x in ("ce", "mse"))
    assert 2 / 3 < mse / ce < 3 / 2
    stuck = [c["saturated", "shared", "mse"].steps_to_target.count(None) for c in (adam, sgd)]
    assert stuck[0] < stuck[1]


def test_the_sentences_follow_from_the_numbers():
    def condition(loss, steps, accuracy, seeds=8):
        curves = [np.arange(50) >= steps] * seeds
        return tl.study.Condition("ordinary", "tuned", loss, 1, curves, [accuracy] * seeds)

    quick_ce, accurate_mae = condition("ce", 5, 0.8), condition("mae", 99, 0.9)
    for pair in [(quick_ce, accurate_mae), (accurate_mae, quick_ce)]:
        sentence = findings.comparison(*pair)
        assert "CE is faster than MAE" in sentence and "5 against never" in sentence
        assert "MAE beats CE" in sentence and "ahead by 10.0 points" in sentence
    assert "no clear difference" in findings.comparison(quick_ce, condition("kl", 5, 0.8))
    few = condition("ce", 5, 0.9, seeds=3), condition("mse", 9, 0.8, seeds=3)
    assert "no clear difference" in findings.comparison(*few)


def test_tuning_sees_neither_the_reported_seeds_nor_their_number():
    reported, tuning = (
        training.prepare(IRIS, Settings(), training.Run("ordinary", 1, 0, tuning))[1]
        for tuning in (False, True)
    )
    assert (reported.features != tuning.features).any()
    few, more = quick(seeds=2).conditions, quick(seeds=4).conditions
    assert [c.test_accuracy for c in few] == [c.test_accuracy[:2] for c in more]


def test_a_seed_fixes_the_numbers():
    assert str(quick(seed=1)) == str(quick(seed=1)) != str(quick(seed=2))


def test_a_users_loss_is_trained_like_a_built_in_one():
    def summed(logits, labels):
        return tl.cross_entropy(logits, labels, reduction="sum") / len(labels)

    c = by_key(quick(losses=["ce", summed], seeds=3))
    assert_close(c["ordinary", "shared", "summed"].train_accuracy,
                 c["ordinary", "shared", "ce"].train_accuracy)  # fmt: skip


def test_diverging_runs_are_counted(tmp_path):
    wild = {"$x^$": lambda logits, labels: tl.exp(tl.square(logits).sum())}
    study = quick(losses=wild, seeds=2, steps=5)
    assert study.conditions[-1].diverged == [True, True] and "Diverged" in str(study)
    assert study.conditions[-1].test_accuracy == [0, 0]
    assert any("diverged in 2 of 2" in finding for finding in study.findings)
    study.save(tmp_path)
    json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)


def test_the_statistics_agree_with_scipy():
    for wins, losses in [(30, 0), (11, 9), (2, 27), (5, 5), (600, 400)]:
        expected = scipy.stats.binomtest(wins, wins + losses).pvalue
        assert statistics.sign_test(wins, losses) == pytest.approx(expected, rel=1e-12, abs=0)
    for seeds in (2, 3, 6, 30, 1000):
        gaps = np.random.default_rng(0).exponential(size=seeds)
        expected = scipy.stats.ttest_1samp(gaps, 0).confidence_interval()
        reach = np.subtract([statistics.t_interval(gaps), expected], gaps.mean())
        assert_close(*reach, rtol=1e-6)


@pytest.mark.parametrize("seeds", [6, 30])
def test_the_interval_raises_a_false_alarm_one_time_in_twenty(seeds):
    rng, trials = np.random.default_rng(0), 2000
    gaps = rng.binomial(30, 0.8, (trials, seeds)) - rng.binomial(30, 0.8, (trials, seeds))
    alarms = sum(low > 0 or high < 0 for low, high in map(statistics.t_interval, gaps))
    assert scipy.stats.binomtest(alarms, trials, 0.05).pvalue > 0.001


def test_tuning_takes_the_most_accurate_of_the_fastest_rates():
    def pick(steps, accuracy):
        return tuning.tune(np.c_[steps, steps], np.c_[accuracy, accuracy], Settings()).rate

    assert pick([90, 30, 11, 10, 12, 40, np.inf, np.inf], [1, 1, 0.8, 0.7, 0.9, 1, 1, 1]) == 3
    assert pick([9, 4, 2, 1, 2, 2, 3, 3], [1] * 8) == 1  # accuracy cannot separate these
    assert pick([np.inf] * 8, [0.5, 0.6, 0.5, 0.5, 0.5, 0.9, 0.5, 0.5]) == 10
    assert pick([np.inf] * 8, [0] * 8) == Settings().shared_rate


@pytest.mark.parametrize("seed", range(4))
def test_an_easy_table_has_no_winner_whatever_the_seed(seed):
    two = replace(
        IRIS, features=IRIS.features[:100], labels=IRIS.labels[:100], class_names=("a", "b")
    )
    verdict = quick(data=two, seeds=30, seed=seed).verdict
    assert "No loss won by a clear margin from an ordinary start" in verdict


def test_the_verdict_comes_first_and_has_the_tables_numbers(default_study):
    verdict, c = default_study.verdict, by_key(default_study)
    assert " ".join(str(default_study).split()).startswith(verdict) and "p =" not in verdict
    assert verdict.startswith("CE beat MSE from a saturated start (a stress test")
    ce, mse = c["saturated", "tuned", "ce"], c["saturated", "tuned", "mse"]
    for claim in [
        f"a median of {np.median(ce.steps_to_target):g} steps",
        f"never got there in {mse.steps_to_target.count(None)} of 30 runs",
        f"{np.mean(ce.test_accuracy):.1%} with CE and {np.mean(mse.test_accuracy):.1%} with MSE",
        "times smaller than that of CE",
        "No loss won by a clear margin from an ordinary start",
        "CE was faster than MSE, but tuning takes",
    ]:
        assert claim in verdict


def test_a_win_in_speed_alone_says_so_and_gives_the_accuracies(default_study):
    outcomes = {
        replace(c, test_accuracy=[0.8 if c.loss == "ce" else 0.81] * 30): runs
        for c, runs in default_study._results.outcomes.items()
    }
    verdict = tl.study.Study(replace(default_study._results, outcomes=outcomes)).verdict
    assert verdict.startswith("CE beat MSE in training speed from a saturated start")
    assert verdict.count("81.0% with MSE and 80.0% with CE") == 2


@pytest.mark.parametrize("options", [{"steps": 1, "seeds": 30}, {"steps": 100, "seeds": 5}])
def test_a_study_too_small_claims_nothing(options, tmp_path):
    study = quick(**options)
    study.save(tmp_path)
    assert "to show anything" in study.verdict and study.findings == [study.verdict]
    assert options["steps"] > 1 or "stuck" not in (tmp_path / "report.html").read_text("utf-8")


def test_the_report_tells_its_story_in_order(default_study, visit, tmp_path):
    default_study.save(tmp_path)
    page = visit(tmp_path / "report.html", 390, 844, color_scheme="dark")
    assert page.locator("h2").all_inner_texts() == [
        "The answer", "The evidence", "Learning curves", "Across learning rates",
        "Gradient size in each layer", "Gradient against confidence", "A stuck run",
        "The gradient graphs", "Method and limits",
    ]  # fmt: skip
    assert " ".join(page.inner_text(".verdict").split()) == default_study.verdict
    shrunk = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
    assert len(shrunk) == 7 and min(shrunk[:6]) > 0.6  # the graphs keep their width, and scroll
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("table").first.bounding_box()["width"] <= 390
    assert page.locator("ul").first.locator("li").count() == len(default_study.findings)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"


@pytest.mark.parametrize("has_font", [True, False])
def test_odd_names_and_gradients_are_drawn_without_a_warning(has_font, monkeypatch, tmp_path):
    """Matplotlib warns of an empty box, a collapsed layout and a logarithm of nothing."""
    if not has_font:
        monkeypatch.setattr(canvas, "_FONTS", ["DejaVu Sans"])
        assert canvas.Looks(["ce", "零"]).name == {"ce": "CE", "零": "loss 2"}
    names = ("山鸢尾", "<b>", "long " * 40 * has_font + "name")
    losses = {"ce": "ce", "零": lambda logits, labels: (0 * logits).sum()}
    quick(data=replace(IRIS, class_names=names), losses=losses, label_noise=0.1).save(tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "#1: 山鸢尾" in html and "#2: &lt;b&gt;" in html and names[2] in html
    assert "true class and not its noisy label" in html and "against the noisy labels" in html


def test_a_notebook_gets_the_verdict_and_plots_and_a_plain_bar(default_study, monkeypatch, capsys):
    html = default_study._repr_html_()
    assert default_study.verdict[:60] in html and html.count("<img") == 2
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    quick(steps=1, progress=True)
    assert "100%" in capsys.readouterr().out


def test_a_failed_save_leaves_the_earlier_output_whole(tmp_path, no_graphviz):
    quick(steps=1).save(tmp_path)
    assert "needs Graphviz" in (tmp_path / "report.html").read_text()
    (tmp_path / "report.html").unlink()
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (tmp_path / "report.html").mkdir()
    with pytest.raises(IsADirectoryError):
        quick(steps=2).save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == earlier


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"losses": ["hinge"]}, "no loss 'hinge'"),
        ({"losses": [lambda x, y: 0, lambda x, y: 1]}, "its own name"),
        ({"losses": [lambda logits, labels: logits]}, "one number"),
        ({"steps": 1.5}, "steps must be a whole number"),
        ({"target_accuracy": 95}, "such as 0.95"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        quick(**options)


def test_a_loss_added_to_the_table_is_known_everywhere(monkeypatch, tmp_path):
    monkeypatch.setitem(BUILT_IN, "sixth", Entry("The sixth", tl.cross_entropy))
    study = tl.study.compare(losses=list(BUILT_IN), steps=2, seeds=2, progress=False)
    study.save(tmp_path)
    assert "The sixth" in str(study) and "The sixth" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
