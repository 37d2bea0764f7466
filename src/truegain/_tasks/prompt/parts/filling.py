"""From a prompt with placeholders to the messages for one item."""

import re
from collections.abc import Mapping, Sequence

from ...labelled.parts.index import Index

PLACEHOLDER = re.compile(r"\{\{([^{}\n]+)\}\}|\{([^{}\n]+)\}")


def placeholders(messages: list[dict[str, str]]) -> list[str]:
    """All that stands in braces. Only some of it names anything."""
    return [(double or single).strip() for each in messages for double, single in PLACEHOLDER.findall(each["content"])]


def name_among(written: str, names: Sequence[str]) -> str | None:
    """The name that is meant, whatever the case and spacing."""
    alike = [name for name in names if "".join(name.casefold().split()) == "".join(written.casefold().split())]
    return written if written in alike else next(iter(alike), None)


def solved(text: str, answer: str) -> str:
    return f"Input: {text}\nAnswer: {answer}"


class Filler:
    """`examples` are solved inputs, each with its answer, of which `count` are shown."""

    def __init__(
        self, messages: list[dict[str, str]], labels: Sequence[str], examples: Sequence[Sequence[str]], count: int
    ) -> None:
        self.messages, self.labels, self.examples, self.count = messages, labels, examples, count
        self.index = Index([text for text, _ in examples])

    def fill(self, cells: Mapping[str, str], text: str, turns: Sequence[Sequence[str]] = ()) -> list[dict[str, str]]:
        """An item is given by column, and as one `text`. A conversation also has each turn's role and content."""
        closest_last = self.index.nearest(text, self.count)[::-1]
        examples = "\n\n".join(solved(*self.examples[number]) for number in closest_last)
        own = {"labels": ", ".join(self.labels), "examples": examples}
        values = {**cells, **{name: value for name, value in own.items() if not name_among(name, list(cells))}}

        def value_of(found: re.Match[str]) -> str:
            name = name_among((found[1] or found[2]).strip(), list(values))
            return found[0] if name is None else values[name]

        # In one pass, so that an item's own braces stay text.
        filled = [each | {"content": PLACEHOLDER.sub(value_of, each["content"])} for each in self.messages]
        if any(name_among(written, list(cells)) for written in placeholders(self.messages)):
            return filled
        return followed(filled, [{"role": role, "content": content} for role, content in turns or [("user", text)]])


def followed(prompt: list[dict[str, str]], item: list[dict[str, str]]) -> list[dict[str, str]]:
    """A lone message becomes the system's. Many servers take only one of those."""
    if len(prompt) > 1:
        return prompt + item
    system = [each["content"] for each in [*prompt, *(each for each in item if each["role"] == "system")]]
    opening = [{"role": "system", "content": "\n\n".join(system)}] if any(system) else []
    return opening + [each for each in item if each["role"] != "system"]
