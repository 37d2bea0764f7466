"""Test copies of Claude Code and Codex, with a made-up key, against a scripted server in a private network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kit import RATIONALE, cli_json, events, everything_in, regressor, save, table, write

KEY = "sk-made-up-0123456789abcdef"
PLANTED = "planted-" + "secret-text"
GOOD = regressor(predict="return X.a + 3 * X.b.abs()")
SERVER = Path(__file__).with_name("scripted_agent_server.py")
LOOPBACK_UP = """if 1:
    import fcntl, os, socket, struct, sys
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
    os.execv(sys.argv[1], sys.argv[1:])"""


def search(agent, agents_folder, script, port=8000):
    home = Path("home").resolve()
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    env = {
        "PATH": os.pathsep.join(
            [str(agents_folder / "node_modules/.bin"), str(Path(shutil.which("node")).parent), os.defpath]
        ),
        "HOME": str(home),
        "ANTHROPIC_API_KEY" if agent == "claude-code" else "OPENAI_API_KEY": KEY,
    }
    url = f"http://127.0.0.1:{port}" + "/v1" * (agent == "codex")
    command = [
        *("unshare", "--net", *["--map-root-user"] * bool(os.getuid()), sys.executable, "-c", LOOPBACK_UP),
        *(sys.executable, SERVER, write("script.json", json.dumps(script)), "requests.log"),
        *(sys.executable, "-m", "truegain", "search", save(table()), "--target", "y", "--budget", "1", "--out", "run"),
        *("--proposer", agent, "--base-url", url, "--json"),
    ]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=200, check=False)


def claude_script(planted):
    def put(path, text):
        return [["Read", {"file_path": path}], ["Write", {"file_path": path, "content": text}]]

    return [
        ["Read", {"file_path": planted}],
        *put("candidate/candidate.py", "too early\n"),
        *put("rationale/rationale.md", RATIONALE),
        ["Grep", {"pattern": "too e.rly|class Ridge", "path": "candidate", "output_mode": "content"}],
        "The rationale is written.",
        *put("candidate/candidate.py", GOOD),
        "The edit is made.",
    ]


def codex_script(planted):
    def run(command):
        return ["exec_command", {"cmd": command}]

    return [
        run(f"cat {planted}"),
        run("echo too early > candidate/candidate.py"),
        run(f"cat > rationale/rationale.md <<'END'\n{RATIONALE}END"),
        run("grep -E 'too e.rly|class Ridge' candidate/candidate.py"),
        "The rationale is written.",
        run(f"cat > candidate/candidate.py <<'END'\n{GOOD}END"),
        "The edit is made.",
    ]


@pytest.mark.parametrize(("agent", "script"), [("claude-code", claude_script), ("codex", codex_script)])
def test_an_agent_proposes_and_cannot_read_outside_or_edit_early(agent, script, agents_folder):
    write("home/.codex/AGENTS.md", "Be tidy.")
    done = search(agent, agents_folder, script(str(Path(write("planted.txt", PLANTED)).resolve())))
    assert done.returncode == 0, done.stderr
    found, requests = json.loads(done.stdout), Path("requests.log").read_text().splitlines()
    assert found["confirmed"] and found["cost"]["input_tokens"] == 1000 * len(requests)
    assert Path("run/best.py").read_text() == GOOD and cli_json("verify", "run")["ok"]
    assert PLANTED not in requests[-1]
    # What the agent found in the candidate just before the rationale was sealed: the parent, unedited.
    sealing = json.loads(requests[[type(step) for step in script("")].index(str)])
    last_result = json.dumps((sealing.get("messages") or sealing["input"])[-2:])
    assert "class RidgeRegressor" in last_result
    assert [(e.kind, e.data.get("first")) for e in events("run") if e.data.get("trial") == 1][:2] == [
        ("rationale", True),
        ("proposal", None),
    ]
    kept = set(events("run", "proposal")[0].data["files"])
    assert {"transcript.jsonl", "manifest.json", "read.txt" if agent == "claude-code" else "loaded-AGENTS.md"} <= kept
    assert KEY.encode() not in everything_in("run")


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
@pytest.mark.parametrize(("port", "code"), [(8000, 2), (8001, 1)], ids=["a refused key", "a dead server"])
def test_a_failing_service_spends_no_trial(agent, port, code, agents_folder):
    done = search(agent, agents_folder, [401], port)
    assert done.returncode == code and "no trial was spent" in done.stderr, done.stderr
    assert not events("run", "proposal") and KEY.encode() not in everything_in("run") + done.stderr.encode()
