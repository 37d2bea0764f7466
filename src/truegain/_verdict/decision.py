"""The decision: computed once when a run ends, shown from the record ever after, and computed again by `verify`."""

from dataclasses import replace

from truegain._core.events import BASELINE, Role
from truegain._core.items import have_same_ids
from truegain._core.results import BriefDecision, Decision
from truegain._history import History, Search
from truegain._stats import Effect
from truegain._verdict import hypotheses
from truegain._verdict.contrast import as_gain
from truegain._verdict.holdout import holdout_items
from truegain._verdict.rules import rules_of
from truegain._verdict.sentences import on_hypothesis


def decide(history: History) -> Decision:
    if not history.plan.single:
        return Decision(hypotheses=hypotheses.registered(history), exploratory=hypotheses.exploratory(history))
    search = history.searches[0]
    effect = gain_over(history, search, BASELINE)
    references = {
        role.reference: as_gain(gain_over(history, search, role))
        for role, stored in search.closing.items()
        if role.name == "reference" and stored.split.part == "holdout"
    }
    confirmed = effect is not None and rules_of(history).verdict(effect, effect.p, None) == "supported"
    return Decision(gain=as_gain(effect), confirmed=confirmed, references=references)


def recorded(history: History) -> Decision:
    """The decision on record, which is empty until the run has ended."""
    if not isinstance(history.decision, BriefDecision):
        return history.decision or Decision()
    # Format 1 kept the verdicts and their figures. What stands beside them is computed by its rules.
    brief, whole = history.decision, decide(history)
    claims = [replace(claim, **vars(kept)) for claim, kept in zip(whole.hypotheses, brief.hypotheses, strict=True)]
    worded = [replace(claim, sentence=on_hypothesis(claim)) for claim in claims]
    return replace(whole, gain=brief.gain, confirmed=brief.confirmed, hypotheses=worded)


def gain_over(history: History, search: Search, role: Role) -> Effect | None:
    """The winner's gain over the baseline or a reference point."""
    reference, winner = holdout_items(history, search, role), holdout_items(history, search)
    if reference is None or winner is None or not have_same_ids(reference, winner):
        return None
    return rules_of(history).test(search, reference, winner.loc[reference.index])
