"""The proposer that needs no LLM. It reads its brief and nothing else."""

from collections.abc import Callable, Mapping
from typing import Any

from truegain._core.records import Brief, Proposal, Proposer, Rationale
from truegain._options import Options
from truegain._tasks.table import v1
from truegain._tasks.table.builtin.formulas import FormulaProposer
from truegain._tasks.table.builtin.one_term import OneTermProposer
from truegain._tasks.table.builtin.tuning import TuningProposer, is_tunable
from truegain._tasks.table.diagnosis import read_diagnosis


class _BuiltinOptions(Options):
    one_term: bool = False


def builtin(options: Mapping[str, Any], rules: int) -> Proposer:
    one_term = _BuiltinOptions.parse(options, "The built-in proposer").one_term
    read = v1.read_diagnosis if rules == 1 else read_diagnosis
    if one_term:
        return OneTermProposer(read)
    return FormulaProposer(read) if rules == 1 else _ByTheStart(FormulaProposer(read))


class _ByTheStart:
    """A user's own estimator is improved, and not replaced."""

    def __init__(self, formulas: Proposer) -> None:
        self._formulas = formulas

    def propose(self, brief: Brief, seal: Callable[[Rationale], None]) -> Proposal:
        return (TuningProposer() if is_tunable(brief) else self._formulas).propose(brief, seal)
