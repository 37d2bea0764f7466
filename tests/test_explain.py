"""A change in parts: undoing them, merging them, and what each is worth."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import folders
import truegain
from kit import RATIONALE, cli, cli_json, items, knowing, refusal, save, table, write
from toys import study
from truegain._core.edits import applied, edits, merged, undone_by

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_report")]
LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d"]), max_size=8).map("".join)
PARAGRAPHS = st.lists(st.sampled_from(["One.", "Two words", "Three more words", "- four"]), min_size=1, max_size=6)
TWO_WAYS = """
    import json, sys
    text = open(sys.argv[1]).read()
    for n in range(60):
        is_right = "Key" in text if n % 2 else "Left" in text or "Right" in text
        print(json.dumps({"id": f"{sys.argv[2]} {n}", "score": int(is_right)}))
"""


@given(*[st.dictionaries(st.sampled_from(["a.py", "b.py"]), LINES)] * 2)
def test_all_the_edits_of_code_give_the_new_files(old, new):
    assert applied(old, edits(old, new)) == new


@given(PARAGRAPHS, PARAGRAPHS)
def test_all_the_edits_of_prose_give_the_new_text(before, after):
    old, new = ({"p.txt": "\n\n".join(each) + "\n"} for each in (before, after))
    assert applied(old, edits(old, new)) == new


def test_prose_has_an_edit_for_each_paragraph_and_each_item_of_a_list():
    new = {"p.txt": "Be kind.\n- One\n- Two\n\nInput: a.\nAnswer: b\n\nPlease sort this: {text}"}
    found = edits({"p.txt": "Sort this: {text}"}, new)
    assert [len(edit.old) for edit in found] == [0, 0, 0, 0, 1]
    assert applied({"p.txt": "Sort this: {text}"}, found[2:3]) == {"p.txt": "- Two\n\nSort this: {text}"}


def test_a_merge_keeps_both_sides_unless_they_touch_one_place():
    base, ours = {"f.py": "a\nb\nc\n"}, {"f.py": "A\nb\nc\nours\n"}
    assert merged(base, ours, {"f.py": "A\nb\nc\ntheirs\n", "g.py": "new"}) == {
        "f.py": "A\nb\nc\nours\ntheirs\n",
        "g.py": "new",
    }
    assert merged(base, ours, {"f.py": "other\nb\nc\n"}) is None
    assert merged(base, ours, {}) is None


def planted(serve, *rules, name="prompt.txt"):
    """A finished search whose winner adds these. The model is mostly right if a rule says "Look"."""

    def model(prompt):
        luck = random.Random(prompt).random()
        return knowing(prompt) if luck < (0.9 if "Look" in prompt else 0.4) else "fruit"

    start, winner = "Sort: {text}", "\n\n".join([*rules, "Sort: {text}"])
    if name.endswith("json"):
        start, winner = (json.dumps([{"role": "user", "content": text}]) for text in (start, winner))
    proposer = {"kind": "chat", "model": "p", "base_url": serve(lambda _: f"{RATIONALE}\n```\n{winner}\n```").url}
    task = {"kind": "prompt", "target": "label", "model": "m", "base_url": (server := serve(model)).url}
    task |= {"val": items("val.jsonl", 80, 100), "test": items("test.jsonl", 80, 200), "strategy": "best"}
    truegain.search(
        items("train.jsonl", 9), candidate=write(name, start), proposer=proposer, budget=1, out="run", **task
    )
    return server


@pytest.mark.parametrize("name", ["prompt.txt", "prompt.json"])
def test_it_finds_the_part_that_matters_and_says_its_cost_first(serve, name):
    server = planted(serve, "Be kind.", "Look closely.", "Be brief.", name=name)
    before = len(server.prompts)
    assert (
        "3 parts. That takes up to 5 evaluations, with about 400 model calls"
        in cli("explain", "run", "--dry-run").stderr
    )
    assert len(server.prompts) == before
    found = cli_json("explain", "run")
    assert [each["part"] for each in found["parts"] if each["finding"] == "matters"] == ["added Look closely."]
    assert found["exploratory"]
    assert max(int(re.search(r"item (\d+)", prompt)[1]) for prompt in server.prompts[before:]) < 200
    assert cli_json("verify", "run")["ok"]


def test_the_winner_without_its_idle_parts_is_tested_as_another_look(serve):
    planted(serve, "Be kind.", "Look closely.", "Be brief.")
    assert "another look" in cli("explain", "run").stdout
    lean = Path("run/lean.txt").read_text()
    assert "Look closely." in lean
    assert lean.count("Be ") < 2
    found = cli_json("explain", "run", "--confirm", "lean")
    assert (found["confirmed"], found["look"]["number"]) == (True, 2)
    assert "rests on trust" not in str(found["warnings"])
    assert Path("lean/best.txt").read_text() == lean
    assert cli_json("verify", "lean")["ok"]


def test_a_folders_parts_are_its_hunks_and_files():
    folders.repository()
    twice = "from app.up import up\ndef answer(name):\n    return up(name)\n"
    helper = "def up(name):\n    return name.upper()\n"
    folders.search(folders.putting(twice) + folders.putting(helper, "app/up.py") + folders.putting("", "app/idle.py"))
    found = {each["part"].partition(":")[0]: each["finding"] for each in cli_json("explain", "run")["parts"]}
    assert found["app/up.py, line 1"] == "needed to run"
    assert found["app/answers.py, line 3"] == "matters"
    assert "idle.py" not in Path("run/lean.patch").read_text()


def test_a_formulas_parts_are_its_columns():
    truegain.search(save(table()), target="y", budget=1, out="run")
    found = {each["part"]: each["finding"] for each in cli_json("explain", "run")["parts"]}
    assert (found["the terms in a"], found["the terms in b"]) == ("matters", "matters")


def test_with_no_change_there_is_nothing_to_explain():
    truegain.run(study(["0.3"]), out="run")
    assert "no change to explain" in refusal("explain", "run")


def test_parts_that_stand_in_for_each_other_are_not_dropped_together():
    write("evaluate.py", TWO_WAYS)
    task = {"kind": "command", "file": write("p.txt", "Start."), "command": "{python} evaluate.py {file} {split}"}
    truegain.run(study(["Start.\n\nLeft.\n\nRight.\n\nKey."], task=task | {"items": 60}), out="run")
    found = cli_json("explain", "run")
    assert [each["finding"] for each in found["parts"]] == ["nothing seen", "nothing seen", "matters"]
    assert found["idle"]["estimate"] == 0.5
    assert found["lean"] is None


def test_a_change_late_in_a_long_line_is_the_part_that_is_named():
    line = "model = make_pipeline(StandardScaler(), RandomForestRegressor(n_estimators=50, max_depth={}))\n"
    [edit] = edits({"own.py": line.format(4)}, {"own.py": line.format(9)})
    assert undone_by(edit, is_named=False) == "line 1: changed to … max_depth=4))"
