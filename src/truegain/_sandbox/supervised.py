"""Starts a program under a keeper, which kills it with all its children once we let go or die."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .system import HERE


class Supervised:
    """Without `cwd`, the program runs in a scratch folder that goes when it does.

    With no program either, the keeper only removes that folder once we let go or die.
    """

    def __init__(
        self,
        argv: Sequence[str | Path],
        env: Mapping[str, str],
        cwd: str | Path | None = None,
        stdin: bytes = b"",
        **streams: Any,
    ) -> None:
        # The keeper makes the folder, so that at no moment is there one that nobody would remove.
        self.scratch = None if cwd else os.path.join(tempfile.gettempdir(), f"truegain-{secrets.token_hex(8)}")
        orders = {
            "argv": [os.fspath(argument) for argument in argv],
            "env": dict(env),
            "cwd": os.fspath(cwd) if cwd else self.scratch,
            "scratch": self.scratch,
            "stdin": stdin.hex(),
            "descriptors": list(streams.get("pass_fds", ())),
            "host": os.getpid(),
        }
        keeper = [sys.executable, "-I", "-S", str(HERE / "inside" / "keeper.py")]
        # A session of its own spares the keeper from signals meant for ours.
        self.process = subprocess.Popen(keeper, stdin=subprocess.PIPE, start_new_session=True, **streams)
        self._tell(json.dumps(orders).encode())

    def kill(self) -> None:
        """Safe from any thread, and does not wait."""
        self._tell(b"stop")

    def close(self) -> int:
        """Kill what is left, wait until it has gone, and return the program's exit code."""
        self.kill()
        code = self.process.wait()
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        if self.scratch:  # Still there only if the keeper was killed.
            shutil.rmtree(self.scratch, ignore_errors=True)
        return code

    def _tell(self, line: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # It has already ended.
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()
