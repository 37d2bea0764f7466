"""Every figure that a run has the data for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from truegain._report import study_figures
from truegain._report.drawing import Figure
from truegain._report.item_figures import item_figures
from truegain._report.search_figures import search_figures
from truegain._study.history import History

MOST_TASKS = 12  # that get figures of their own
MOST_ROWS = 40


def figures(history: History, found: Mapping[str, Any]) -> list[Figure]:
    if history.plan.single:
        return list(search_figures(history, found))
    drawn = list(_forests(found))
    for number, task in enumerate(list(history.plan.tasks)[:MOST_TASKS], 1):
        own = _of_task(history, task, [arm for arm in found["arms"] if arm["task"] == task])
        several = len(history.plan.tasks) > 1
        drawn += [replace(f, name=f"{f.name}-{number}", title=f"{f.title}: {task}") if several else f for f in own]
    return drawn + list(study_figures.power_curve(history))


def _forests(found: Mapping[str, Any]) -> Iterator[Figure]:
    """One for each scale, since differences on two scales cannot share an axis."""
    by_scale: dict[str, list[dict[str, Any]]] = {}
    for each in (*found["hypotheses"], *found["exploratory"]):
        if not each["missing"]:
            name = f"{' + '.join(each['better'])} over {' + '.join(each['than'])}{'' if 'verdict' in each else '*'}"
            alone = each["tasks"][0] if len(each["tasks"]) == 1 else {}
            own = [task | {"name": f"in {task['task']}"} for task in each["tasks"] if not alone]
            by_scale.setdefault(each["scale"], []).extend(
                [each | {"name": name, "bootstrap": alone.get("bootstrap")}, *own]
            )
    for number, (scale, rows) in enumerate(by_scale.items()):
        figure = study_figures.forest(rows[:MOST_ROWS], scale)
        star = " A star marks an exploratory comparison." * any(row["name"].endswith("*") for row in rows)
        yield replace(figure, name=f"forest-{number + 1}" if number else "forest", caption=figure.caption + star)


def _of_task(history: History, task: str, arms: list[dict[str, Any]]) -> Iterator[Figure]:
    if history.plan.budget and any(arm["search"] is not None for arm in arms):
        yield study_figures.curves(history, task)
    if any(arm["holdout"] is not None for arm in arms):
        yield study_figures.pairs(arms)
    yield from item_figures(history, task, arms)
