"""The candidates that come with a task."""

from pathlib import Path


def shipped(beside: str) -> dict[str, str]:
    """The text of each file in the folder `candidates` beside a module, by its name."""
    paths = sorted(Path(beside).with_name("candidates").glob("*.py"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}
