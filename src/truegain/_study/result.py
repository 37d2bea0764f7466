"""A run as one JSON object. It holds no path and no clock time, so the same run gives the same object."""

from dataclasses import asdict
from typing import Any

from truegain._stats import verdict
from truegain._study import hypotheses, process, systems, words
from truegain._study.brief import front, rights
from truegain._study.caveats import caveats
from truegain._study.closing import REFERENCE
from truegain._study.gain import as_json, gain_over, holdout_error, holdout_score
from truegain._study.history import History, Search, Trial
from truegain._study.process import mean

DECIDED = ("name", "verdict", "estimate", "interval", "p", "p_holm", "n")


def decisions(history: History) -> dict[str, Any]:
    """What the verdict's event holds, and `verify` computes again."""
    if history.plan.single:
        return _gain(history, history.searches[0])
    return {"hypotheses": [{key: each[key] for key in DECIDED} for each in hypotheses.registered(history)]}


def result(history: History) -> dict[str, Any]:
    """Nothing of the holdout is in it until every search has ended and the verdict is on record."""
    plan, finished = history.plan, bool(history.verdict)
    spent = [trial for search in history.searches for trial in search.spent]
    cost = history.stops[-1]["spent"] if history.stopped else asdict(history.usage)  # with the trial that was cut short
    return {
        "name": plan.name,
        "finished": finished,
        "stopped": history.stopped,
        **(_search(history, history.searches[0]) if plan.single else _study(history)),
        "hypotheses": hypotheses.registered(history) if finished else [],
        "trials": len(spent),
        "failed": sum(trial.status == "failed" for trial in spent),
        "cost": {key: value for key, value in cost.items() if key != "seconds"},
        "warnings": caveats(history),
    }


def leaderboard(history: History) -> list[dict[str, Any]]:
    return [
        {"task": search.task, "arm": search.arm, "replicate": search.replicate} | trial_row(search, trial)
        for search in history.searches
        for trial in search.trials
        if trial.done
    ]


def trial_row(search: Search, trial: Trial) -> dict[str, Any]:
    moved = process.movement(search, trial)
    return {
        "trial": trial.number,
        "parent": trial.parent,
        "status": trial.status,
        "score": trial.score,
        "error": trial.error or (trial.outcome and trial.outcome.barred),
        "edit": trial.rationale and trial.rationale.edit,
        "expected_gain": moved["expected_gain"],
        "real_gain": moved["real_gain"],
        "metrics": dict(trial.outcome.metrics) if trial.outcome else {},
    }


def pareto(search: Search) -> list[Trial]:
    """The trials that no other beats on both the score and the cost."""
    points = {
        trial.number: (-search.gain(0, trial.score or 0), trial.outcome.metrics[search.info.cost])
        for trial in search.trials
        if trial.status == "ok" and trial.outcome and search.info.cost and search.info.cost in trial.outcome.metrics
    }
    return [search.trials[number] for number in front(points)]


def _gain(history: History, search: Search) -> dict[str, Any]:
    effect = gain_over(history, search, "baseline")
    return {"gain": as_json(effect), "confirmed": bool(effect and verdict(effect, effect.p) == "supported")}


def _search(history: History, search: Search) -> dict[str, Any]:
    finished, best = bool(history.verdict), search.winner or search.best
    found = {
        "metric": search.info.metric.name,
        "minimise": search.info.metric.minimise,
        "baseline": {
            "search": search.trials[0].score,
            "holdout": holdout_score(search, "baseline") if finished else None,
        },
        "best": {"search": best.score, "holdout": holdout_score(search) if finished else None},
        "winner": best.number,
        **(_gain(history, search) if finished else {"gain": as_json(None), "confirmed": False}),
        "references": _references(history, search) if finished else [],
        "front": [{"trial": t.number, "score": t.score, "cost": _cost(search, t)} for t in pareto(search)],
        "model": history.refitted_model(search) or history.file(best.outcome, "model.txt"),
        "noise_floor": systems.noise_floor(history, [search]),
        "confinement": best.outcome and best.outcome.confinement,
    }
    failures = [
        f"the {role} failed on the holdout: {e}"
        for role in ("baseline", "winner")
        if (e := holdout_error(search, role))
    ]
    sentence = words.on_search(found, next(iter(failures), None), search.info.unit) if finished else None
    return found | {"sentence": sentence or "The search is unfinished, so the holdout is still sealed."}


def _cost(search: Search, trial: Trial) -> float | None:
    return trial.outcome.metrics.get(search.info.cost or "") if trial.outcome else None


def _references(history: History, search: Search) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "score": stored.score,
            "error": stored.error,
            "metrics": dict(stored.metrics),
            "gain": as_json(gain_over(history, search, REFERENCE + name) if stored.split.part == "holdout" else None),
        }
        for name in search.info.references
        if (stored := search.closing.get(REFERENCE + name))
    ]


def _study(history: History) -> dict[str, Any]:
    plan, finished = history.plan, bool(history.verdict)
    return {
        "plan": history.frozen["hash"],
        "arms": [_arm(history, task, arm) for task in plan.tasks for arm in plan.arms],
        "exploratory": hypotheses.exploratory(history) if finished else [],
        "process": process.by_kind(process.steps(history)),
        "prompt_effects": [
            {"task": task} | each for task in plan.tasks if finished for each in systems.prompt_effects(history, task)
        ],
    }


def _arm(history: History, task: str, arm: str) -> dict[str, Any]:
    searches, finished = history.select(task, arm), bool(history.verdict)
    info, budget = searches[0].info, history.plan.budget
    on_search = [(search.winner or search.best).score for search in searches]
    on_holdout = [holdout_score(search) if finished else None for search in searches]
    held = [search.closing["winner"] for search in searches if finished and "winner" in search.closing]
    each = [process.search_metrics(search, budget, _target(history, search)) for search in searches if budget]
    yardstick = [search.closing.get(REFERENCE + name) for search in searches for name in info.references[:1]]
    return {
        "task": task,
        "arm": arm,
        "sees": rights(history, searches[0]),
        "metric": info.metric.name,
        "search": mean(on_search),
        "holdout": mean(on_holdout),
        "search_scores": on_search,
        "holdout_scores": on_holdout,
        "yardstick": mean([stored.score for stored in yardstick if stored and finished]),
        "metrics": {m.name: mean([stored.metrics.get(m.name) for stored in held]) for m in info.other_metrics},
        "failed_trials": sum(trial.status == "failed" for search in searches for trial in search.spent),
        "failed_on_holdout": sum(bool(finished and holdout_error(search, "winner")) for search in searches),
        "search_metrics": {name: mean([one[name] for one in each]) for name in (each[0] if each else ())},
        "noise_floor": systems.noise_floor(history, searches),
        "wrong_answers": systems.attribution(history, searches) if finished else None,
    }


def _target(history: History, search: Search) -> float | None:
    """The plan's, or else the score that every arm reached in this replicate."""
    if history.plan.target_score is not None:
        return history.plan.target_score
    arms = len(history.plan.arms)
    group = history.searches[search.number // arms * arms :][:arms]
    scores = [score for other in group if (score := other.best.score) is not None]
    return min(scores, key=lambda score: search.gain(0, score), default=None)
