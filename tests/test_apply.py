"""Taking a folder's winner home."""

import os
from pathlib import Path

import pytest

import toys
import truegain
from folders import FILES, RIGHT, committed, git, putting, repository, search, state
from kit import cli, cli_json, refusal, write

pytestmark = pytest.mark.usefixtures("no_report")
HALF = FILES["app/answers.py"].replace("abc", "abcdefghij")
STEPS = (putting(HALF) + putting("x\n", "app/new.txt"), putting("# worse\nanswer = str\n"), putting(RIGHT))


def test_the_winner_is_applied_once_and_a_conflict_changes_nothing():
    repository()
    search(*STEPS)
    write("app/answers.py", HALF)
    before = state()
    assert "Nothing was changed: the patch does not fit app/answers.py" in refusal("apply", "run")
    assert state() == before
    repository()
    assert cli_json("apply", "run")["files"] == ["app/answers.py", "app/new.txt"]
    assert Path("app/answers.py").read_text() == RIGHT
    assert "applied already" in refusal("apply", "run")


def test_a_branch_has_a_commit_for_each_step_of_the_winners_line_and_other_work_stays(monkeypatch):
    repository({f"project/{name}": text for name, text in FILES.items()})
    committed()
    write("staged.txt", "mine")
    git("add", "staged.txt")
    monkeypatch.chdir("project")  # a folder below the repository's top
    write("app/answers.py", f"# not committed\n{FILES['app/answers.py']}")
    search(*STEPS)
    git("apply", "--check", "run/best.patch")
    before = state()
    assert "already exists" in refusal("apply", "run", "--branch", git("branch", "--show-current").strip())
    assert state() == before
    cli("apply", "run", "--branch", "better")
    messages = git("log", "--reverse", "--format=%B%x00", "better").split("\0")[1:-1]
    assert "uncommitted changes" in messages[0]
    assert "Mechanism: a part is missing" in messages[1]
    assert "Trial 1: in the search, score went from 0.15 to 0.5." in messages[1]
    assert "Trial 3" in messages[2]
    assert "Confirmed" in messages[2]
    assert git("show", "better:./app/answers.py") == RIGHT
    assert git("status", "--short", "--untracked-files=no", "--branch") == "## better\nA  ../staged.txt\n"


@pytest.mark.slow
def test_there_may_be_nothing_to_apply():
    repository()
    search(putting("answer = str\n"))
    assert "nothing to apply" in cli("apply", "run", "--branch", "none").stdout
    truegain.run(toys.study(), out="run-of-a-file")
    assert "improved one file" in refusal("apply", "run-of-a-file")


@pytest.mark.slow
def test_a_link_that_has_taken_a_folders_place_is_not_followed(tmp_path_factory):
    repository()
    search(putting(RIGHT))
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "app"
    os.rename("app", elsewhere)
    os.symlink(elsewhere, "app")
    assert "is a link now" in refusal("apply", "run")
