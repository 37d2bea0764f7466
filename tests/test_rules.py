"""A stored run keeps the version of the rules that it was made under."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import toys
import truegain
from kit import cli, cli_json, refusal
from truegain._verdict.rules import NEWEST, VERSIONS

pytestmark = pytest.mark.usefixtures("no_report")
STORED = sorted((Path(__file__).parent / "fixtures").glob("format-1/*"))


@pytest.fixture
def change_the_newest_rules(monkeypatch):
    def change():
        newest = type(VERSIONS[NEWEST])
        monkeypatch.setattr(newest, "verdict", lambda self, effect, p, margin: "contradicted")
        monkeypatch.setattr(newest, "winner", lambda self, store, search: search.trials[0])
        monkeypatch.setattr(newest, "brief_hash", lambda self, brief, history_hash: "another")

    return change


def verdicts(status):
    return status.get("confirmed"), [claim["verdict"] for claim in status["hypotheses"]]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_change_to_the_newest_rules_leaves_released_runs_as_they_were(folder, change_the_newest_rules):
    shutil.copytree(folder, "run")
    change_the_newest_rules()
    assert cli_json("verify", "run")["faults"] == []
    assert verdicts(cli_json("status", "run")) == verdicts(json.loads((folder / "status.json").read_text("utf-8")))


def test_that_change_does_reach_a_run_of_the_newest_version_whose_status_stays_the_recorded_one(
    change_the_newest_rules,
):
    truegain.run(toys.study(), out="run")
    change_the_newest_rules()
    faults = " ".join(cli_json("verify", "run", code=1)["faults"])
    assert "the verdict is not what the results give" in faults
    assert "the winner is not the one that the rule gives" in faults
    assert cli_json("status", "run")["confirmed"]


def test_the_plan_names_its_rules_and_libraries():
    truegain.run(toys.study(), out="run")
    plan = json.loads(Path("run/plan.json").read_text())
    assert plan["rules_version"] == NEWEST
    assert {"python", "numpy", "pandas", "scikit-learn"} <= set(plan["libraries"])


def test_rules_from_a_newer_release_are_refused(monkeypatch):
    truegain.run(toys.study(), out="run")
    monkeypatch.delitem(VERSIONS, NEWEST)
    assert "newer truegain" in refusal("export", "run")


@pytest.mark.parametrize(
    ("name", "now", "said"),
    [("metadata.version", lambda name: "99", "became 99"), ("__version__", "9.9", "became 9.9")],
)
def test_resuming_under_other_versions_is_said(monkeypatch, name, now, said):
    toys.down.append("holdout")
    with pytest.raises(truegain.Outage):
        truegain.run(toys.study(), out="run")
    toys.down.clear()
    with monkeypatch.context() as upgraded:
        upgraded.setattr(f"truegain._search.registration.{name}", now)
        truegain.run(toys.study(), out="run")
    assert said in " ".join(truegain.Run("run").result["warnings"])
    assert cli_json("verify", "run")["ok"]


def test_reading_a_released_run_leaves_its_format():
    shutil.copytree(STORED[0], "run")
    cli("status", "run")
    with sqlite3.connect("run/ledger.sqlite") as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
