"""What every shipped proposer promises, seen as a user sees it. Every model and agent here is scripted."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import truegain
from kit import RATIONALE, cli, cli_json, copying, events, items, regressor, reply, save, table, write
from release import blank_figure, cards
from scripted import ScriptedServer
from truegain._tasks import TASKS

pytestmark = pytest.mark.slow
SLOTS = 2
ARMS = {"seeing": {}, "blind": {"sees": []}}
TOY = "toys:Coins"  # for the proposers that serve every task. Its candidate is a number.
# Each slot writes a number of its own, so two slots differ only if their briefs tell them apart.
AGENT = f"""\
#!{sys.executable} -S
import json, sys
from pathlib import Path

phased = len(sys.argv) > 1
resumed = "resume" in sys.argv or "--resume" in sys.argv
if not resumed:
    Path("rationale/rationale.md").write_text({RATIONALE!r})
if resumed or not phased:
    slot = json.loads(Path("manifest.json").read_text())["slot"]
    Path("candidate/candidate.py").write_text(f"0.7{{slot}}")
print(json.dumps({{"type": "thread.started", "thread_id": "one", "session_id": "one"}}))
"""


@dataclass(frozen=True)
class Case:
    task: str
    kind: str
    option: str | None = None  # one of its own, to misspell


CASES = {
    "regression": Case("regression", "builtin", "one_term"),
    "one_term": Case("regression", "builtin", "one_term"),
    "harness": Case("harness", "builtin"),
    "analyst": Case("analyst", "builtin"),
    "chat": Case(TOY, "chat", "temperature"),
    "command": Case(TOY, "command", "timeout"),
    "claude-code": Case(TOY, "claude-code", "max_turns"),
    "codex": Case(TOY, "codex", "key_env"),
}
NAMES = [name for name, case in CASES.items() if case.task in (*TASKS, TOY)]


def test_an_agent_hears_that_its_draft_fails_and_mends_it_within_the_trial():
    mending = AGENT.replace('f"0.7{slot}"', f'{regressor()!r} if "SyntaxError" in sys.stdin.read() else "broken("')
    Path(agent := "agent").write_text(mending)
    Path(agent).chmod(0o755)
    proposer = {"kind": "claude-code", "program": str(Path(agent).resolve())}
    run = truegain.search(save(table(60)), target="y", proposer=proposer, budget=1, out="run")
    assert run.trials.status.tolist() == ["ok", "ok"]
    assert len(events("run", "check")) == 2


def model(prompt):
    if slot := re.search(r"This is proposal (\d+) of", prompt):
        return reply(f"0.7{slot[1]}\n")
    return "Final answer: 1" if "The problem:" in prompt else copying(prompt)


def study(name, url):
    """Writes the study's files in the current folder."""
    case, served = CASES[name], {"model": "scripted", "base_url": url}
    agent = Path(write("agent", AGENT)).resolve()
    agent.chmod(0o755)
    tasks = {
        "regression": {"data": save(table(60)), "target": "y"},
        "harness": {"data": items("items.jsonl", 15), "target": "label", **served},
        "analyst": {"cards": cards(), **served},
        TOY: {},
    }
    options = {
        "one_term": {"one_term": True},
        "chat": served,
        "command": {"command": [str(agent)]},
        "claude-code": {"program": str(agent)},
        "codex": {"program": str(agent)},
    }
    return {
        "budget": SLOTS,
        "proposals": SLOTS,
        "seed": 3,
        "task": {"kind": case.task, **tasks[case.task]},
        "proposer": {"kind": case.kind, **options.get(name, {})},
        "arm": ARMS,
    }


@pytest.fixture(scope="module")
def server():
    server = ScriptedServer(model)
    yield server
    server.stop()


@pytest.fixture(scope="module", params=NAMES)
def folder(request, server, tmp_path_factory):
    """Holds the same study run twice, in `first` and `second`, and the export of the first."""
    folder = tmp_path_factory.mktemp(request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("CODEX_HOME", str(folder))
        patch.setattr("matplotlib.figure.Figure.savefig", blank_figure)
        truegain.run(study(request.param, server.url), out="first")
        truegain.run(study(request.param, server.url), out="second")
        cli("export", "first")
    return folder


def proposals(run, arm):
    """The exported folders of an arm's trials, without the starting candidate's."""
    [search] = run.glob(f"export/trials/*-{arm}-*")
    return [search / f"{number:03}" for number in range(1, SLOTS + 1)]


def texts(run, arm, name):
    return [(trial / name).read_text(encoding="utf-8") for trial in proposals(run, arm)]


def records(run, arm):
    return [json.loads(text) for text in texts(run, arm, "metadata.json")]


@pytest.mark.parametrize("arm", ARMS)
def test_each_proposal_runs_and_is_scored(folder, arm):
    assert [(each["status"], each["error"]) for each in records(folder / "first", arm)] == [("ok", None)] * SLOTS


@pytest.mark.parametrize("arm", ARMS)
def test_each_proposal_has_a_whole_rationale(folder, arm):
    for text in texts(folder / "first", arm, "rationale.md"):
        assert re.findall(r"(?m)^(\w+): \S", text) == ["Cue", "Mechanism", "Edit", "Expected"]


def test_the_audit_finds_each_rationale_on_record_before_its_evaluation(folder):
    audit = cli_json("verify", folder / "first")
    assert audit["ok"]
    assert any("rationale" in check for check in audit["checks"])


@pytest.mark.parametrize("arm", ARMS)
def test_the_slots_of_a_step_are_different_edits_of_one_parent(folder, arm):
    assert [each["parent"] for each in records(folder / "first", arm)] == [0] * SLOTS
    assert len(set(texts(folder / "first", arm, "candidate.py"))) == SLOTS


def test_the_same_seed_gives_the_same_edits_and_scores(folder):
    first, second = (
        truegain.Run(folder / out).trials[["edit", "expected_gain", "score"]] for out in ("first", "second")
    )
    assert second.to_csv() == first.to_csv()


@pytest.mark.parametrize("name", NAMES)
def test_an_unknown_option_is_refused_with_its_cure(name, server):
    option, wrong = CASES[name].option, study(name, server.url)
    typo = f"{option}s" if option else "anything"
    wrong["proposer"][typo] = 1
    cure = f"Did you mean '{option}'" if option else "It takes none"
    with pytest.raises(truegain.BadInput, match=f"unknown key '{typo}'. {cure}"):
        truegain.run(wrong, out="run")
