"""What a model is asked, and what comes back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from truegain._records import Usage

Prompt = str | Sequence[Mapping[str, str]]  # one user message, or messages with `role` and `content`
Messages = list[dict[str, str]]

_OPENING = re.compile(r"\s*<(think|thinking|reasoning)>")
# Where the chat template opens the reasoning, the reply only closes it. In code the tag is quoted.
_BARE_CLOSING = re.compile(r"(?<![\"'`])</think>(?![\"'`])")


class PromptTooLong(Exception):
    """The prompt does not fit the model's context. Whoever wrote the prompt is at fault."""


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning, so it is empty where nothing else came
    usage: Usage
    cut_off: bool = False  # the model stopped at the token limit
    cached: bool = False
    warnings: tuple[str, ...] = ()


def messages_of(prompt: Prompt) -> Messages:
    given = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return [{"role": message["role"], "content": encodable(message["content"])} for message in given]


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, and UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode("utf-8")


def without_reasoning(text: str) -> str:
    """What follows the reasoning in front of a reply. Nothing follows reasoning that never ends."""
    if opening := _OPENING.match(text):
        return text.partition(f"</{opening[1]}>")[2].lstrip()
    closing = _BARE_CLOSING.search(text)
    if closing and not _is_in_code(text[: closing.start()]):
        return text[closing.end() :].lstrip()
    return text


def _is_in_code(before: str) -> bool:
    return "<think>" in before or before.count("```") % 2 == 1
