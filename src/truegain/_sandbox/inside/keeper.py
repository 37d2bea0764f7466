"""Runs one program, then kills all that it started and removes its scratch folder. Given none, it keeps the folder.

The first line of standard input holds the orders. Anything more, the end of input or the host's death ends
the program. This file runs as a script, on the standard library alone.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.5

Json = dict[str, Any]


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return
    orders = json.loads(line)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    threading.Thread(target=_set_after, args=(lambda: sys.stdin.buffer.read(1), over), daemon=True).start()
    _exit_with(_keep_program(orders, over) if orders["argv"] else _keep_folder(orders, over))


def _keep_program(orders: Json, over: threading.Event) -> int:
    adopt_orphans()
    try:
        program = _start(orders)
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        code = 127
    else:
        threading.Thread(target=_set_after, args=(program.wait, over), daemon=True).start()
        _wait(orders["host"], over)
        code = _kill(program)
    if orders["scratch"]:
        remove(orders["scratch"])
    return code


def _keep_folder(orders: Json, over: threading.Event) -> int:
    _wait(orders["host"], over)
    try:
        os.rmdir(orders["scratch"])
    except OSError:
        remove(orders["scratch"])
        # It was in use, and a command may go on writing there until its own keeper has killed it.
        time.sleep(2 * POLL_SECONDS)
        remove(orders["scratch"])
    return 0


def _wait(host: int, over: threading.Event) -> None:
    # A fork of the host would hold our input open after the host has gone.
    while not over.wait(POLL_SECONDS) and (sys.platform == "win32" or os.getppid() == host):
        pass


def _set_after(wait: Callable[[], object], event: threading.Event) -> None:
    wait()
    event.set()


def adopt_orphans() -> None:
    """On Linux, become the parent of each descendant that loses its own, even in another session."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    """This process's children, on Linux."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            if stat.read().rpartition(b")")[2].split()[1:2] == [b"%d" % os.getpid()]:
                found.append(int(pid))
    return found


def remove(folder: str) -> None:
    with suppress(OSError):
        return os.rmdir(folder)
    if sys.platform == "win32":
        return shutil.rmtree(folder, ignore_errors=True)
    # These cope with folders that were made unreadable, or nested deeper than Python can recurse.
    for command in (["chmod", "-R", "u+rwx", folder], ["rm", "-rf", folder]):
        subprocess.run(command, stderr=subprocess.DEVNULL, check=False)
    return None


def _start(orders: Json) -> subprocess.Popen[bytes]:
    if orders["scratch"]:
        os.mkdir(orders["scratch"], 0o700)
    with tempfile.TemporaryFile() as stdin:
        stdin.write(bytes.fromhex(orders["stdin"]))
        stdin.seek(0)
        program = subprocess.Popen(
            orders["argv"],
            cwd=orders["cwd"],
            env=orders["env"],
            stdin=stdin,
            pass_fds=orders["descriptors"],
            start_new_session=True,
        )
    for descriptor in orders["descriptors"]:
        os.close(descriptor)
    return program


def _kill(program: subprocess.Popen[bytes]) -> int:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(program.pid)], capture_output=True, check=False)
        return program.wait()
    with suppress(OSError):
        os.killpg(program.pid, signal.SIGKILL)
    code = program.wait()
    while sys.platform == "linux" and (orphans := children()):
        for pid in orphans:
            with suppress(OSError):
                os.killpg(os.getpgid(pid), signal.SIGKILL)
        for pid in orphans:
            os.waitpid(pid, 0)
    return code


def _exit_with(code: int) -> None:
    """End as the program did."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


if __name__ == "__main__":
    main()
