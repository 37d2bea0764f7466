"""A real, small LLM whose answers depend on its prompt, on three of Symptom2Disease's labels."""

import pandas as pd

from kit import cli_json, save, write


def test_a_bare_prompt_is_improved_with_no_other_model(t5_url, data_folder):
    train, test = (
        pd.read_json(data_folder / f"symptom2disease/{name}.jsonl", lines=True) for name in ("train", "test")
    )
    labels = sorted(set(train.answer))[:3]
    data = (save(train[train.answer.isin(labels)]), "--test", save(test[test.answer.isin(labels)], "test.csv"))
    task = ("--task", "prompt", "--candidate", write("prompt.txt", "{question}\n"), "--target", "answer")
    found = cli_json("search", *data, *task, "--model", "t5", "--base-url", t5_url, "--budget", 2, "--out", "run")
    assert found["confirmed"]
    assert found["best"]["holdout"] >= 0.6
