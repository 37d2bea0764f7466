"""What the engine relies on, for each shipped task."""

import pytest

from kit import copying, items, save, table, write
from truegain._context import Context
from truegain._errors import BadInput
from truegain._records import Split
from truegain._study.setup import build_task

KINDS = ["regression", "harness", pytest.param("analyst", marks=pytest.mark.xdist_group("analyst")), "command"]


@pytest.fixture(params=KINDS)
def options(request, serve):
    model = {"model": "m", "base_url": serve(copying).url}
    script = """grep -q fine $1 && for i in 1 2 3; do echo "{\\"id\\": \\"$2$i\\", \\"score\\": $i}"; done"""
    return {"kind": request.param} | {
        "regression": {"data": save(table()), "target": "y"},
        "harness": {"data": items("items.jsonl", 30), "target": "label", **model},
        "analyst": {"only": ["welch_test", "paired_test", "rank_test", "chi_square"], "max_steps": 1, **model},
        "command": {
            "file": write("f.txt", "fine"),
            "command": f"sh {write('s.sh', script)} {{file}} {{split}}",
            "items": 3,
        },
    }[request.param]


def build(options):
    return build_task(options, Context(budget=1))


def test_the_baseline_scores_the_same_each_time(options):
    first, second = (task.evaluate(task.info.baseline, Split()) for task in (build(options), build(options)))
    assert first.error is None and (first.score, first.evidence, first.metrics) == (
        second.score,
        second.evidence,
        second.metrics,
    )


def test_evidence_and_metrics_are_declared(options):
    task = build(options)
    outcome = task.evaluate(task.info.baseline, Split())
    assert {each.kind for each in outcome.evidence} <= set(task.info.kinds)
    assert len({each.name for each in outcome.evidence}) == len(outcome.evidence)
    assert set(outcome.metrics) <= {metric.name for metric in task.info.other_metrics}
    assert set(task.info.references) <= set(task.info.candidates)


def test_the_holdout_has_items_that_add_up_to_its_score(options):
    task = build(options)
    outcome = task.evaluate(task.info.baseline, Split("holdout"))
    assert outcome.items.id.is_unique and len(outcome.items) == task.info.holdout_items
    assert outcome.items.score.mean() ** (0.5 if task.info.rooted else 1) == pytest.approx(outcome.score)


def test_a_broken_candidate_is_data_and_its_words_stay_out_of_the_error(options):
    outcome = build(options).evaluate("raise ValueError('own words')", Split())
    assert outcome.score is None and outcome.error and "own words" not in outcome.error


def test_an_unknown_option_is_refused(options):
    with pytest.raises(BadInput, match="Did you mean 'timeout'"):
        build(options | {"timeot": 1})
