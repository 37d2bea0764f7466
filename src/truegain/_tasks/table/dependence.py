"""Signs that rows which count as independent are not: they follow one another in time, or share an id."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel

from truegain._tasks.table.linear import standardised

# Autocorrelations. A file is often sorted a little by something, so its order alone must say more than a date.
NEXT_ROW, LASTING, BY_DATE = 0.6, 0.15, 0.3
WANDERING = 0.3  # of a feature, without which no model can tell when a row was taken
SEASON = 12  # the longest cycle that is looked for, in rows
Z = 4
FEWEST_IDS = 10  # fewer are categories
SHARED_RESIDUAL = 0.5  # of the variance, for an id that its name does not give away

_TIME = {"t", "time", "timestamp", "date", "datetime", "year", "quarter", "month", "week", "day", "hour", "step"}
_ID = {"id", "uuid", "guid"}
_SOMEONE = {"patient", "subject", "participant", "respondent", "individual", "person", "student", "employee"}
_SOMEONE |= {"customer", "client", "user", "member", "household", "account", "device"}
_NUMBER = {"no", "nr", "num", "number", "code", "name"}


class Drift(BaseModel):
    date: str | None  # the column that orders the rows, or else the file does
    correlation: float
    lag: int


class RepeatedId(BaseModel):
    column: str
    values: int
    rows: int


def drift_in_file(features: pd.DataFrame, target: np.ndarray, residuals: np.ndarray) -> Drift | None:
    numbers = features.select_dtypes(float)
    if _is_mostly_sorted(target) or _is_sorted_by_features(numbers):
        return None
    if any(_is_sorted_within(cells, target) for _, cells in features.items()):
        return None
    if (correlation := _autocorrelation(residuals, 1)) > NEXT_ROW:
        return Drift(date=None, correlation=correlation, lag=1)
    # Noise hides a walk from one row to the next. What gives it away is that it lasts.
    lags = np.unique(np.linspace(len(target) / 100, len(target) / 25, 10).astype(int) + 1)
    lasting = _lasting(residuals, lags)
    wanders = any(_lasting(numbers[name].to_numpy(), lags) > WANDERING for name in numbers)
    if wanders and lasting > max(LASTING, _chance(len(target) * len(lags))):
        return Drift(date=None, correlation=lasting, lag=int(np.median(lags)))
    return None


def drift_by_date(name: str, dates: np.ndarray, residuals: np.ndarray) -> Drift | None:
    # Rows of one date are shuffled, since their order in the file is not the date's doing.
    known = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(dates)))
    if len(known) <= 2 * SEASON:
        return None
    ordered = residuals[known[np.argsort(dates[known], kind="stable")]]
    correlation, lag = max((_autocorrelation(ordered, lag), lag) for lag in range(1, SEASON + 1))
    if correlation > max(BY_DATE, _chance(len(known))):
        return Drift(date=name, correlation=correlation, lag=lag)
    return None


def repeated_ids(columns: pd.DataFrame, residuals: np.ndarray) -> Iterator[RepeatedId]:
    """Given one row for each unit."""
    for name, cells in columns.items():
        named = _is_named_as_id(name)
        if not named and cells.dtype == float:
            continue
        known = cells.notna().to_numpy()
        codes, values = pd.factorize(cells[known])
        repeated = np.bincount(codes)[codes] > 1
        if len(values) < FEWEST_IDS or repeated.sum() <= len(cells) * (0.1 if named else 0.5):
            continue
        if named or _shared(residuals[known], codes) > max(SHARED_RESIDUAL, _chance(len(codes) - len(values))):
            yield RepeatedId(column=name, values=len(values), rows=len(codes))


def _is_named_as_id(name: str) -> bool:
    words = _words(name)
    if words[-1:] and words[-1] in _NUMBER:
        return len(words) == 2 and words[0] in _SOMEONE
    return bool(_ID & set(words[-1:])) or words[:1] == ["id"] or "".join(words).removesuffix("id") in _SOMEONE


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _shared(residuals: np.ndarray, codes: np.ndarray) -> float:
    """The share of the variance that rows with one code have in common."""
    values, sizes = standardised(residuals), np.bincount(codes)
    within = values - (np.bincount(codes, values) / sizes)[codes]
    return float(values.var() - within @ within / (len(codes) - len(sizes)))


def _is_sorted_by_features(numbers: pd.DataFrame) -> bool:
    """Then neighbours are alike because a line misses a curve, which is what a search is for."""
    steps = {name: np.diff(numbers[name].to_numpy()) for name in numbers if numbers[name].nunique() > 1}
    leading = [name for name in steps if _is_sorted(steps[name])]
    if not leading:
        return False
    finest = max(leading, key=lambda name: np.count_nonzero(steps[name]))
    ties = steps[finest] == 0
    following = [name for name in steps if steps[name][ties].any() and _is_sorted(steps[name][ties])]
    if any(_TIME & set(_words(name)) or (np.abs(steps[name]) == 1).all() for name in (*leading, *following)):
        return False
    return bool(following or np.count_nonzero(~ties) >= FEWEST_IDS)


def _is_sorted_within(cells: pd.Series, target: np.ndarray) -> bool:
    """By this column, and then by the target."""
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    steps = np.diff(target)[np.diff(codes) == 0]
    varies_within_most = bool(np.count_nonzero(steps) > max(codes.max() / 2, 1))
    return varies_within_most and _is_sorted(np.diff(codes)) and _is_sorted(steps)


def _is_sorted(steps: np.ndarray) -> bool:
    return not (steps < 0).any() or not (steps > 0).any()


def _is_mostly_sorted(values: np.ndarray) -> bool:
    """Also where several sorted files were joined."""
    steps = np.sign(np.diff(values))
    return bool(abs(steps.sum()) > 0.8 * np.count_nonzero(steps))


def _lasting(values: np.ndarray, lags: np.ndarray) -> float:
    values = standardised(values)
    return float(np.mean([values[lag:] @ values[:-lag] for lag in lags]) / len(values))


def _autocorrelation(values: np.ndarray, lag: int) -> float:
    return _lasting(values, np.array([lag]))


def _chance(pairs: float) -> float:
    """A correlation that so many independent pairs all but never reach."""
    return float(Z / np.sqrt(pairs))
