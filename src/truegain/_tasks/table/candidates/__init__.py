"""The models that come with truegain: a baseline for each kind of target, and the points of reference."""

import re
from pathlib import Path

from truegain._tasks.shipped import joined

HERE = Path(__file__).parent


def for_numbers() -> dict[str, str]:
    return {name: _text(name) for name in ("additive", "boosting", "ridge", "tree")}


def for_counts() -> dict[str, str]:
    boosting = _with_settings(_text("boosting"), LOSS="poisson")
    return for_numbers() | {"boosting": boosting, "poisson": _linear("poisson"), "average": _text("average")}


def for_classes() -> dict[str, str]:
    return {"boosting": _text("boosted_classes"), "logistic": _linear("logistic"), "frequencies": _text("frequencies")}


def for_forecasts(time: str, series: str | None) -> dict[str, str]:
    text = _with_settings(_text("last_value"), TIME=time, SERIES=series)
    return {"last_value": text, "same_period": _with_settings(text, PERIODS=(4, 7, 12, 24, 52, 168))}


def _text(name: str) -> str:
    return (HERE / f"{name}.py").read_text("utf-8")


def _linear(name: str) -> str:
    return joined(_text(name).partition("\n")[0] + "\n", [HERE / "design.py", HERE / f"{name}.py"])


def _with_settings(text: str, **settings: object) -> str:
    line = re.compile(rf"^({'|'.join(settings)})(: [^=]+)? = .*?(?=  # )", re.MULTILINE)
    return line.sub(lambda found: f"{found[1]} = {settings[found[1]]!r}", text)
