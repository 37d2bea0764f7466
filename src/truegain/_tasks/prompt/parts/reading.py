"""A prompt file as messages."""

import json
from typing import Any

YAML_ENDINGS = (".yaml", ".yml")


def messages_in(text: str, ending: str) -> Any:
    if ending.lower() in YAML_ENDINGS:
        import yaml

        return yaml.safe_load(text)
    return json.loads(text) if ending.lower() == ".json" else [{"role": "user", "content": text.rstrip("\n")}]
