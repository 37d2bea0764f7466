"""Runs a search with a test copy of a coding agent and a made-up key, beside a scripted server in a private network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from kit import write

KEY = "sk-made-up-0123456789abcdef"
SERVER = Path(__file__).parent / "real/scripted_agent_server.py"
LOOPBACK_UP = """if 1:
    import fcntl, os, socket, struct, sys
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
    os.execv(sys.argv[1], sys.argv[1:])"""


def run_beside(agent, agents_folder, script, flags, port=8000, variables=None, folder="."):
    """With `variables`, no key or address is given, and the agent must find them in its settings."""
    home = Path("home").resolve()
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    env = {
        "PATH": os.pathsep.join(
            [str(agents_folder / "node_modules/.bin"), str(Path(shutil.which("node")).parent), os.defpath]
        ),
        "HOME": str(home),
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    }
    key, path = ("OPENAI_API_KEY", "/v1") if agent == "codex" else ("ANTHROPIC_API_KEY", "")
    env |= {key: KEY} if variables is None else variables
    address = ["--base-url", f"http://127.0.0.1:{port}{path}"] if variables is None else []
    command = [
        *("unshare", "--net", *(["--map-root-user"] if os.getuid() else []), sys.executable, "-c", LOOPBACK_UP),
        *(
            sys.executable,
            SERVER,
            Path(write("script.json", json.dumps(script))).resolve(),
            Path("requests.log").resolve(),
        ),
        *(sys.executable, "-m", "truegain", "search", *flags, "--budget", "1"),
        *("--proposer", agent, *address, "--json"),
    ]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=200, check=False)
