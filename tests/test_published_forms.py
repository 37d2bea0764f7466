"""Made-up items in the forms of well-known sets, marked with no flag but the columns' names."""

import json
import re

import pytest

from kit import cli_json, write

TOWNS = [f"{start}{end}" for start in ("Al", "Bri", "Cor", "Dun", "Els") for end in ("wick", "ford", "stow", "mere")]


def number_in(prompt):
    return int(re.findall(r"#(\d+)", prompt)[-1])


def gsm8k(n):
    working = f"Each of {n + 2} crates holds 500, so {n + 2}*500=<<{n + 2}*500={500 * (n + 2)}>>{500 * (n + 2)} jars."
    return {"question": f"Shop #{n} fills crates. How many jars?", "answer": f"{working}\n#### {500 * (n + 2):,}"}


def mmlu(n):
    return {"question": f"Where is fair #{n}?", "subject": "maps", "choices": (TOWNS * 2)[n : n + 4], "answer": n % 4}


def natural_questions(n):
    return {"question": f"where was treaty #{n} signed", "answer": [TOWNS[n], f"{TOWNS[n]} Castle"]}


def chat(n):
    turns = [("system", "Name the town."), ("user", f"Parcel #{n} goes where?"), ("assistant", TOWNS[n % 3])]
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


FORMS = {
    "gsm8k": (
        gsm8k,
        ("--target", "answer"),
        lambda n: f"There are {n + 2} crates of 500. So the shop has {500 * (n + 2)} jars.",
        lambda n: f"That makes {500 * (n + 2)} jars, less one, so the answer is {500 * (n + 2) - 1}.",
    ),
    "mmlu": (
        mmlu,
        ("--input", "question", "--input", "choices", "--target", "answer"),
        lambda n: f"I think the answer is ({'ABCD'[n % 4]}) {(TOWNS * 2)[n + n % 4]}.",
        lambda n: f"It is not {'ABCD'[n % 4]}. The answer is {'BCDA'[n % 4]}.",
    ),
    "natural_questions": (
        natural_questions,
        ("--target", "answer"),
        lambda n: f"The place was {TOWNS[n].lower()} castle.",
        lambda n: f"New {TOWNS[n]}",
    ),
    "chat": (chat, (), lambda n: f"**{TOWNS[n % 3].upper()}**.", lambda n: f"{TOWNS[n % 3]} or {TOWNS[(n + 1) % 3]}"),
}


@pytest.mark.parametrize("task", ["prompt", "harness"])
@pytest.mark.parametrize("form", FORMS)
def test_right_in_its_own_words_scores_1_and_nearly_right_0(serve, form, task):
    item, columns, *models = FORMS[form]
    data = write("items.jsonl", "".join(json.dumps(item(n)) + "\n" for n in range(20)))
    servers = [serve(lambda prompt, model=model: model(number_in(prompt))) for model in models]
    found = [cli_json("score", data, "--task", task, *columns, "--model", "m", "--base-url", s.url) for s in servers]
    assert [each["score"] for each in found] == [1, 0]
