"""A regression winner in scikit-learn's clothes."""

import copy
import pickle
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from truegain._core.hashing import digest
from truegain._tables.names import matches
from truegain._tasks.regression.data import Layout, type_of
from truegain._tasks.regression.guest import build
from truegain._tasks.regression.training_range import TrainingRange


class Winner(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, source: str, types: dict[str, str]) -> None:
        self.source = source
        self.types = types

    def fit(self, X: Any, y: Any) -> Self:
        """Steps before it in a pipeline may have changed the columns, so their types are taken anew."""
        frame = self._frame(X)
        own = [found[0] for name in self.types if (found := matches(name, frame))]
        names = dict(zip(self.types, own, strict=True)) if len(own) == len(self.types) else {n: n for n in frame}
        types = {name: type_of(frame[there]) for name, there in names.items()}
        types |= {name: self.types[name] for name in types if types[name] == "category" and name in self.types}
        return self._fit(Layout("", types).features(frame), np.asarray(y, float).ravel(), types)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        features = Layout("", self.types_).features(self._frame(X))
        self.seen_.warn_of(features)
        return np.asarray(self.model_.predict(features), float).ravel()

    def __str__(self) -> str:
        return str(self.model_) if hasattr(self, "model_") else repr(self)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"Winner({digest(self.source)[:12]})"

    def __getstate__(self) -> dict[str, object]:
        # The model's class exists only once the source has run, so it is unpickled after that.
        return {key: pickle.dumps(value) if key == "model_" else value for key, value in vars(self).items()}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.__dict__.update(state)
        if "model_" in state:
            _module(self.source)
            self.model_ = pickle.loads(state["model_"])

    def _fit(self, features: pd.DataFrame, y: np.ndarray, types: dict[str, str] | None = None) -> Self:
        module = _module(self.source)
        model = build(vars(module))
        if model is vars(module).get("model"):  # which every fit in this process would share
            model = copy.deepcopy(model)
        model.fit(features, y)
        self.model_, self.types_, self.n_features_in_ = model, types or self.types, features.shape[1]
        self.seen_ = TrainingRange(features)
        return self

    def _frame(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            return X.rename(columns=str)
        frame = pd.DataFrame(X).infer_objects()
        return frame.set_axis([*self.types] if frame.shape[1] == len(self.types) else frame.columns.map(str), axis=1)


def _module(source: str) -> ModuleType:
    name = f"truegain_winner_{digest(source)[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        exec(compile(source, "best.py", "exec"), vars(module))
    return sys.modules[name]
