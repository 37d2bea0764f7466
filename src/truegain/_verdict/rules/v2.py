"""Version 2: the rules of every new run."""

from collections.abc import Sequence

from truegain._core.hashing import canonical, digest
from truegain._core.items import Items
from truegain._core.records import Brief, Metric, TaskInfo
from truegain._core.results import Scale
from truegain._history import Search, Trial
from truegain._plan.plan import Hypothesis
from truegain._stats import ALPHA, Effect, verdict


class Version2:
    statements: Sequence[str] = (
        "The winner is the earliest trial with the best search score among those that may win.",
        "The holdout is scored once, after every search has ended.",
        "A winner that fails on the holdout scores as its baseline. No search is left out.",
        "Differences are paired, and totalled by unit: exact McNemar for 0/1 items, otherwise a t-test.",
        "A score that is no mean is tested by swapping the two sides' items, unit by unit.",
        "Arms are compared by the larger p of a t-test corrected for shared rows and a sign-flip test.",
        "Tests are two-sided at 0.05, after Holm's correction over the hypotheses.",
        "Equivalence needs the 90% interval inside the registered margin, on the registered scale.",
    )

    def shown_score(self, trial: Trial) -> float | None:
        return None if trial.dropped else trial.score  # a score on a few items would pass for one on all

    def racing_kinds(self, allowed: Sequence[str]) -> Sequence[str]:
        return allowed

    def brief_hash(self, brief: Brief, history_hash: str) -> str:
        return digest(canonical([brief.instructions, brief.facts, brief.parent, brief.trials_left, history_hash]))

    def winner(self, search: Search) -> Trial:
        return search.leader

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

    def test(self, search: Search, reference: Items, other: Items) -> Effect:
        return search.metric.test(reference, other, ALPHA)

    def verdict(self, effect: Effect, p: float, margin: float | None) -> str:
        return verdict(effect, p, margin)
