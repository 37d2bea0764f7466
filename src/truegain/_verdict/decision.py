"""The decision: computed once when a run ends, shown from the record ever after, and computed again by `verify`."""

from dataclasses import replace

from truegain._core.events import BASELINE, WINNER, Role
from truegain._core.items import have_same_ids
from truegain._core.results import BriefDecision, Decision, Look
from truegain._history import History, Search
from truegain._stats import Effect, units_needed
from truegain._verdict import hypotheses
from truegain._verdict.checks import failures, worst_of_each
from truegain._verdict.checks.matchup import Matchup, Side
from truegain._verdict.contrast import as_gain
from truegain._verdict.holdout import holdout_items
from truegain._verdict.rules import level_of, rules_of
from truegain._verdict.sentences import on_hypothesis


def decide(history: History) -> Decision:
    look = Look(history.look.number, level_of(history)) if history.look else None
    if history.plan.single:
        return replace(_of_one_search(history, history.searches[0]), look=look)
    return Decision(look=look, hypotheses=hypotheses.registered(history), exploratory=hypotheses.exploratory(history))


def _of_one_search(history: History, search: Search) -> Decision:
    rules, effect = rules_of(history), gain_over(history, search, BASELINE)
    baseline, winner = (Side(history, search, role, f"the {role.name}") for role in (BASELINE, WINNER))
    checks = worst_of_each(rules.checks(Matchup(history, baseline, winner, level_of(history), by_items=True)))
    references = {
        role.reference: as_gain(gain_over(history, search, role))
        for role, stored in search.closing.items()
        if role.name == "reference" and stored.split.part == "holdout"
    }
    decision = Decision(gain=as_gain(effect), checks=checks, references=references)
    if failures(checks):
        return replace(decision, conclusion="invalid")
    if effect is None:
        return decision
    conclusion = rules.conclusion(effect, effect.p, None)
    confirmed = rules.verdict(effect, effect.p, None) == "supported"
    needed = units_needed(effect) if conclusion == "cannot tell" else None
    return replace(decision, conclusion=conclusion, confirmed=confirmed, units_needed=needed)


def recorded(history: History) -> Decision:
    """The decision on record, which is empty until the run has ended."""
    if not isinstance(history.decision, BriefDecision):
        return history.decision or Decision()
    # Format 1 kept the verdicts and their figures. What stands beside them is computed by its rules.
    brief, whole = history.decision, decide(history)
    claims = [replace(claim, **vars(kept)) for claim, kept in zip(whole.hypotheses, brief.hypotheses, strict=True)]
    worded = [replace(claim, sentence=on_hypothesis(claim, level_of(history))) for claim in claims]
    return replace(whole, gain=brief.gain, confirmed=brief.confirmed, hypotheses=worded)


def gain_over(history: History, search: Search, role: Role) -> Effect | None:
    """The winner's gain over the baseline or a reference point."""
    reference, winner = holdout_items(history, search, role), holdout_items(history, search)
    if reference is None or winner is None or not have_same_ids(reference, winner):
        return None
    return rules_of(history).test(search, reference, winner.loc[reference.index], level_of(history))
