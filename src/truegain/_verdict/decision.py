"""The decision: computed once when a run ends, shown from the record ever after, and computed again by `verify`."""

from dataclasses import replace

from truegain._core.events import BASELINE, WINNER, Role
from truegain._core.items import LATENCY, Items
from truegain._core.results import Answers, BriefDecision, Decision, Gain, Look
from truegain._history import History, Search
from truegain._stats import Effect, units_needed
from truegain._verdict import hypotheses
from truegain._verdict.answers import answers
from truegain._verdict.checks import failures, worst_of_each
from truegain._verdict.checks.matchup import Matchup, Side, paired_tables
from truegain._verdict.contrast import as_gain
from truegain._verdict.holdout import holdout_items
from truegain._verdict.rules import level_of, rules_of
from truegain._verdict.sentences import on_hypothesis
from truegain._verdict.stopping import progress


def decide(history: History) -> Decision:
    look = Look(history.look.number, level_of(history)) if history.look else None
    if history.plan.single or history.plan.ab:
        return replace(_of_two_sides(history), look=look, references=_over_references(history))
    return Decision(look=look, hypotheses=hypotheses.registered(history), exploratory=hypotheses.exploratory(history))


def matchup_of(history: History) -> Matchup:
    """A search's winner against its baseline, or the new side of an `ab` against the old."""
    first, last = history.searches[0], history.searches[-1]
    if history.plan.ab:
        old, new = Side(history, first, WINNER, "the old side"), Side(history, last, WINNER, "the new side")
    else:
        old, new = Side(history, first, BASELINE, "the baseline"), Side(history, last, WINNER, "the winner")
    return Matchup(history, old, new, progress(history).stage.level, by_items=True)


def _of_two_sides(history: History) -> Decision:
    plan, rules, matchup = history.plan, rules_of(history), matchup_of(history)
    decision = Decision(checks=worst_of_each(rules.checks(matchup)))
    if matchup.pairs:
        effect = rules.test(matchup.other.search, *matchup.pairs, matchup.level, for_margin=bool(plan.margin))
        conclusion = rules.conclusion(effect, effect.p, plan.margin)
        decision = replace(
            decision,
            gain=as_gain(effect),
            conclusion=conclusion,
            confirmed=rules.verdict(effect, effect.p, None) == "supported",
            units_needed=units_needed(effect) if conclusion == "cannot tell" else None,
            answers=_answers(history, matchup.pairs),
        )
    if failures(decision.checks):
        return replace(decision, conclusion="invalid", confirmed=False, units_needed=None)
    return decision


def _answers(history: History, tables: tuple[Items, Items]) -> Answers:
    plan, stage = history.plan, progress(history).stage
    if not plan.ab and LATENCY not in [guard.name for guard in plan.guards]:  # so the same search gives the same result
        tables = tables[0].drop(columns=LATENCY, errors="ignore"), tables[1]
    return answers(*tables, history.searches[0].metric, plan, stage.level, stage.guard_level)


def _over_references(history: History) -> dict[str, Gain]:
    search = history.searches[0]
    return {
        role.reference: as_gain(_gain_over(history, search, role))
        for role, stored in search.closing.items()
        if role.name == "reference" and stored.split.part == "holdout"
    }


def recorded(history: History) -> Decision:
    """The decision on record, which is empty until the run has ended."""
    if not isinstance(history.decision, BriefDecision):
        return history.decision or Decision()
    # Format 1 kept the verdicts and their figures. What stands beside them is computed by its rules.
    brief, whole = history.decision, decide(history)
    claims = [replace(claim, **vars(kept)) for claim, kept in zip(whole.hypotheses, brief.hypotheses, strict=True)]
    worded = [replace(claim, sentence=on_hypothesis(claim, level_of(history))) for claim in claims]
    return replace(whole, gain=brief.gain, confirmed=brief.confirmed, hypotheses=worded)


def _gain_over(history: History, search: Search, role: Role) -> Effect | None:
    tables = paired_tables(holdout_items(history, search, role), holdout_items(history, search))
    return rules_of(history).test(search, *tables, level_of(history)) if tables else None
