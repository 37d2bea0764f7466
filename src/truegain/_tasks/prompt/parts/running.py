"""The winner at work, from the files beside this one."""

import json
import sys
from pathlib import Path

from ...labelled.parts.calling import ask_server
from .filling import Filler
from .reading import messages_in


class TrainedPrompt:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.memory = memory = json.loads((folder / "memory.json").read_text(encoding="utf-8"))
        path = folder / memory["prompt"]
        messages = messages_in(path.read_text(encoding="utf-8"), path.suffix)
        self.filler = Filler(messages, memory["labels"], memory["examples"], memory["count"])

    def messages(self, *values: str) -> list[dict[str, str]]:
        """What to send for one item, which is given as a value for each input column, in the file's order."""
        columns = self.memory["columns"]
        if len(values) != len(columns):
            raise ValueError(f"Give a value for each of: {', '.join(columns)}.")
        cells = dict(zip(columns, values, strict=True))
        bare = columns if len(columns) == 1 else [self.memory["options"]]
        lines = [value if name in bare else f"{name}: {value}" for name, value in cells.items() if value]
        return self.filler.fill(cells, "\n".join(lines))

    def answer(self, *values: str) -> str:
        return ask_server(self.memory["server"], self.messages(*values))


if __name__ == "__main__":
    print(TrainedPrompt().answer(*sys.argv[1:]))
