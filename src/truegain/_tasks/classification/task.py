"""Any target is taken for classes, 0 and 1 too."""

from functools import partial

import numpy as np

from truegain._tasks.table import candidates
from truegain._tasks.table.generated import generate
from truegain._tasks.table.task import TableTask

TASK = partial(TableTask, has_classes=True)


def starter() -> dict[str, str]:
    """What `init` writes beside the study file."""
    table = generate(1_000, 0)
    table["y"] = np.where(table["y"] > table["y"].median(), "yes", "no")
    return {"data.csv": table.to_csv(index=False), "candidate.py": candidates.for_classes()["logistic"]}
