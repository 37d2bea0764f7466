"""What a real, small model gains from a search for a prompt, and from memory.

python benchmarks/prompts.py DATA OUT MODEL_URL [PART...]
"""

import sys
from pathlib import Path

import pandas as pd

import truegain

INTENTS = 10


def places(name):
    return {"out": OUT / name, "looks": OUT / f"{name}.jsonl"}


def search(name, data, column, **task):
    """From a prompt that holds the input and no more."""
    prompt = OUT / f"{name}.txt"
    prompt.write_text(f"{{{column}}}\n", encoding="utf-8")
    run = truegain.search(data, kind="prompt", candidate=prompt, **task, **MODEL, **places(name))
    print(run.trials[["score", "input_tokens", "edit"]].to_string())
    print(run.result["sentence"], *run.result["warnings"], (run.folder / "best.txt").read_text("utf-8"), sep="\n")


def symptoms():
    search("symptoms", SYMPTOMS / "train.jsonl", "question", target="answer", test=SYMPTOMS / "test.jsonl")


def banking():
    """The first ten intents in the order of the alphabet."""
    train, test = (pd.read_csv(DATA / "banking77" / name) for name in ("train.csv", "test.csv"))
    intents = sorted(set(train["category"]), key=str.lower)[:INTENTS]
    train, test = (table[table["category"].isin(intents)] for table in (train, test))
    search("banking", train, "text", target="category", test=test)


def memory():
    task = {"kind": "harness", "target": "answer", "test": SYMPTOMS / "test.jsonl", **MODEL}
    for old in ("no_memory", "knn_top6"):
        found = truegain.ab(SYMPTOMS / "train.jsonl", old=old, new="knn_top6", **task, **places(old)).result
        print(found["sentence"], *found["notes"], *found["warnings"], sep="\n")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    DATA, OUT = map(Path, sys.argv[1:3])
    SYMPTOMS, MODEL = DATA / "symptom2disease", {"model": "flan-t5-base", "base_url": sys.argv[3]}
    OUT.mkdir(parents=True, exist_ok=True)
    for part in (symptoms, banking, memory):
        if part.__name__ in sys.argv[4:] or not sys.argv[4:]:
            part()
