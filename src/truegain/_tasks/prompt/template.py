"""A prompt file, read: its messages, and what their placeholders name."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from truegain._tasks.labelled.trace import ROLES
from truegain._tasks.prompt.parts.filling import name_among, placeholders
from truegain._tasks.prompt.parts.reading import YAML_ENDINGS, messages_in

LABELS, EXAMPLES = "labels", "examples"
MOST_MESSAGES = 1_000


class Malformed(Exception):
    """The message is in our words, and completes "The prompt …"."""


@dataclass(frozen=True)
class Template:
    messages: list[dict[str, str]]
    ending: str

    @classmethod
    def read(cls, text: str, ending: str) -> "Template":
        try:
            messages = messages_in(text, ending)
        except json.JSONDecodeError as error:
            raise Malformed(f"is not JSON, on line {error.lineno}") from None
        except (yaml.YAMLError, ValueError, RecursionError):
            raise Malformed("cannot be read as a list. Text that begins with a brace needs quotes") from None
        if not (isinstance(messages, list) and 0 < len(messages) <= MOST_MESSAGES):
            raise Malformed(f"is no list of 1 to {MOST_MESSAGES:,} messages, each with a role and content")
        return cls([_message(each, number) for number, each in enumerate(messages, 1)], ending)

    @property
    def is_list(self) -> bool:
        return self.ending.lower() in (".json", *YAML_ENDINGS)

    @property
    def text(self) -> str:
        if self.ending.lower() in YAML_ENDINGS:
            return str(yaml.dump(self.messages, Dumper=_Blocks, sort_keys=False, allow_unicode=True, width=10**6))
        if self.is_list:
            return json.dumps(self.messages, indent=2, ensure_ascii=False) + "\n"
        return self.messages[0]["content"] + "\n"

    @property
    def written(self) -> list[str]:
        return placeholders(self.messages)

    def columns(self, among: Sequence[str]) -> set[str]:
        return {name for written in self.written if (name := name_among(written, among))}

    def uses(self, own: str, columns: Sequence[str]) -> bool:
        """Whether it has `{labels}` or `{examples}`, and no column has taken the name."""
        return bool(self.columns([own])) and not name_among(own, columns)


def _message(given: object, number: int) -> dict[str, str]:
    message = {str(key).lower(): value for key, value in given.items()} if isinstance(given, dict) else {}
    if set(message) != {"role", "content"} or not isinstance(role := message["role"], str) or role.lower() not in ROLES:
        raise Malformed(f"needs just a role (system, user or assistant) and content in message {number}")
    if not isinstance(message["content"], str):
        raise Malformed(f"has content that is no text in message {number}. Put it in quotes")
    return {"role": role.lower(), "content": message["content"]}


class _Blocks(yaml.SafeDumper):
    """Writes several lines as people do."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
