"""Dates as people write them."""

from contextlib import suppress
from datetime import datetime

import pandas as pd

_ISO = r"\d{4}-\d\d?-\d\d?(?:[T ]\d.*)?"
_DAYS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%Y. %m. %d.", "%Y. %m. %d", "%Y년 %m월 %d일", "%Y年%m月%d日", "%d.%m.%Y"),
    *(f"{order}{year}" for order in ("%d/%m/", "%m/%d/", "%d-%m-", "%m-%d-") for year in ("%Y", "%y")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y-%b", "%Y년 %m월", "%Y年%m月")
_LIKE_A_MONTH = r"(?:19|20)\d\d[-/년年 ]+[0-9A-Za-z]{1,3}[월月]?|[0-9A-Za-z]{1,9}[-/ ](?:19|20)\d\d"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_LIKE_A_DATE = r"\d{1,4}[-/. 년年]+\w{1,9}[-/. 월月]+\d.{0,25}|[A-Za-z]{3,9} \d\d?,? \d{4}.{0,20}"
_PROBES = 3  # cells that the spellings are tried on


def readings(cells: pd.Series) -> list[pd.Series]:
    """The cells as dates, in each spelling that fits the first few. A cell that does not fit is missing."""
    like = cells[cells.str.fullmatch(f"(?:{_LIKE_A_DATE})")]
    if 2 * len(like) <= len(cells):
        return _months(cells)
    if like.iloc[:_PROBES].str.fullmatch(_ISO).any():
        return [_parse(cells, "ISO8601")]
    days = dict.fromkeys(day for cell in like.iloc[:_PROBES] for day in _days_of(cell))
    return [_with_any_time(cells, day) for day in days]


def _months(cells: pd.Series) -> list[pd.Series]:
    """Each as its first day. All must fit, since seasons such as 2012-13 look much the same."""
    if not cells.str.fullmatch(f"(?:{_LIKE_A_MONTH})").all():
        return []
    return [months for spelling in _MONTHS if not (months := _parse(cells, spelling)).hasnans]


def _days_of(cell: str) -> list[str]:
    found = []
    for day in _DAYS:
        # What is left over is the time of day. A wrong spelling fails before that.
        with suppress(ValueError):
            datetime.strptime(" ".join(cell.split()[: len(day.split())]), day)
            found.append(day)
    return found


def _with_any_time(cells: pd.Series, day: str) -> pd.Series:
    dates = _parse(cells, day)
    for time in _TIMES[1:]:
        if dates.hasnans:
            dates = dates.fillna(_parse(cells[dates.isna()], day + time))
    return dates


def _parse(cells: pd.Series, spelling: str) -> pd.Series:
    return pd.to_datetime(cells, format=spelling, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")
