"""Version 2: the rules of every new run."""

from collections.abc import Sequence
from dataclasses import replace

from truegain._core.hashing import canonical, digest
from truegain._core.items import Items
from truegain._core.records import Brief, Check, Metric, TaskInfo
from truegain._core.results import Conclusion, Scale
from truegain._core.stored import Stored
from truegain._history import Search, Trial
from truegain._history.store import Store
from truegain._plan.plan import Hypothesis
from truegain._stats import Effect, conclusion, look_level, verdict
from truegain._verdict.checks import conditions, judging, sample
from truegain._verdict.checks.matchup import Matchup
from truegain._verdict.choice import thrifty_winner
from truegain._verdict.holdout import SearchFindings

CHECKS = (
    conditions.both_scored,
    conditions.same_model,
    conditions.same_code,
    conditions.even_mishaps,
    conditions.frozen_files,
    sample.unseen_items,
    sample.holdout_size,
    sample.items_make_score,
    sample.enough_units,
    sample.independent_units,
    sample.look,
    judging.judged_gain,
)


class Version2:
    counts_looks = True
    statements: Sequence[str] = (
        "The winner is the cheapest or simplest trial within half a paired standard error of the best search score.",
        "The holdout is scored once, after every search has ended.",
        "A winner that fails or is barred on the holdout scores as its baseline. No search is left out.",
        "Differences are paired, and totalled by unit: exact McNemar for 0/1 items, otherwise a t-test.",
        "A score that is no mean is tested by swapping the two sides' items, unit by unit.",
        "Arms are compared by the larger p of a t-test corrected for shared rows and a sign-flip test.",
        "Tests are two-sided, after Holm's correction over the hypotheses.",
        "The first look at a holdout is tested at 0.05, and look k at 0.05 / (k (k - 1)).",
        "`ab` may stop at p < 0.001 after an eighth, a quarter or half of the units, and else tests all at 0.048.",
        "No worse needs the whole interval above minus the margin, and a guard its 90% interval within the limit.",
        "A check that fails makes the conclusion invalid.",
        "Equivalence needs the 90% interval inside the registered margin, on the registered scale.",
    )

    def shown_score(self, trial: Trial) -> float | None:
        return None if trial.dropped else trial.score  # a score on a few items would pass for one on all

    def racing_kinds(self, allowed: Sequence[str]) -> Sequence[str]:
        return allowed

    def brief_hash(self, brief: Brief, history_hash: str) -> str:
        return digest(canonical([brief.instructions, brief.facts, brief.parent, brief.trials_left, history_hash]))

    def winner(self, store: Store, search: Search) -> Trial:
        if search.inheritance and not search.spent:  # it is only being confirmed afresh
            return search.trials[search.inheritance.winner]
        return thrifty_winner(store, search)

    def as_winner(self, held_out: Stored) -> Stored:
        return replace(held_out, score=None, error=f"it is barred: {held_out.barred}") if held_out.barred else held_out

    def level(self, look: int) -> float:
        return look_level(look)

    def checks(self, matchup: Matchup) -> list[Check]:
        found = [check(matchup) for check in CHECKS]
        for search in {side.search.number: side.search for side in matchup.sides}.values():
            views = matchup.history.frozen.views(search.task)
            found += views.checks(SearchFindings(matchup.history, search, is_deciding=True))
        return found

    def planned_scale(self, claim: Hypothesis, infos: Sequence[TaskInfo]) -> Scale:
        metrics = [claim.metric_in(info) for info in infos]
        if claim.scale:
            return claim.scale
        if all(metric.minimise for metric in metrics):
            return "log ratio"
        return "difference" if len({metric.name for metric in metrics}) == 1 else "relative difference"

    def scale(self, planned: Scale | None, metric: Metric, scores: Sequence[float], tasks: int) -> Scale:
        assert planned
        return planned

    def test(self, search: Search, reference: Items, other: Items, level: float, *, for_margin: bool = False) -> Effect:
        return search.metric.test(reference, other, level, for_margin=for_margin)

    def verdict(self, effect: Effect, p: float, margin: float | None) -> str:
        return verdict(effect, p, margin)

    def conclusion(self, effect: Effect, p: float, margin: float | None) -> Conclusion:
        return conclusion(replace(effect, p=p), margin)
