"""The public data sets, as their publishers ship them."""

import pandas as pd
import pytest

import truegain
from kit import asked, cli_json
from truegain._tables import read_table

pytestmark = pytest.mark.usefixtures("no_report")
LABELLED = {
    "symptom2disease": ("train.jsonl", "val.jsonl", "question", "answer"),
    "lawbench": ("train.jsonl", "val.jsonl", "question", "answer"),
    "uspto": ("train.jsonl", "val.jsonl", "question", "target"),
    "banking77": ("train.csv", "test.csv", "text", "category"),
}


def test_study_as_table(data_folder):
    train, valid = (data_folder / "synthetic_regression" / name for name in ("train.csv", "valid.csv"))
    flags = ("--target", "target", "--drop", "id")
    assert round(cli_json("score", train, valid, *flags)["score"], 6) == 1.811684
    found = cli_json("search", train, valid, *flags, "--budget", 1, "--out", "run")
    assert found["confirmed"] and found["best"]["holdout"] <= 0.55


@pytest.mark.parametrize(("name", "target"), [("mpg", "mpg"), ("penguins", "body_mass_g"), ("whitewines", "quality")])
def test_the_built_in_formula_is_the_model(name, target, data_folder):
    trials = truegain.search(data_folder / "tabular" / f"{name}.csv", target=target, out="run", budget=1).trials
    assert trials.fidelity.min() >= 0.999 and trials.terms[1] <= 40


@pytest.mark.parametrize("name", LABELLED)
def test_a_scripted_model_scores_all_or_nothing(name, data_folder, serve):
    train, val, question, target = LABELLED[name]
    rows = read_table(data_folder / name / val, text=True)[:: 20 if name == "banking77" else 1]
    pd.DataFrame(rows).to_json("val.jsonl", orient="records", lines=True)
    answers = dict(zip(rows[question].str.strip(), rows[target], strict=True))
    flags = (
        "score",
        data_folder / name / train,
        "--task",
        "harness",
        "--val",
        "val.jsonl",
        "--input",
        question,
        "--target",
        target,
    )

    def right(prompt):
        assert asked(prompt)
        return next(answer for text, answer in answers.items() if prompt.endswith(f"Input: {text}\nAnswer:"))

    for script, expected in ((right, 1), (lambda prompt: "no idea", 0)):
        found = cli_json(*flags, "--candidate", "knn_top6", "--model", "m", "--base-url", serve(script).url)
        assert found["score"] == expected


def test_the_question_that_stands_in_two_splits_is_found(data_folder):
    files = {
        key: data_folder / "symptom2disease" / f"{name}.jsonl"
        for key, name in (("data", "train"), ("val", "val"), ("test", "test"))
    }
    task = {"kind": "harness", "target": "answer", "model": "unused", **files}
    found = truegain.run(
        {"budget": 0, "task": task, "arm": {"floor": {"candidate": "nearest_neighbour"}}}, out="run"
    ).result
    assert any("1 of the test items also stand among the validation" in warning for warning in found["warnings"])
