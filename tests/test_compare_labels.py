"""A judge's scores, corrected by people's."""

import numpy as np
import pandas as pd
import pytest

from truegain._core.results import Answers, Gain, Verdict
from truegain._stats import conclusion
from truegain._verdict.labels import Labels

JUDGED = Verdict(
    old="a",
    new="b",
    metric="score",
    minimise=False,
    before=0.6,
    after=0.7,
    level=0.05,
    gain=Gain(estimate=0.1, p=0.001),
    conclusion="better",
    checks=[],
    answers=Answers(),
    changes=None,
)


def marked(gain=0.0, count=1000, seed=0):
    """People's scores, and those of a judge that passes 10% of the old side's wrong answers and 40% of the new's."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"old": rng.random(count) < 0.6, "new": rng.random(count) < 0.6 + gain})
    judge = people | (rng.random((count, 2)) < [0.1, 0.4])
    return people.astype(float), judge.astype(float)


def labels(judge, people, **more):
    old, new = (pd.DataFrame({"score": judge[side], "unit": judge.index}) for side in ("old", "new"))
    return Labels(old, new, people, **more)


def statuses(verdict):
    return {check.name: check.status for check in verdict.checks}


def test_a_leaning_judge_seldom_shows_a_gain():
    samples = [marked(seed=seed) for seed in range(200)]
    found = [conclusion(labels(judge, people[:100]).effect) for people, judge in samples]
    assert found.count("better") <= 10


def test_the_corrected_verdict_is_on_peoples_scale():
    people, judge = marked(count=10_000)
    found = labels(judge, people[:2000]).correct(JUDGED, is_drawn=True)
    assert found.verdict.after - found.verdict.before == pytest.approx(found.verdict.gain.estimate)
    assert found.verdict.before == pytest.approx(0.6, abs=0.02)
    assert [each.same for each in found.agreement] == list((people == judge)[:2000].mean())
    assert "random draw" not in " ".join(found.verdict.notes)


@pytest.mark.parametrize(("minimise", "expected"), [(False, "better"), (True, "worse")])
def test_a_real_difference_survives_in_either_direction(minimise, expected):
    people, judge = marked(gain=0.2)
    assert conclusion(labels(judge, people[:200], minimise=minimise).effect) == expected


def test_labels_that_were_picked_are_doubted():
    people, judge = marked()
    drawn, picked = people[:100], people[judge["old"] != judge["new"]][:100]
    assert statuses(labels(judge, drawn).correct(JUDGED, is_drawn=False).verdict)["random_labels"] == "passed"
    assert statuses(labels(judge, picked).correct(JUDGED, is_drawn=False).verdict)["random_labels"] == "doubt"


def test_fifty_ties_do_not_rule_out_a_loss_of_five_points():
    """A loss of five points that the judge cannot see leaves 50 labels all tied in 8% of draws."""
    ties = pd.DataFrame({"old": [1.0] * 1000, "new": 1.0})
    assert conclusion(labels(ties, ties[:50], margin=0.05).effect, 0.05) == "cannot tell"
    assert conclusion(labels(ties, ties[:200], margin=0.05).effect, 0.05) == "no worse"
