"""The two studies whose results stand in the docs.

python benchmarks/studies.py DATA OUT [MODEL_URL]
"""

import sys
import tomllib
from pathlib import Path

import truegain

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name, data):
    study = tomllib.loads((EXAMPLES / name).read_text(encoding="utf-8"))
    for task in study["task"]:
        for key in {"data", "val", "test"} & set(task):
            task[key] = [data / each for each in task[key]] if isinstance(task[key], list) else data / task[key]
    return study


def show(study, out):
    run = truegain.run(study, out=out, looks=out.with_suffix(".jsonl"))
    for arm in run.result["arms"]:
        print(arm["task"], arm["arm"], f"search {arm['search']:.4g}, holdout {arm['holdout']:.4g}", arm["metrics"])
    for found in run.result["hypotheses"]:
        print(found["sentence"], *found["tasks"], found["across_tasks"], sep="\n")


data, out, *url = sys.argv[1:]
if url:
    study = example("study-b.toml", Path(data)) | {"replicates": 1, "noise_floor": False}
    study["task"][0] |= {"model": "SmolLM2-135M-Instruct", "base_url": url[0], "seeds": [42], "max_tokens": 12}
    study["task"][0] |= {"reasoning": None, "concurrency": 1}
    study["arm"] = {name: {"candidate": name} for name in ("no_memory", "knn_top6", "nearest_neighbour")}
    show(study | {"hypothesis": {"better": "knn_top6", "than": "no_memory"}}, Path(out, "memory"))
else:
    for name, one_term in (("one-term", True), ("default", False)):
        study = example("study-a.toml", Path(data)) | {"proposer": {"one_term": one_term}}
        show(study, Path(out, name))
