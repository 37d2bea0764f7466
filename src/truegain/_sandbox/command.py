"""Runs a program that is trusted, but may hang, print without end or leave children behind."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from .limits import MAX_COMMAND_OUTPUT_BYTES
from .output import Output
from .stopping import Running
from .supervised import Supervised

NOT_FOUND = 127
TRY_LATER = 75  # EX_TEMPFAIL in sysexits.h: a command says so when something that it needs is down


def run(
    running: Running,
    argv: Sequence[str | Path],
    cwd: str | Path,
    seconds: float | None,
    env: Mapping[str, str] | None,
    stdin: str | bytes | None,
) -> tuple[int | None, str, str]:
    given = stdin.encode() if isinstance(stdin, str) else stdin or b""
    pipe = subprocess.PIPE
    program = Supervised(argv, os.environ if env is None else env, cwd, given, stdout=pipe, stderr=pipe)
    readers = [Reader(program.process.stdout), Reader(program.process.stderr)]
    try:
        with running.stoppable(program.kill):
            code = program.process.wait(seconds)
    except subprocess.TimeoutExpired:
        code = None
    finally:
        program.close()
    return code, readers[0].text(), readers[1].text()


class Reader(threading.Thread):
    """Empties a pipe, so that its writer never waits."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self._output = Output(MAX_COMMAND_OUTPUT_BYTES)
        self.start()

    def run(self) -> None:
        assert self._pipe
        with self._pipe:
            while chunk := os.read(self._pipe.fileno(), 1 << 16):
                self._output.add(chunk)

    def text(self) -> str:
        # Outside Linux a child can escape the keeper and hold the pipe open.
        self.join(timeout=5)
        return str(self._output)
