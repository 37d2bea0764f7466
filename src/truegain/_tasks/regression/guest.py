"""Runs in the sandbox beside a regression candidate. It never sees the labels of the rows to predict."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

PRELOAD = (
    *("scipy.linalg", "scipy.optimize", "sklearn.compose", "sklearn.ensemble", "sklearn.impute"),
    *("sklearn.linear_model", "sklearn.pipeline", "sklearn.preprocessing", "sklearn.tree"),
)
host: Any
model: Any


def build(names: Mapping[str, Any]) -> Any:
    """A file's model: the last of its own classes or its `model`, or else what its last function returns."""
    own = {name: value for name, value in names.items() if getattr(value, "__module__", None) == names["__name__"]}
    for name, value in reversed(list(names.items())):
        is_own_class = name in own and isinstance(value, type) and value.__name__ == name
        if (is_own_class or name == "model") and _can_predict(value):
            return value() if isinstance(value, type) else value
    for value in reversed(own.values()):
        if inspect.isfunction(value) and _needs_no_argument(value):
            return built if _can_predict(built := value()) else None
    return None


def _can_predict(value: object) -> bool:
    return all(callable(getattr(value, method, None)) for method in ("fit", "predict"))


def _needs_no_argument(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True


def fit(X: pd.DataFrame, y: np.ndarray, characters: int) -> str:
    """Returns the printed model, which is so fixed before any question is asked of the model."""
    global model
    model = build(vars(host.load()))
    if model is None:
        host.last_class("fit", "predict")  # which says what is missing
    model.fit(X, y)
    # The default text holds an address, which differs from run to run.
    kind: Any = type(model)
    silent = kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__
    return "" if silent else str(model)[:characters]


def predict(X: pd.DataFrame, batches: list[list[int] | None]) -> list[np.ndarray]:
    """Predictions for each batch of row numbers. None stands for all the rows."""
    frames = [X.copy() if rows is None else X.take(rows).reset_index(drop=True) for rows in batches]
    return [np.asarray(model.predict(frame), dtype=float) for frame in frames]


def warm_up() -> None:
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    made_up = pd.DataFrame({"x": np.arange(20.0), "kind": pd.array(["a", "b"] * 10, dtype="str")})
    made_up["kind"].value_counts()
    for _ in range(3):
        values = StandardScaler().fit_transform(made_up.take([*range(20)])[["x"]])
        Ridge().fit(values, np.arange(20.0)).predict(values)
