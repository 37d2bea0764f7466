"""The user's own function from an answer and its truth to a score."""

import math
from collections.abc import Callable
from types import ModuleType

from truegain._context import Context
from truegain._errors import BadInput

Scorer = Callable[[str, str], float]


def load_scorer(named: str, context: Context) -> Scorer:
    path, _, function = named.rpartition(":")
    if not path:
        raise BadInput(f"The scorer must be named as file.py:function, and not as {named!r}.")
    source, module = context.text(path), ModuleType("scorer")
    module.__file__ = str(context.data(path))
    try:
        exec(compile(source, path, "exec"), vars(module))
        scorer: Scorer = vars(module)[function]
    except Exception as error:
        raise BadInput(f"The scorer {named!r} cannot be loaded: {type(error).__name__}: {error}") from None
    return scorer


def own_score(scorer: Scorer, answer: str, truth: str) -> float:
    try:
        score = float(scorer(answer, truth))
    except Exception as error:
        raise BadInput(f"The scorer failed on the answer {answer[:60]!r}: {type(error).__name__}: {error}") from None
    if not (math.isfinite(score) and 0 <= score <= 1):
        raise BadInput(f"The scorer gave {score}. It must give a number from 0 to 1.")
    return score
