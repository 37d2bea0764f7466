"""A run folder, read from Python."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from truegain._api import jobs
from truegain._errors import BadInput
from truegain._report.tables import holdout_frame, trials_frame
from truegain._sandbox import scratch_folder
from truegain._study.result import result
from truegain._study.runner import from_copies, read


class Run:
    """Each property reads the folder anew, so it also serves while the run goes on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with read(self.folder) as history:
            self._name = history.plan.name

    def __repr__(self) -> str:
        return f"<truegain.Run {self._name!r} in {self.folder}>"

    @property
    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        with read(self.folder) as history:
            return result(history)

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial. Trial 0 is the starting candidate."""
        with read(self.folder) as history:
            return trials_frame(history)

    @property
    def holdout(self) -> pd.DataFrame:
        """A row for each held-out item of each baseline and winner. Empty until the run is finished."""
        with read(self.folder) as history:
            return holdout_frame(history)

    @property
    def model(self) -> str | None:
        """The winner's printed model."""
        return self.result.get("model")

    def predict(self, data: pd.DataFrame | str | Path) -> pd.Series:
        """The winner's predictions, made in the sandbox."""
        check_table(data)
        with read(self.folder) as history, scratch_folder() as scratch:
            if not isinstance(data, pd.DataFrame):
                return jobs.predict(history, Path(data), {})["prediction"]
            path = write_frame(data, Path(scratch, "table.parquet"))
            return jobs.predict(history, path, {})["prediction"].set_axis(data.index)

    def estimator(self) -> Any:
        """A regression winner as a scikit-learn estimator, fitted on all labelled rows.

        Its code runs in your process, unconfined. Read `best.py` first if an LLM wrote it.
        """
        from truegain._api.estimator import Winner

        with read(self.folder) as history, from_copies(history) as context:
            task = jobs.frozen_task(history, context, {})
            if not hasattr(task, "labelled"):
                raise BadInput("Only a regression search has an estimator.")
            layout, rows = task.labelled()
            return Winner(jobs.winner_files(history)["best.py"], dict(layout.types))._fit(rows.features, rows.target)


def check_table(data: object) -> None:
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        raise BadInput(f"A table must be a DataFrame or a file's path, and this is a {type(data).__name__}.")


def write_frame(frame: pd.DataFrame, path: Path) -> Path:
    """As a file, a DataFrame is read, hashed and kept like any other table."""
    if frame.empty:
        raise BadInput("The DataFrame is empty.")
    if (repeated := frame.columns[frame.columns.map(str).duplicated()]).size:
        raise BadInput(f"More than one column is named {repeated[0]!r}. Give each its own name.")
    plain = frame.rename(columns=str)
    texts = [name for name, kind in plain.dtypes.items() if kind in ("object", "category")]
    plain.astype(dict.fromkeys(texts, "str")).to_parquet(path, index=False)
    return path
