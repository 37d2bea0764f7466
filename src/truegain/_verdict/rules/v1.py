"""Version 1, as released with ledger format 1. It is frozen: stored runs are verified by it, faults and all."""

from collections.abc import Sequence

from truegain._core.hashing import canonical, digest
from truegain._core.items import Items
from truegain._core.records import Brief, Check, Metric, TaskInfo
from truegain._core.results import Conclusion, Scale
from truegain._core.stored import Stored
from truegain._history import Search, Trial
from truegain._history.store import Files, Store
from truegain._metrics import RootMean
from truegain._plan.plan import Hypothesis
from truegain._stats import Effect, paired, paired_rmse
from truegain._verdict.checks.matchup import Matchup

LEVEL = 0.05
CONCLUSIONS: dict[str, Conclusion] = {
    "supported": "better",
    "contradicted": "worse",
    "equivalent": "no worse",
    "not supported": "cannot tell",
}


class Version1:
    statements: Sequence[str] = ()  # no new plan is made under it, and a stored one holds its own
    counts_looks = False

    def shown_score(self, trial: Trial) -> float | None:
        return trial.score

    def racing_kinds(self, allowed: Sequence[str]) -> Sequence[str]:
        return ("scores", "errors")

    def brief_hash(self, brief: Brief, history_hash: str) -> str:
        trials = []
        for seen in brief.history:
            assert isinstance(seen.files, Files)
            rationale = seen.rationale and vars(seen.rationale)
            trials.append([seen.parent, rationale, seen.score, seen.error, seen.metrics, seen.files.hashes])
        return digest(canonical([brief.instructions, brief.facts, brief.parent, brief.trials_left, trials]))

    def winner(self, store: Store, search: Search) -> Trial:
        sign = -1 if search.metric.minimise else 1
        fit = [trial for trial in search.trials if trial.status == "ok"]
        return max(fit, key=lambda trial: sign * (trial.score or 0), default=search.trials[0])

    def as_winner(self, held_out: Stored) -> Stored:
        return held_out

    def level(self, look: int) -> float:
        return LEVEL

    def checks(self, matchup: Matchup) -> list[Check]:
        return []

    def planned_scale(self, claim: Hypothesis, infos: Sequence[TaskInfo]) -> Scale | None:
        return None

    def scale(self, planned: Scale | None, metric: Metric, scores: Sequence[float], tasks: int) -> Scale:
        if metric.minimise and min(scores) > 0:
            return "log ratio"
        return "difference" if tasks == 1 or 0 <= min(scores) <= max(scores) <= 1 else "relative difference"

    def test(self, search: Search, reference: Items, other: Items, level: float, *, for_margin: bool = False) -> Effect:
        info, before, after, units = search.info, reference["score"], other["score"], reference["unit"]
        if info.repeats and before.nunique() == after.nunique() == 1:
            units = [""] * len(units)
        rooted = isinstance(search.metric, RootMean)
        first, second = (before, after) if info.metric.minimise == rooted else (after, before)
        return (paired_rmse if rooted else paired)(first, second, units, LEVEL)

    def verdict(self, effect: Effect, p: float, margin: float | None) -> str:
        if p < LEVEL and effect.estimate != 0:
            return "supported" if effect.estimate > 0 else "contradicted"
        if margin and effect.interval90 and -margin < effect.interval90[0] < effect.interval90[1] < margin:
            return "equivalent"
        return "not supported"

    def conclusion(self, effect: Effect, p: float, margin: float | None) -> Conclusion:
        return CONCLUSIONS[self.verdict(effect, p, margin)]
