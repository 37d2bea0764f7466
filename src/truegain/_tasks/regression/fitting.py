"""A fitted candidate in its sandbox, and the check on whatever it answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from truegain._sandbox import CandidateFault, Guest, Limits, Sandbox
from truegain._tasks.regression.data import Rows
from truegain._tasks.regression.formula import MAX_CHARACTERS

DRIVER = Path(__file__).with_name("guest.py")


class Model:
    def __init__(self, guest: Guest, rows: Rows) -> None:
        self.guest = guest
        # One character past the limit shows that the text was too long.
        printed = guest.call("fit", X=rows.features, y=rows.target, characters=MAX_CHARACTERS + 1)
        self.printed = str(printed)[: MAX_CHARACTERS + 1]

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        [predictions] = self.in_batches(features, [None])
        if wrong := int((~np.isfinite(predictions)).sum()):
            raise CandidateFault("predicted NaN or infinite values", f"{wrong} predictions are not finite.")
        return predictions

    def in_batches(self, features: pd.DataFrame, batches: Sequence[list[int] | None]) -> list[np.ndarray]:
        answers = self.guest.call("predict", X=features, batches=batches)
        if not isinstance(answers, list) or len(answers) != len(batches):
            raise CandidateFault("sent a message that cannot be read")
        sizes = [len(features if rows is None else rows) for rows in batches]
        return [_one_for_each(answer, size) for answer, size in zip(answers, sizes, strict=True)]


@contextmanager
def fitted(sandbox: Sandbox, source: str, rows: Rows, limits: Limits, printed: list[str]) -> Iterator[Model]:
    """What the candidate prints is added to `printed`, whether it fails or not."""
    with sandbox.spawn(DRIVER, source, limits) as guest:
        try:
            yield Model(guest, rows)
        finally:
            printed.append(guest.output)


def _one_for_each(answer: object, rows: int) -> np.ndarray:
    # `squeeze` turns the prediction for a single row into a scalar.
    shapes = [(rows,), (rows, 1), *[()] * (rows == 1)]
    if not isinstance(answer, np.ndarray) or answer.dtype != float or answer.shape not in shapes:
        detail = f"predict gave shape {getattr(answer, 'shape', None)} for {rows} rows."
        raise CandidateFault("did not predict one number for each row: the shape or length is wrong", detail)
    return answer.ravel()
