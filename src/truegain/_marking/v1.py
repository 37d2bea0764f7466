"""Whether an answer is right, by version 1 of the rules. Only the host does this, so no label enters the sandbox."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from truegain._errors import BadInput
from truegain._marking.options import MarkingOptions

MOST_LABELS = 500  # that a harness is given as a list
_FENCED = re.compile(r"```\w*\n?(.*?)\n?```", re.DOTALL)
_SAYS_SO = re.compile(r"^\W{0,3}(?:final )?(?:answer|label)\W{0,2}[:：][*\s]*", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_ANSWER_KEYS = ("final_answer", "answer", "label", "prediction", "category", "result", "output")


class Marker:
    def __init__(self, options: MarkingOptions, training: Sequence[str], known: Sequence[str]) -> None:
        self.scoring = options.scoring or _likely_scoring(known)
        self._tolerance = options.tolerance
        self._separator = options.separator or next((s for s in ";|,." if any(s in each for each in known)), ";")
        # A heading that every answer has, such as "Charges:", is no part of the answer.
        heading = re.match(r"\w+(?=[:：])", known[0])
        is_shared = heading and all(each.startswith(heading[0]) for each in known)
        self._heading = re.compile(rf"^\W*{heading[0]}\W*|<\w+>\s*$") if heading and is_shared else None
        self._spellings = defaultdict(set)
        for label in known:
            self._spellings[_loose(label)].add(_folded(label))
        labels = sorted(set(training))
        self.labels = labels if self.scoring == "label" and len(labels) <= MOST_LABELS else None
        if self.scoring == "number" and (words := [each for each in known if last_number(each) is None]):
            raise BadInput(f"The scoring is 'number', and the answer {words[0][:40]!r} is none.")

    def __call__(self, answer: str, truth: str) -> float:
        if answer.strip() == truth:
            return 1.0
        if self.scoring == "number":
            return float(is_close(unwrapped(answer), truth, self._tolerance))
        return float(self.key(answer) == self.key(truth))

    def key(self, answer: str) -> object:
        """What two answers share if they are the same."""
        text = unwrapped(answer)
        if self.scoring == "label":
            # Where punctuation is all that parts two labels, as C and C++, it counts.
            is_telling = len(self._spellings.get(_loose(text), ())) > 1 or not _loose(text)
            return _folded(text).strip("\"'*`. ") if is_telling else _loose(text)
        if self.scoring != "set":
            return text
        listed = _json(text)
        text = self._heading.sub("", text) if self._heading else text
        members = listed if isinstance(listed, list) else text.replace("；", ";").split(self._separator)
        return frozenset(str(member).strip() for member in members) - {""}


def unwrapped(answer: str) -> str:
    """The answer without a code fence, a JSON wrapper or "Answer:" in front."""
    text = answer.strip()
    text = fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text
    value = _json(text)
    if isinstance(value, dict) and value:
        named = {str(key).casefold(): each for key, each in value.items()}
        keys = [key for key in _ANSWER_KEYS if key in named] or [*named] * (len(named) == 1)
        value = named[keys[0]] if keys else None
        text = text if value is None else json.dumps(value, ensure_ascii=False)
    return _SAYS_SO.sub("", value if isinstance(value, str) else text).strip()


def last_number(text: str) -> float | None:
    numbers = _NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text.replace("−", "-")))
    return float(numbers[-1]) if numbers else None


def is_close(answer: str, truth: str, tolerance: float) -> bool:
    given, right = last_number(answer), last_number(truth)
    return given is not None and right is not None and abs(given - right) <= tolerance * abs(right) + 1e-300


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.lstrip()[:1] in '{["' else None
    return None


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _loose(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(c)[0] in "PS" else c for c in _folded(text)).split())


def _likely_scoring(answers: Sequence[str]) -> str:
    if sum(bool(re.search(r"\w;\w", answer)) for answer in answers) > len(answers) / 20:
        return "set"
    repeated = len(set(answers)) <= 0.7 * len(answers)
    if all(_NUMBER.fullmatch(answer) for answer in answers):
        return "label" if repeated and len(set(answers)) <= 20 else "number"
    are_words = all(re.fullmatch(r"[^\W\d][^\W\dA-Z]*([ _-][^\W\d]+){0,4}", answer) for answer in answers)
    return "label" if repeated or are_words else "exact"
