"""The user's own `git` program."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from truegain._errors import BadInput


def git(folder: Path, *words: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """What it prints. Where it fails, or is not installed, that is `BadInput`."""
    try:
        done = subprocess.run(
            ["git", *words],
            cwd=folder,
            input=given,
            env={**os.environ, **(env or {})},
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise BadInput("This needs git, which is not installed.") from None
    if done.returncode:
        raise BadInput(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return done.stdout


def listed_paths(folder: Path, command: str, *words: str) -> list[str]:
    return [os.fsdecode(path) for path in git(folder, command, "-z", *words).split(b"\0") if path]
