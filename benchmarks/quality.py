"""How good the default search is. Every figure comes from whole searches, with the default budget.

python benchmarks/quality.py DATA [PART...]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

import tables
import truegain
from truegain._api import jobs
from truegain._tasks.table import formula


def fresh():
    """A run folder, and a record of looks with none in it."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    return {"out": folder / "run", "looks": folder / "looks.jsonl"}


def search(table, target, **options):
    return truegain.search(table, target=target, **fresh(), **options)


def rmse(predictions, actual):
    return float(np.sqrt(np.mean((np.asarray(predictions) - actual) ** 2)))


def against_boosting(named, seeds):
    """RMSE on 30% of the rows, set aside before the search, over HistGradientBoosting's on the same rows."""
    means = []
    for name, table, target in named:
        ratios, terms, fidelities = [], [], []
        coded = pd.get_dummies(table.drop(columns=target))
        for seed in seeds:
            train, test = train_test_split(table, test_size=0.3, random_state=seed)
            run = search(train, target)
            boosting = HistGradientBoostingRegressor(random_state=0).fit(coded.loc[train.index], train[target])
            ratios.append(
                rmse(run.predict(test), test[target]) / rmse(boosting.predict(coded.loc[test.index]), test[target])
            )
            terms.append(formula.find(run.model).terms)
            fidelities.append(run.trials.fidelity[run.result["winner"]])
        means.append(np.log(ratios).mean())
        print(f"{name}: {np.exp(means[-1]):.3f}, at most {max(terms)} terms, fidelity {min(fidelities):.5f}")
    print(f"geometric mean: {np.exp(np.mean(means)):.3f}")


def synthetic(data):
    train, valid = (data / "synthetic_regression" / name for name in ("train.csv", "valid.csv"))
    print("no holdout:", search([train, valid], "target", drop="id", holdout=0).result["best"])
    print("train to valid:", rmse(search(train, "target", drop="id").predict(valid), pd.read_csv(valid).target))
    print(search([train, valid], "target", drop="id").result["sentence"])


def public(data):
    against_boosting(tables.public(data), range(5))


def ordinary(data):
    against_boosting(tables.ordinary(), range(1))


def unseen(data):
    against_boosting(tables.unseen(), range(1))


def planted(data):
    for seed in range(6):
        table = tables.planted(seed, 4000)
        print(
            f"planted {seed}: "
            f"{rmse(search(table[:1000], 'y').predict(table[1000:]), table.y[1000:]) / 0.5:.3f} times the noise"
        )


def null(data):
    """Tables on which the baseline is already the right model."""
    confirmed = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 4))
        confirmed += search(pd.DataFrame(x).assign(y=x @ rng.normal(size=4) + rng.normal(size=300)), "y").result[
            "confirmed"
        ]
    print(f"{confirmed} of 200 searches confirmed a gain")


def measured(*words):
    """A command's result, its seconds, and the most megabytes that its processes held together."""
    started, peak = time.perf_counter(), 0
    places = [f"--{name}={path}" for name, path in fresh().items()]
    command = [sys.executable, "-m", "truegain", *map(str, words), *places, "--json"]
    with tempfile.TemporaryFile() as printed:
        process = psutil.Popen(command, stdout=printed, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children(True)]))
            except psutil.Error:  # one ended while it was counted
                continue
            time.sleep(0.5)
        printed.seek(0)
        return json.load(printed), time.perf_counter() - started, peak >> 20


def diamonds(data):
    found, seconds, megabytes = measured("search", data / "tabular/diamonds.csv", "--target", "price")
    print(
        f"diamonds: {seconds:.0f} s, {megabytes} MB. {found['sentence']} Boosting: "
        f"{found['references'][0]['score']:.0f}"
    )


SCRATCH = tempfile.TemporaryDirectory()
if __name__ == "__main__":
    jobs.write_report = lambda *given, **more: None  # hundreds of pages that nobody would open
    folder, *parts = sys.argv[1:]
    for part in (synthetic, public, ordinary, unseen, planted, null, diamonds):
        if part.__name__ in parts or not parts:
            part(Path(folder))
