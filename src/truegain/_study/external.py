"""`ask` and `tell`: a person or an outside agent is the proposer."""

import logging
import shutil
from pathlib import Path
from typing import Any

from truegain._errors import BadInput
from truegain._proposers import workspace
from truegain._proposers.proposal_text import BadProposal
from truegain._records import Brief, Proposal
from truegain._study.brief import briefs, visible
from truegain._study.engine import Engine
from truegain._study.history import History, Search, Trial
from truegain._study.runner import run


def waiting(history: History) -> tuple[Search, Trial] | None:
    """The trial whose proposal must come from outside next."""
    pending = [
        (search, trial)
        for search in history.searches
        if history.plan.proposer_of(search.arm)["kind"] == "external"
        for trial in search.trials[1:]
        if not trial.proposed
    ]
    return min(pending, key=lambda pair: pair[1].number, default=None)


def ask(engine: Engine) -> dict[str, Any]:
    """Asking again names the same workspace, and leaves what was written in it."""
    _check_external(engine)
    run(engine)
    if not (pair := waiting(engine.history)):
        return {"workspace": None, "trial": None, "trials_left": 0, "finished": bool(engine.history.verdict)}
    folder, brief = _folder(engine, *pair), _brief(engine, *pair)
    if not folder.exists():
        draft = folder.with_name(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        template = engine.history.ledger.text(engine.history.frozen["prompts"]["designer"])
        workspace.write_workspace(brief, draft, template)
        draft.rename(folder)
    return {
        "workspace": str(folder),
        "trial": pair[1].number,
        "trials_left": brief.trials_left,
        "finished": False,
    }


def tell(engine: Engine, *, rationale_only: bool) -> dict[str, Any]:
    """A workspace that holds no proposal yet is refused, and spends no trial."""
    _check_external(engine)
    pair = waiting(engine.history)
    if not pair or not (folder := _folder(engine, *pair)).is_dir():
        done = "The search has ended." if not pair and all(s.ended for s in engine.history.searches) else ""
        raise BadInput(done or f"No workspace is open. First run: truegain ask {engine.history.ledger.folder}")
    (search, trial), brief = pair, _brief(engine, *pair)
    try:
        rationale = trial.rationale or workspace.read_rationale(folder)
        first = not workspace.is_edited(folder, brief)
        source = None if rationale_only else workspace.read_candidate(folder, brief)
    except BadProposal as flaw:
        raise BadInput(f"{flaw} No trial was spent. The workspace is {folder}") from None
    if not trial.rationale:
        engine.seal(search, trial, rationale, first=first)
    elif _is_rewritten(folder, trial):
        logging.getLogger("truegain").warning("The rationale was already sealed, so your change to it is ignored.")
    if source:
        engine.tell(search, trial, Proposal(rationale, source, confinement="trust"))
        run(engine)
    seen = visible(engine.history, search, trial)
    return {
        "trial": trial.number,
        "sealed_first": trial.sealed_first,
        "score": seen.score,
        "error": seen.error,
        "trials_left": brief.trials_left - bool(source),
        "finished": bool(engine.history.verdict),
    }


def _is_rewritten(folder: Path, trial: Trial) -> bool:
    try:
        return workspace.read_rationale(folder) != trial.rationale
    except BadProposal:
        return True


def _check_external(engine: Engine) -> None:
    if not any(engine.plan.proposer_of(arm)["kind"] == "external" for arm in engine.plan.arms):
        raise BadInput("This run has a proposer of its own. `ask` and `tell` need --proposer external.")


def _folder(engine: Engine, search: Search, trial: Trial) -> Path:
    name = f"{trial.number:03}" if engine.plan.single else f"{search.number:03}-{trial.number:03}"
    return engine.history.ledger.folder.resolve() / "workspaces" / name


def _brief(engine: Engine, search: Search, trial: Trial) -> Brief:
    first = next(each.number for each in search.trials if each.step == trial.step)
    return briefs(engine.history, search, first)[trial.number - first]
