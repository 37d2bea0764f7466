"""A run in the terminal: its leaderboard, its verdict and the next command."""

import shlex
from typing import Any

from truegain._cli.output import say, table, warn
from truegain._study import external, words
from truegain._study.history import History
from truegain._study.result import leaderboard, pareto
from truegain._study.words import number
from truegain._text import clipped

MOST_TRIALS = 30
MOST_MODEL_CHARACTERS = 8_000


def show_warnings(warnings: list[str]) -> tuple[str, ...]:
    for warning in dict.fromkeys(warnings):
        warn(warning)
    return tuple(warnings)


def show_result(history: History, found: dict[str, Any]) -> None:
    if history.plan.single:
        _show_search(history, found)
    else:
        _show_study(found)
    if found["cost"]["calls"]:
        say(words.on_cost(found["cost"]))
    say(f"\n{_next(history)}")


def _show_search(history: History, found: dict[str, Any]) -> None:
    if not (rows := leaderboard(history)) and not found["finished"]:
        say(found["sentence"])
        return
    shown = [row for row in rows if row["trial"] in (0, found["winner"]) or row["trial"] >= len(rows) - MOST_TRIALS]
    search = history.searches[0]
    cost = search.info.cost
    table(
        ["trial", found["metric"], cost or "", "expected gain", "real gain", "edit"],
        [
            [
                f"{row['trial']}{'*' * (row['trial'] == found['winner'])}",
                number(row["score"], 6) if row["status"] == "ok" else row["status"],
                *(_optional(value) for value in (row["metrics"].get(cost), row["expected_gain"], row["real_gain"])),
                clipped(row["error"] or row["edit"] or "the starting candidate", 100),
            ]
            for row in shown
        ],
    )
    if found["model"]:
        say(f"\n{words.on_model(history)}\n{clipped(found['model'], MOST_MODEL_CHARACTERS)}")
    if measures := words.on_measures(search):
        say(f"\n{measures}")
    before, after = (number(found[role]["search"]) for role in ("baseline", "best"))
    optimism = f"In the search, {found['metric']} went from {before} to {after}. That figure is optimistic."
    say(f"\n{optimism}" if len(rows) > 1 else "")
    for reference in found["references"][:1]:
        say(words.on_reference(reference, found["metric"]))
    say(found["sentence"], "bold green" if found["confirmed"] else "bold")


def _show_study(found: dict[str, Any]) -> None:
    repeated = any(arm["noise_floor"] for arm in found["arms"])
    table(
        ["task", "arm", "metric", "search", "holdout", "failed trials", "flipped on a repeat" * repeated],
        [
            [
                *(
                    arm["task"],
                    arm["arm"],
                    arm["metric"],
                    _optional(arm["search"], 4),
                    _optional(arm["holdout"], 4),
                ),
                arm["failed_trials"],
                arm["noise_floor"] and "{flipped_outcomes} of {items}".format(**arm["noise_floor"]),
            ]
            for arm in found["arms"]
        ],
    )
    for each in found["exploratory"]:
        effect = f"{number(each['estimate'], 3)} ({words.span(each['interval'])}), p = {words.p_value(each['p'])}"
        say(f"Exploratory: {each['name']}: {each['missing'] or each['scale'] + ' ' + effect}")
    for each in found["hypotheses"]:
        say(f"\n{each['sentence']}", "bold green" if each["verdict"] == "supported" else "bold")
        if not each["missing"]:
            say(f"The unit is the {each['unit']}. The verdict covers {each['covers']}.")
    if not found["finished"]:
        say("\nThe study is unfinished, so there is no verdict and the holdouts are still sealed.", "bold")


def _next(history: History) -> str:
    folder, search = shlex.quote(str(history.ledger.folder)), history.searches[0]
    if history.verdict:
        predicts = history.plan.single and "final" in search.info.extra_parts
        command = f"predict {folder} NEW_DATA" if predicts else f"export {folder}"
        return f"Report: {history.ledger.folder / 'report.html'}\nNext: truegain {command}"
    if external.waiting(history):
        return f"Next: truegain ask {folder}"
    if history.plan.choose and search.ended and not search.winner:
        front = ", ".join(str(trial.number) for trial in pareto(search))
        return f"On the front: trials {front}. Next: truegain choose {folder} TRIAL"
    return "Next: run the same command to resume" + (", with a higher cap." if history.stopped else ".")


def _optional(value: float | None, digits: int = 3) -> str:
    return "" if value is None else number(value, digits)
