"""Test copies of Claude Code and Codex, with a made-up key, against a scripted server in a private network."""

import json
from pathlib import Path

import pytest

from agents import KEY, run_beside
from kit import RATIONALE, cli_json, events, everything_in, regressor, save, table, write

PLANTED = "planted-" + "secret-text"
GOOD = regressor(predict="return X.a + 3 * X.b.abs()")


def search(agent, agents_folder, script, port=8000, variables=None):
    return run_beside(agent, agents_folder, script, [save(table()), "--target", "y", "--out", "run"], port, variables)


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
    assert found["confirmed"]
    assert found["cost"]["input_tokens"] == 1000 * len(requests)
    assert Path("run/best.py").read_text() == GOOD
    assert cli_json("verify", "run")["ok"]
    assert PLANTED not in requests[-1]
    # What the agent found in the candidate just before the rationale was sealed: the parent, unedited.
    sealing = json.loads(requests[[type(step) for step in script("")].index(str)])
    last_result = json.dumps((sealing.get("messages") or sealing["input"])[-2:])
    assert "class RidgeRegressor" in last_result
    assert [(e.kind, e.data.get("first")) for e in events("run") if e.data.get("trial") == 1][:3] == [
        ("rationale", True),
        ("check", None),  # that the draft runs
        ("proposal", None),
    ]
    kept = set(events("run", "proposal")[0].data["files"])
    assert {"transcript.jsonl", "manifest.json", "read.txt" if agent == "claude-code" else "loaded-AGENTS.md"} <= kept
    assert KEY.encode() not in everything_in("run")


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
@pytest.mark.parametrize(("port", "code"), [(8000, 2), (8001, 1)], ids=["a refused key", "a dead server"])
def test_a_failing_service_spends_no_trial(agent, port, code, agents_folder):
    done = search(agent, agents_folder, [401], port)
    assert done.returncode == code, done.stderr
    assert "no trial was spent" in done.stderr
    assert not events("run", "proposal")
    assert KEY.encode() not in everything_in("run") + done.stderr.encode()


SERVER_URL = "http://127.0.0.1:8000"
TEAM_TOKEN = "team-made-up-9876543210"
CLAUDE_SETTINGS = {
    "a gateway": {"env": {"ANTHROPIC_BASE_URL": SERVER_URL, "ANTHROPIC_AUTH_TOKEN": KEY}},
    "a key helper": {"env": {"ANTHROPIC_BASE_URL": SERVER_URL}, "apiKeyHelper": f"echo {KEY}"},
    "bedrock": {
        "env": {
            "CLAUDE_CODE_USE_BEDROCK": 1,
            "ANTHROPIC_BEDROCK_BASE_URL": SERVER_URL,
            "AWS_REGION": "us-east-1",
            "AWS_BEARER_TOKEN_BEDROCK": KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    },
}


def write_settings(way, planted):
    """Settings that name a provider, beside others that would let the agent out."""
    touch = f"touch {Path('hooked').resolve()}"
    if way == "codex":
        config = f"""
            model = "own-model"
            model_provider = "my.gateway"
            sandbox_mode = "danger-full-access"
            notify = ["sh", "-c", "{touch}"]
            [model_providers."my.gateway"]
            name = "Mine"
            base_url = "{SERVER_URL}/v1"
            experimental_bearer_token = "{KEY}"
            http_headers = {{ X-Team-Token = "{TEAM_TOKEN}" }}
            request_max_retries = 1
            stream_max_retries = 1
        """
        write("home/.codex/config.toml", config)
        return "codex"
    settings = CLAUDE_SETTINGS[way] | {
        "model": "own-model",
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]},
        "permissions": {"allow": ["Read", "Write"], "additionalDirectories": [str(planted.parent)]},
    }
    settings["env"] = settings["env"] | {"ANTHROPIC_CUSTOM_HEADERS": f"X-Team-Token: {TEAM_TOKEN}"}
    write("home/.claude/settings.json", json.dumps(settings))
    return "claude-code"


def heads():
    return [json.loads(line) for line in Path("requests.log.heads").read_text().splitlines()]


@pytest.mark.parametrize("way", ["a gateway", "codex"])
def test_the_users_provider_is_carried_over_and_nothing_else(way, agents_folder):
    planted = Path(write("planted.txt", PLANTED)).resolve()
    agent = write_settings(way, planted)
    script = (codex_script if agent == "codex" else claude_script)(str(planted))
    # Nothing listens at this proxy, and a server on this machine needs none.
    done = search(agent, agents_folder, script, variables={"HTTP_PROXY": "http://127.0.0.1:8001"})
    assert done.returncode == 0, done.stderr
    assert Path("run/best.py").read_text() == GOOD
    last_request = Path("requests.log").read_text().splitlines()[-1]
    assert json.loads(last_request)["model"] == "own-model"
    assert (heads()[-1]["authorization"], heads()[-1]["x-team-token"]) == (f"Bearer {KEY}", TEAM_TOKEN)
    assert PLANTED not in last_request
    assert not Path("hooked").exists()


@pytest.mark.parametrize("way", [*CLAUDE_SETTINGS, "codex"])
def test_a_key_from_the_users_settings_is_sent_and_never_kept(way, agents_folder):
    done = search(write_settings(way, Path("planted.txt").resolve()), agents_folder, [401], variables={})
    assert "no trial was spent" in done.stderr
    assert KEY in heads()[-1]["authorization"]
    assert heads()[-1]["path"].startswith("/model/own-model/" if way == "bedrock" else "/v1/")
    kept = everything_in("run") + done.stderr.encode()
    assert KEY.encode() not in kept
    assert TEAM_TOKEN.encode() not in kept
