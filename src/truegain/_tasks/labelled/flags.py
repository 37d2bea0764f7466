"""The flags of every task with labelled items."""

from collections.abc import Mapping

from truegain._core.flags import GROUP, JUDGE, METRIC, TARGET, Flag


def _as_in_a_plan(columns: list[str]) -> str | list[str]:
    """Stored plans hold a lone column as text, and resume only if it is spelled the same."""
    return columns[0] if len(columns) == 1 else columns


FLAGS = (
    TARGET,
    Flag("input", "COL", "A column that the model is asked about. Repeatable.", list[str], _as_in_a_plan),
    GROUP,
    Flag("val", "FILE", "The items that candidates are selected on."),
    Flag("train_size", "N", "Learn from only N items.", int),
    Flag("rollouts", "N", "Sample N answers for each item.", int),
    Flag("scoring", "HOW", "label, exact, set, number, choice, any, fields, overlap or judge."),
    METRIC,
    Flag("scorer", "FILE:NAME", "Mark the answers with this Python function."),
    JUDGE,
    Flag("rubric", "FILE", "What the judge is to look for."),
    Flag("second_judge", "MODEL", "Have this model, at --base-url, mark the holdout too.", names_model=True),
)


def when_scoring(options: Mapping[str, object]) -> Mapping[str, object]:
    """With no file to score, `score` takes the items that a search would select on, and leaves the holdout sealed."""
    return {"holdout": 0} if "val" in options else {}
