"""The proposer that needs no LLM. It reads its brief and nothing else."""

from collections.abc import Mapping
from typing import Any

from truegain._core.records import Proposer
from truegain._options import Options
from truegain._tasks.regression import v1
from truegain._tasks.regression.builtin.formulas import FormulaProposer
from truegain._tasks.regression.builtin.one_term import OneTermProposer
from truegain._tasks.regression.diagnosis import read_diagnosis


class _BuiltinOptions(Options):
    one_term: bool = False


def builtin(options: Mapping[str, Any], rules: int) -> Proposer:
    one_term = _BuiltinOptions.parse(options, "The built-in proposer").one_term
    read = v1.read_diagnosis if rules == 1 else read_diagnosis
    return OneTermProposer(read) if one_term else FormulaProposer(read)
