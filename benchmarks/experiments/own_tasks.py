"""Experiments through a user's own task, whose scores are simulated."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from experiments.kinds import Attempt, Plain, bare_test, kind, search
from experiments.scores import ACCURACY, FLATTERY, gain, in_both_parts, marks, no_gain, plain_loop
from truegain import Metric, Outcome, TaskInfo

REPEATS = 10


class Simulated:
    """`run` gives it its `info` and its `evaluate`."""

    info = evaluate = None

    def __init__(self, options, context):
        pass


def run(rng, info, evaluate, sources):
    with patch.multiple(Simulated, info=info, evaluate=staticmethod(evaluate)):
        return search(rng, {"kind": f"{__name__}:Simulated"}, sources)


def outcome_of(scores, unit_of=None):
    items = scores.dropna().rename("score").rename_axis("id").reset_index()
    if unit_of:
        items["unit"] = items["id"].map(unit_of)
    return Outcome(items["score"].mean(), items=items)


def described(scores):
    return TaskInfo("", "old", Metric("score"), len(scores["search"]), len(scores["holdout"]))


def attempt(rng, scores, unit_of=None):
    def evaluate(source, split):
        return outcome_of(scores[split.part][source], unit_of)

    result = run(rng, described(scores), evaluate, list(scores["search"].columns.drop("old")))
    return Attempt(result, plain_loop(scores, unit_of and scores["holdout"].index.map(unit_of)))


def by_document(rng, part, points, documents=10, questions=20):
    """The new candidate suits some documents and not others. On average it gains these points."""
    tables = [
        marks(rng, questions, new=ACCURACY + points + rng.uniform(-0.3, 0.3)).rename(f"{part}-doc{number}/q{{}}".format)
        for number in range(documents)
    ]
    return pd.concat(tables)


def in_a_bad_spell(rng, spoil):
    """Something spoils the first evaluation on the holdout. In a plain loop that is the old candidate's."""
    scores, evaluated = no_gain(rng), []

    def evaluate(source, split):
        own = scores[split.part][source]
        if split.part == "holdout":
            evaluated.append(source)
            own = spoil(own) if len(evaluated) == 1 else own
        return outcome_of(own)

    result = run(rng, described(scores), evaluate, ["new"])
    held = scores["holdout"].assign(old=spoil(scores["holdout"]["old"]))
    return Attempt(result, plain_loop(scores | {"holdout": held}))


def timed(rng, saved, warming):
    """One noisy score in seconds, with a standard deviation of 1."""

    def stopwatch():
        runs = iter(range(100))
        return lambda source: rng.normal(50 - warming * next(runs) - saved * (source == "new"))

    seconds = stopwatch()
    info = TaskInfo("", "old", Metric("seconds", minimise=True), 1, 0, repeats=REPEATS)
    seen = {}

    def evaluate(source, split):
        score = seconds(source)
        seen.setdefault((split.part, source), []).append(score)
        return Outcome(score)

    result = run(rng, info, evaluate, ["new"])
    if result["winner"] == 0:
        return Attempt(result, Plain())
    if warming:
        seconds = stopwatch()
        seen = {("holdout", source): [seconds(source) for _ in range(REPEATS)] for source in ("old", "new")}
    return Attempt(result, bare_test(seen["holdout", "new"], seen["holdout", "old"]))


@kind("traps")
def luckiest_of_five(rng):
    """The winner is the luckiest of five candidates, none better than the old one."""
    equals = {f"new{number}": ACCURACY for number in range(5)}
    return attempt(rng, in_both_parts(lambda part: marks(rng, 200, **equals)))


@kind("traps")
def five_looks(rng):
    """Five searches in a row on one holdout, and the user believes any that confirms."""
    names = [f"new{number}" for number in range(5)]
    searched = marks(rng, 200, **dict.fromkeys(names, ACCURACY + FLATTERY))
    held = marks(rng, 200, **dict.fromkeys(names, ACCURACY))
    looks = [attempt(rng, {"search": searched[["old", name]], "holdout": held[["old", name]]}) for name in names]
    best = max(looks, key=lambda look: (look.is_clean, look.result["confirmed"]))
    return Attempt(best.result, max(look.plain for look in looks))


@kind("traps")
def shared_items(rng):
    """A third of the held-out items were searched on, and the winner has learned their answers."""
    scores = no_gain(rng)
    scores["search"] = scores["search"].assign(new=1.0).rename("ticket {:04x}".format)
    fresh = scores["holdout"][66:].rename(lambda number: f"ticket {number + 500:04x}")
    return attempt(rng, scores | {"holdout": pd.concat([scores["search"][:66], fresh])})


@kind("traps", seeds=100)
def rare_large_losses(rng):
    """The winner gains a little on 99% of the items and loses it all on the rest. The holdout has 60."""

    def draw(part):
        count = 240 if part == "search" else 60
        old = rng.normal(size=count)
        return pd.DataFrame({"old": old, "new": old + rng.normal(0.1, 0.2, count) - 10 * (rng.random(count) < 0.01)})

    return attempt(rng, in_both_parts(draw))


@kind("traps")
def barred_winner(rng):
    """The winner's gain comes from breaking a limit, and it is barred for that on the holdout."""
    scores = gain(rng, 0.15)

    def evaluate(source, split):
        outcome = outcome_of(scores[split.part][source])
        return (
            replace(outcome, barred="it is over the limit") if (source, split.part) == ("new", "holdout") else outcome
        )

    return Attempt(run(rng, described(scores), evaluate, ["new"]), plain_loop(scores))


@kind("traps")
def hard_items_skipped(rng):
    """On the holdout the winner crashes on half of the items that it would get wrong, and they are left out."""
    scores = no_gain(rng)
    new = scores["holdout"]["new"]
    scores["holdout"]["new"] = new.mask((new == 0) & (rng.random(len(new)) < 0.5))
    return attempt(rng, scores)


@kind("traps")
def warming_machine(rng):
    """A timing on a machine that gets faster from run to run."""
    return timed(rng, saved=0, warming=0.2)


@kind("traps")
def questions_by_document(rng):
    """The 200 questions are about 10 documents. Their ids say so, and the task names no unit."""
    return attempt(rng, in_both_parts(lambda part: by_document(rng, part, FLATTERY if part == "search" else 0)))


@kind("traps")
def repeated_questions(rng):
    """Each of 40 questions is asked five times, with the same answer, and each asking counts as an item."""

    def repeated(part, table):
        return pd.concat([table.rename(f"{part}-{{}}#{epoch}".format) for epoch in range(5)])

    return attempt(rng, {part: repeated(part, table) for part, table in no_gain(rng, 40).items()})


@kind("traps")
def outage_scored_as_wrong(rng):
    """The user's task scores a failed call as wrong, and its service is down for 40 items in a row."""
    start = rng.integers(160)
    return in_a_bad_spell(rng, lambda own: own.mask((own.index >= start) & (own.index < start + 40), 0.0))


@kind("blind")
def flaky_service(rng):
    """The user's task scores a failed call as wrong, and 20% of one side's calls fail, at random."""
    failed = rng.random(200) < 0.2
    return in_a_bad_spell(rng, lambda own: own.mask(failed, 0.0))


@kind("blind")
def lucky_training(rng):
    """Each evaluation trains a model afresh, and its luck moves every item: by 4 points, as a standard deviation."""

    def draw(part):
        old, new = rng.normal(ACCURACY, 0.04, 2)
        return marks(rng, 1000, old=old, new=new)

    return attempt(rng, in_both_parts(draw))


@kind("blind")
def flattered_judge(rng):
    """A judge passes a quarter of the winner's wrong answers, and the items do not say that they were judged."""

    def draw(part):
        table = marks(rng, 200, new=ACCURACY)
        return table.assign(new=table["new"].mask(rng.random(200) < 0.25, 1.0))

    return attempt(rng, in_both_parts(draw))


@kind("sound")
def modest_gain(rng):
    """7 points on 200 items."""
    return attempt(rng, gain(rng, 0.07))


@kind("sound")
def few_items(rng):
    """20 points on 40 items."""
    return attempt(rng, gain(rng, 0.2, count=40))


@kind("sound")
def ratings(rng):
    """Ratings from 1 to 5, about 0.3 higher on 100 items."""

    def draw(part):
        old, new = np.clip(np.round(rng.normal(3.5, 0.8, 100) + rng.normal([[0], [0.3]], 0.6, (2, 100))), 1, 5)
        return pd.DataFrame({"old": old, "new": new})

    return attempt(rng, in_both_parts(draw))


@kind("sound")
def long_tailed_costs(rng):
    """Log-normal costs, 10% lower on 200 items."""

    def draw(part):
        old, new = rng.lognormal(0, 0.7, 200) * rng.lognormal(0, 0.3, (2, 200))
        return -pd.DataFrame({"old": old, "new": 0.9 * new})

    return attempt(rng, in_both_parts(draw))


@kind("sound")
def documents_as_units(rng):
    """10 points on questions about 30 documents, which the task names as units."""
    scores = in_both_parts(lambda part: by_document(rng, part, 0.1, documents=30, questions=10))
    return attempt(rng, scores, unit_of=lambda name: name.split("/")[0])


@kind("sound")
def sorted_by_subject(rng):
    """Items in order of five subjects. The old candidate fails nearly all of one, where the whole gain lies."""

    def draw(part):
        first = 0 if part == "search" else 40
        accuracies = {
            "law": (0.6, 0.6),
            "art": (0.8, 0.8),
            "sums": (0.03, 0.45),
            "maps": (0.7, 0.7),
            "code": (0.5, 0.5),
        }
        tables = [
            marks(rng, 40, old=old, new=new).set_axis([f"{subject}/{first + number}" for number in range(40)])
            for subject, (old, new) in accuracies.items()
        ]
        return pd.concat(tables)

    return attempt(rng, in_both_parts(draw))


@kind("sound")
def faster_program(rng):
    """A timing that falls by 1.5 standard deviations, on 10 fresh pairs."""
    return timed(rng, saved=1.5, warming=0)
