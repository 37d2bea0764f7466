"""The settings worth turning in each well-known estimator, and which way makes it smoother."""

from collections.abc import Mapping
from typing import NamedTuple


class Knob(NamedTuple):
    names: tuple[str, ...]  # the library's spellings, the usual one first
    default: float  # or a number that does much the same as a default of None
    smoother: float  # the factor that makes the model fit less closely
    least: float
    most: float

    def name_in(self, settings: Mapping[str, object]) -> str:
        return next((name for name in self.names if name in settings), self.names[0])

    def value_in(self, settings: Mapping[str, object]) -> float:
        given = settings.get(self.name_in(settings))
        return given if isinstance(given, int | float) and given > 0 else self.default

    def bounded(self, value: float) -> float:
        value = min(max(value, self.least), self.most)
        return round(value) if isinstance(self.default, int) else float(f"{value:.2g}")


def _boosting(depth: Knob, trees: Knob, rate: float, **more: Knob) -> dict[str, Knob]:
    return {"depth": depth, "trees": trees, "rate": Knob(("learning_rate", "eta"), rate, 0.5, 0.005, 0.5), **more}


def _depth(default: int, *names: str) -> Knob:
    return Knob(names or ("max_depth",), default, 0.6, 1, 12)


def _trees(default: int, *names: str) -> Knob:
    return Knob(names or ("n_estimators",), default, 0.5, 20, 2_000)


def _leaf(default: int, name: str = "min_samples_leaf") -> Knob:
    return Knob((name,), default, 3, 1, 500)


def _columns(default: float, name: str = "max_features") -> Knob:
    return Knob((name,), default, 0.5, 0.05, 1)


def _penalty(default: float, *names: str) -> Knob:
    return Knob(names, default, 5, 1e-6, 1e5)


_FOREST = {"leaf": _leaf(1), "columns": _columns(0.6), "trees": Knob(("n_estimators",), 100, 3, 100, 1_000)}
_INVERSE = Knob(("C",), 1.0, 0.2, 1e-4, 1e4)
_FAMILIES = {
    "HistGradientBoosting": _boosting(
        _depth(8),
        _trees(100, "max_iter"),
        0.1,
        columns=_columns(1.0),
        leaf=_leaf(20),
        penalty=_penalty(1.0, "l2_regularization"),
    ),
    "GradientBoosting": _boosting(_depth(3), _trees(100), 0.1, columns=_columns(1.0), leaf=_leaf(1)),
    "LGBM": _boosting(
        _depth(8),
        _trees(100),
        0.1,
        columns=_columns(1.0, "colsample_bytree"),
        leaf=_leaf(20, "min_child_samples"),
        penalty=_penalty(1.0, "reg_lambda"),
    ),
    "XGB": _boosting(
        _depth(6), _trees(100), 0.3, columns=_columns(1.0, "colsample_bytree"), penalty=_penalty(1.0, "reg_lambda")
    ),
    "CatBoost": _boosting(
        _depth(6, "depth", "max_depth"),
        _trees(1_000, "iterations", "n_estimators"),
        0.04,
        penalty=_penalty(3.0, "l2_leaf_reg", "reg_lambda"),
    ),
    "RandomForest": _FOREST,
    "ExtraTrees": _FOREST,
    "DecisionTree": {"leaf": Knob(("min_samples_leaf",), 2, 5, 1, 500), "depth": _depth(12)},
    "KNeighbors": {"neighbours": Knob(("n_neighbors",), 5, 2.5, 1, 100)},
    "MLP": {"penalty": Knob(("alpha",), 1e-4, 30, 1e-6, 100)},
}
KNOBS: Mapping[str, Mapping[str, Knob]] = {
    **{f"{family}{kind}": knobs for family, knobs in _FAMILIES.items() for kind in ("Regressor", "Classifier")},
    **{name: {"penalty": _penalty(1.0, "alpha")} for name in ("Ridge", "Lasso", "ElasticNet", "PoissonRegressor")},
    **{name: {"penalty": _INVERSE} for name in ("LogisticRegression", "SVC", "SVR")},
    "LinearRegression": {},
}
