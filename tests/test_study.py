import json
import re

import numpy as np
import pytest
import scipy.stats
from samples import assert_close

import tinygrad_losses as tl
from tinygrad_losses.losses.table import BUILT_IN, Entry
from tinygrad_losses.study import findings, training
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
    assert "MAE beats CE" in study.findings[1]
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
    assert any("edge of its grid" in finding for finding in study.findings)
    study.save(tmp_path)
    json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)


def test_the_statistics_agree_with_scipy():
    for wins, losses in [(30, 0), (11, 9), (2, 27), (5, 5), (600, 400)]:
        expected = scipy.stats.binomtest(wins, wins + losses).pvalue
        assert findings.sign_test(wins, losses) == pytest.approx(expected, rel=1e-12, abs=0)
    gaps = np.random.default_rng(0).exponential(size=30)
    expected = scipy.stats.bootstrap([gaps], np.mean, method="percentile", rng=0)
    assert_close(findings.bootstrap(gaps), expected.confidence_interval, rtol=0.03)


def test_the_report_tells_its_story_in_order(default_study, visit, tmp_path):
    default_study.save(tmp_path)
    page = visit(tmp_path / "report.html", 390, 844)
    assert page.locator("h2").all_inner_texts() == [
        "The result", "Learning curves", "Across learning rates", "Gradient size in each layer",
        "Gradient against confidence", "A stuck run", "The gradient graphs", "Method and limits",
    ]  # fmt: skip
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("table").bounding_box()["width"] <= 390
    assert page.locator("ul").first.locator("li").all_inner_texts() == default_study.findings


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
