"""The proposer that needs no LLM. It reads its brief and nothing else."""

from collections.abc import Mapping
from typing import Any

from truegain._options import Options
from truegain._records import Proposer
from truegain._tasks.regression.builtin.formulas import FormulaProposer
from truegain._tasks.regression.builtin.one_term import OneTermProposer


class _BuiltinOptions(Options):
    one_term: bool = False


def builtin(options: Mapping[str, Any]) -> Proposer:
    one_term = _BuiltinOptions.parse(options, "The built-in proposer").one_term
    return OneTermProposer() if one_term else FormulaProposer()
