"""What a version of the rules decides."""

from collections.abc import Sequence
from typing import Protocol

from truegain._core.items import Items
from truegain._core.records import Brief, Check, Metric, TaskInfo
from truegain._core.results import Conclusion, Scale
from truegain._core.stored import Stored
from truegain._history import Search, Trial
from truegain._history.store import Store
from truegain._plan.plan import Hypothesis
from truegain._stats import Effect
from truegain._verdict.checks.matchup import Matchup


class Rules(Protocol):
    statements: Sequence[str]  # the rules in words, for the plan and the report
    counts_looks: bool

    def shown_score(self, trial: Trial) -> float | None:
        """The score that an arm with the right to scores is given."""

    def racing_kinds(self, allowed: Sequence[str]) -> Sequence[str]:
        """The kinds of evidence by which an arm's candidates are dropped from a race."""

    def brief_hash(self, brief: Brief, history_hash: str) -> str:
        """Stands in the ledger for all that the brief held. `history_hash` stands for its earlier trials."""

    def winner(self, store: Store, search: Search) -> Trial: ...

    def as_winner(self, held_out: Stored) -> Stored:
        """What counts as the outcome on the holdout of a candidate that won a search."""

    def level(self, look: int) -> float:
        """At which this look at a holdout is tested."""

    def checks(self, matchup: Matchup) -> list[Check]: ...

    def planned_scale(self, claim: Hypothesis, infos: Sequence[TaskInfo]) -> Scale | None:
        """The scale of an effect between arms, if it is fixed before any score is known."""

    def scale(self, planned: Scale | None, metric: Metric, scores: Sequence[float], tasks: int) -> Scale:
        """That scale in one task, given both sides' scores."""

    def test(self, search: Search, reference: Items, other: Items, level: float, *, for_margin: bool = False) -> Effect:
        """The other's gain over the reference, on the same items."""

    def verdict(self, effect: Effect, p: float, margin: float | None) -> str:
        """`supported`, `contradicted`, `equivalent` or `not supported`. `p` allows for the other hypotheses."""

    def conclusion(self, effect: Effect, p: float, margin: float | None) -> Conclusion:
        """The same finding as `--json` words it, before the checks have their say."""
