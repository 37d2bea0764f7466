"""The default search's time, error and size, beside those of the first release. Each has one core.

python benchmarks/against_release.py DATA [SEEDS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import tables
from truegain._tasks.table import formula

RELEASE = "d9879f4"
ROOT = Path(__file__).resolve().parents[1]
LARGE = {"diamonds": "price", "ames": "Sale_Price"}


def searched(source, train, test, target):
    """The search's seconds, its winner's RMSE on the test rows, and that formula's size."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*words):
            command, env = (
                [sys.executable, "-m", "truegain", *words, "--json"],
                os.environ | {"PYTHONPATH": str(source)},
            )
            return json.loads(subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True).stdout)

        train.to_csv(f"{folder}/train.csv", index=False)
        test.to_csv(f"{folder}/test.csv", index=False)
        started = time.perf_counter()
        model = run("search", "train.csv", "--target", target, "--workers", "1", "--out", "run")["model"]
        seconds = time.perf_counter() - started
        errors = run("predict", "run", "test.csv")["prediction"] - test[target]
    return seconds, np.sqrt(np.mean(errors**2)), formula.find(model).size


def splits(data, seeds):
    for name, table, target in tables.public(data, LARGE | tables.PUBLIC):
        for seed in range(seeds):
            yield name, (*train_test_split(table, test_size=0.3, random_state=seed), target)


def take_a_core(free):
    """For this thread, and so for every process that it starts."""
    os.sched_setaffinity(0, [free.pop()])


def show(results):
    means = (
        pd.DataFrame(results, columns=["table", "version", "seconds", "rmse", "size"])
        .groupby(["table", "version"], sort=False)
        .mean()
        .unstack()
    )
    print(means.round(3).to_string())
    for name, left_out in (("The small five", [*LARGE]), ("All", [])):
        rows = means.drop(left_out)
        totals = {each: rows[each, "now"].sum() / rows[each, RELEASE].sum() for each in ("seconds", "size")}
        error = np.exp(np.log(rows["rmse", "now"] / rows["rmse", RELEASE]).mean())
        print(
            f"{name}: {totals['seconds']:.2f} of the total time, {totals['size']:.2f} of the total size, "
            f"{error:.3f} times the error"
        )


if __name__ == "__main__":
    cores = sorted(os.sched_getaffinity(0))[:2]
    with tempfile.TemporaryDirectory() as old, ThreadPoolExecutor(len(cores), "", take_a_core, [cores]) as pool:
        subprocess.run(f"git archive {RELEASE} src | tar -x -C {old}", shell=True, cwd=ROOT, check=True)
        sources = {RELEASE: Path(old, "src"), "now": ROOT / "src"}
        subprocess.run([sys.executable, "-m", "compileall", "-q", *sources.values()], check=True)
        jobs = [
            (name, version, split)
            for name, split in splits(Path(sys.argv[1]), int((*sys.argv, 4)[2]))
            for version in sources
        ]
        results = []
        for result in pool.map(lambda job: (*job[:2], *searched(sources[job[1]], *job[2])), jobs):
            print("{} at {}: {:.1f} s, RMSE {:.6g}, size {}".format(*result), flush=True)
            results.append(result)
        show(results)
