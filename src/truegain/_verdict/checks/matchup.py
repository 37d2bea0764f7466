"""What a check looks at: the two sides of one comparison, on the holdout and in the search before it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Literal, NamedTuple

from truegain._core.events import Role
from truegain._core.items import Items, have_same_ids
from truegain._core.records import Check
from truegain._core.stored import Stored, Trial
from truegain._history import History, Search
from truegain._stats import Effect
from truegain._verdict.holdout import holdout_items, outcomes


@dataclass
class Side:
    history: History
    search: Search
    role: Role
    name: str  # as a message calls it

    @property
    def trial(self) -> Trial:
        return self.search.trials[0] if self.role.name == "baseline" else self.search.best

    @property
    def held_out(self) -> list[Stored]:
        return outcomes(self.search, self.role)

    @cached_property
    def items(self) -> Items | None:
        return holdout_items(self.history, self.search, self.role)

    @cached_property
    def search_items(self) -> Items | None:
        return self.history.store.items(self.trial.outcome)


@dataclass
class Matchup:
    history: History
    reference: Side
    other: Side
    level: float
    by_items: bool  # the test is on these items, and not on replicates

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.reference, self.other

    @cached_property
    def pairs(self) -> tuple[Items, Items] | None:
        """Both sides' held-out items, in one order."""
        return paired_tables(self.reference.items, self.other.items)

    def gain_without(self, left_out: object) -> Effect | None:
        """The test again, without the items that this mask marks."""
        assert self.pairs
        reference, other = (items.drop(index=items.index[left_out]) for items in self.pairs)
        return self.other.search.metric.test(reference, other, self.level) if len(reference) else None

    def rests_on(self, marked: object) -> bool:
        """Whether a difference is shown with the marked items, and not without them."""
        assert self.pairs
        whole = self.other.search.metric.test(*self.pairs, self.level)
        if whole.p >= self.level:
            return False
        rest = self.gain_without(marked)
        return rest is None or rest.p >= self.level or rest.estimate * whole.estimate < 0


class Finding(NamedTuple):
    """What was seen and, unless it passed, what to do next."""

    status: Literal["passed", "doubt", "failed", "not run"]
    message: str


NO_ITEMS = Finding("not run", "There are no held-out items.")


def check(function: Callable[[Matchup], Finding]) -> Callable[[Matchup], Check]:
    """A check takes its name from its function. Users' scripts rely on it."""

    @wraps(function)
    def named(matchup: Matchup) -> Check:
        return Check(function.__name__, *function(matchup))

    return named


def paired_tables(reference: Items | None, other: Items | None) -> tuple[Items, Items] | None:
    if reference is None or other is None or not have_same_ids(reference, other):
        return None
    return reference, other.loc[reference.index]
