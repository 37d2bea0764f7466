"""Checks that both sides met the same conditions: model, service, code and files."""

import math
from collections import defaultdict

import pandas as pd
import scipy

from truegain._core.events import Registered, Upgraded
from truegain._core.items import Items
from truegain._core.stored import Stored
from truegain._history.versions import version_changes
from truegain._stats import ALPHA, mcnemar
from truegain._text import counted, listed
from truegain._verdict.checks.matchup import Finding, Matchup, Side, check
from truegain._verdict.holdout import holdout_error

CHANCE = 0.001  # a check fails only on what chance would all but never give
AFRESH = "confirm afresh, with no new search: truegain search --continue-from DIR --budget 0 --out NEW_DIR"
CURES = {
    "cut off": "Raise max_tokens, or turn reasoning off",
    "prompt cut": "Raise the server's context length",
    "timed out": "Raise the timeout",
}


@check
def both_scored(matchup: Matchup) -> Finding:
    if not any(side.search.closing for side in matchup.sides) or not _has_holdout(matchup.other):
        return Finding("not run", "No holdout was kept.")
    for side in matchup.sides:
        error = holdout_error(side.search, side.role)
        if error and not side.held_out:
            return Finding("failed", f"{_capital(side.name)} has no score: {error}. Mend it first.")
    for side in matchup.sides:
        if error := holdout_error(side.search, side.role):
            found = f"{_capital(side.name)} failed on the holdout, and scores as its baseline: {error}."
            return Finding("doubt", f"{found} Do not use it as it is.")
    if not matchup.pairs and all(side.items is not None for side in matchup.sides):
        cure = "What one side left out may be what it found hard. Give every item a score, the worst if need be."
        return Finding("failed", f"The two sides were not scored on the same items. {cure}")
    return _on_barred(matchup) or Finding("passed", "Both sides were scored on the holdout.")


@check
def same_model(matchup: Matchup) -> Finding:
    held = _answered_by([stored for side in matchup.sides for stored in side.held_out])
    if not held:
        return Finding("not run", "No server named the model that answered.")
    for asked, names in held.items():
        if len(names) > 1:
            seen = f"On the holdout, calls to {asked} were answered by {listed(sorted(names))}."
            return Finding("failed", f"{seen} Name a model that stays the same, and {_afresh(matchup)}")
    before = _answered_by([side.trial.outcome for side in matchup.sides if side.trial.outcome])
    for asked, names in held.items():
        if others := before.get(asked, names) - names:
            seen = f"{listed(sorted(others))} answered in the search, and {min(names)} on the holdout."
            return Finding("doubt", f"{seen} The result holds for the second. A search on it may find more.")
    return Finding("passed", "Both sides were answered by the same model.")


@check
def same_code(matchup: Matchup) -> Finding:
    history = matchup.history
    moments = {
        moment
        for side in matchup.sides
        for role, moment in side.search.upgrades_at_closing.items()
        if role.name == side.role.name
    }
    if len(moments) > 1:
        versions: list[Registered | Upgraded] = [history.frozen.event, *history.upgrades]
        changes = listed(list(version_changes(versions[min(moments)], versions[max(moments)])) or ["the versions"])
        return Finding("failed", f"Between the two sides' scores, {changes}. Keep one set, and {_afresh(matchup)}")
    return Finding("passed", "Both sides were scored under the same versions of truegain and its libraries.")


@check
def frozen_files(matchup: Matchup) -> Finding:
    evaluations = []
    for side in matchup.sides:
        own = side.search.trials[len(side.search.inherited) :]
        evaluations += [*(trial.outcome for trial in own if trial.outcome), *side.search.closing.values()]
    if changed := sorted({name for stored in evaluations for name in stored.changed}):
        seen = f"{listed(changed)} changed during the run, so not every score came from the frozen evaluator."
        return Finding("failed", f"{seen} Put it back, keep the proposer from it, and search again in a new folder.")
    return Finding("passed", "The frozen files were unchanged at each evaluation.")


@check
def even_mishaps(matchup: Matchup) -> Finding:
    """A mishap is a reply that was empty, refused or cut off, or a call that failed. Its item counts as wrong."""
    if not matchup.pairs or not any("mishap" in items for items in matchup.pairs):
        return _by_zeros(matchup) or Finding("not run", "The items do not say whether their calls went wrong.")
    hits = [_hit(items) for items in matchup.pairs]
    counts = [int(hit.sum()) for hit in hits]
    if mcnemar(int((hits[0] & ~hits[1]).sum()), int((hits[1] & ~hits[0]).sum())) >= ALPHA:
        return Finding("passed", f"Calls went wrong about equally often: for {counts[0]} and {counts[1]} items.")
    worse = 0 if counts[0] > counts[1] else 1
    side, kind = matchup.sides[worse], matchup.pairs[worse]["mishap"][hits[worse]].mode()[0]
    seen = (
        f"Calls went wrong (mostly: {kind}) for {counted(counts[worse], 'item')} of {side.name}, "
        f"and for {counts[1 - worse]} of {matchup.sides[1 - worse].name}."
    )
    if _is_unlike_its_search(side, counts[worse], len(hits[worse])):
        cause = "In the search they did not, so the service is the likely cause."
        return Finding("failed", f"{seen} {cause} When it is well again, {_afresh(matchup)}")
    if matchup.rests_on(hits[0] | hits[1]):
        cure = CURES.get(kind, "Read those items in `truegain export`")
        return Finding("doubt", f"{seen} Without those items no difference is shown. {cure}.")
    return Finding("passed", f"{seen} The result is the same without them.")


def _on_barred(matchup: Matchup) -> Finding | None:
    """A search sets aside a winner that breaks a rule. A candidate that the user gave has nothing to fall back on."""
    plan, side = matchup.history.plan, matchup.other
    barred = next((stored.barred for stored in side.held_out if stored.barred), None)
    if not barred or not (plan.is_fixed or plan.single):
        return None
    seen = f"{_capital(side.name)} is barred: {barred}. Its score may be one that it could not earn in use."
    return Finding("doubt" if plan.single else "failed", f"{seen} Mend it first.")


def _has_holdout(side: Side) -> bool:
    return any(role.name == side.role.name for role in side.search.closing)


def _answered_by(evaluations: list[Stored]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for stored in evaluations:
        for asked, answered in stored.served:
            names[asked].add(answered)
    return names


def _hit(items: Items) -> pd.Series:
    return items["mishap"].fillna("") != "" if "mishap" in items else pd.Series(False, items.index)


def _by_zeros(matchup: Matchup) -> Finding | None:
    """An evaluator may score a failed call as 0. An outage is then a stretch of zeros that its search did not have."""
    for side, items in zip(matchup.sides, matchup.pairs or (), strict=False):
        stretch = _longest_zeros(items)
        if side.search_items is None or not stretch.any() or _has_like_stretch(side.search_items, stretch.mean()):
            continue
        elsewhere = ((items["score"][~stretch] == 0).sum() + 1) / ((~stretch).sum() + 2)
        if len(items) * elsewhere ** stretch.sum() < CHANCE and matchup.rests_on(stretch):
            seen = (
                f"{_capital(side.name)} scored 0 on {counted(stretch.sum(), 'item')} in a row, from "
                f"{stretch.idxmax()!r} on, and had no such stretch in the search. Without them no difference is shown."
            )
            return Finding("doubt", f"{seen} If a service was down, {_afresh(matchup)}")
    return None


def _longest_zeros(items: Items) -> pd.Series:
    """Marks the longest stretch of items that scored 0."""
    zero = items["score"] == 0
    stretches = (~zero).cumsum()
    return zero & (stretches == zero.groupby(stretches).sum().idxmax())


def _has_like_stretch(searched: Items, share: float) -> bool:
    """As where items are sorted by subject, and a candidate fails nearly all of one."""
    zeros = (searched["score"] == 0).rolling(math.ceil(share * len(searched))).mean()
    return bool(zeros.max() >= 0.9)


def _is_unlike_its_search(side: Side, hits: int, items: int) -> bool:
    """A candidate that brings mishaps on itself did so in the search too."""
    if side.search_items is None:
        return False
    before = _hit(side.search_items)
    table = [[hits, items - hits], [int(before.sum()), int((~before).sum())]]
    return bool(scipy.stats.fisher_exact(table, alternative="greater").pvalue < CHANCE)


def _afresh(matchup: Matchup) -> str:
    return AFRESH if matchup.history.plan.single else "run it again in a new folder."


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
