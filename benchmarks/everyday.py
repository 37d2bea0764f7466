"""Whole default searches on classes, counts, time and text, and how their winners behave.

python benchmarks/everyday.py DATA [PART...]

`classes` needs `pip install interpret-core`.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tables
import tabular
from quality import rmse, search
from truegain._api import jobs
from truegain._tasks.table import formula
from truegain._tasks.table.fidelity import arrays

LAWS = (
    *("a*b", "a/b**2", "4*log(a) + 2*b", "a**2", "a/b", "a*b*c", "sqrt(a)", "3*a + b*c", "a*b/c", "a**2 + b**2"),
    *("5/a", "exp(0.5*a)", "a**3/b", "2*a - 3*b + 30", "a*sqrt(b)", "log(a)*b + 1", "a/(b + c)", "a**1.5*b"),
    *("10/a + b", "sqrt(a**2 + b**2)"),
)


def class_splits(data):
    for name, table, target in tables.public(data, tables.CLASSES):
        shuffled, at = table.sample(frac=1, random_state=3), int(0.7 * len(table))
        yield name, shuffled[:at], shuffled[at:], target


def classes(data):
    from interpret.glassbox import ExplainableBoostingClassifier

    ratios = []
    for name, train, test, target in class_splits(data):
        run, labels = search(train, target), sorted(train[target].unique())
        ours = log_loss(test[target], run.predictions(test)[[f"probability_{each}" for each in labels]])
        old, new = (each.drop(columns=target).astype(object).infer_objects() for each in (train, test))
        ebm = ExplainableBoostingClassifier(outer_bags=2, n_jobs=1).fit(old, train[target])
        ratios.append(ours / (theirs := log_loss(test[target], ebm.predict_proba(new))))
        print(f"{name}: log loss {ours:.4f} at size {formula.find(run.model, labels).size}, EBM {theirs:.4f}")
    print(f"geometric mean: {np.exp(np.log(ratios).mean()):.3f}")


def pipeline(data):
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude=np.number)
    own = make_pipeline(make_column_transformer(words, remainder="passthrough"), HistGradientBoostingClassifier())
    for name, table, target in tables.public(data, tables.CLASSES):
        run = search(table, target, candidate=own)
        is_own = "HistGradientBoostingClassifier(" in (run.folder / "best.py").read_text()
        print(f"{name}: {run.result['sentence']} Still the pipeline: {is_own}")


def null(data):
    """Tables on which logistic regression is the truth."""
    confirmed = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(400, 4))
        y = np.where(rng.random(400) < expit(x @ rng.normal(size=4)), "yes", "no")
        confirmed += search(pd.DataFrame(x).assign(y=y), "y").result["confirmed"]
    print(f"{confirmed} of 100 searches confirmed a gain")


def riders(data):
    table = pd.read_csv(data / "tabular/riders.csv", parse_dates=["date"])
    run = search(table, "ridership", time="date")
    held = run.holdout.id.nunique()
    past, future = table[:-held], table[-held:]
    means = past.groupby(past.date.dt.day_of_week).ridership.mean()
    naive = rmse(future.date.dt.day_of_week.map(means), future.ridership)
    print(f"riders: {run.result['best']['holdout']:.3f}, and the weekday's mean {naive:.3f}")


def portfolio(data):
    for seed in range(5):
        frame, rate = tabular.portfolio(100_000, seed)
        misses = (search(frame, "claims", exposure="years").predict(frame) / frame.years / rate - 1).abs()
        print(f"portfolio {seed}: rates miss by {misses.mean():.1%} on average, and by {misses.max():.1%} at most")


def notes(data):
    for telling in (12, 60):
        frame = tabular.notes(3_000, seed=1, telling=telling)
        train, test = frame[:2_000], frame[2_000:]
        words = make_column_transformer((TfidfVectorizer(), "note"), remainder="passthrough")
        peer = make_pipeline(words, RidgeCV()).fit(train.drop(columns="y"), train.y)
        ratio = rmse(search(train, "y").predict(test), test.y) / rmse(peer.predict(test), test.y)
        print(f"{telling} words that matter: {ratio:.3f} times the error of TF-IDF with Ridge")


def laws(data):
    found = 0
    for seed, law in enumerate(LAWS):
        rng, own = np.random.default_rng(seed), formula.find(f"y = {law}")
        frame = pd.DataFrame(rng.uniform(1, 6, (500, len(own.columns) + 2)), columns=[*own.columns, "u", "v"])
        model = search(frame.assign(y=frame.eval(law) * rng.normal(1, 0.05, 500)), "y").model
        printed = formula.find(model)
        found += (is_plain := printed.size <= 2 * own.size and set(printed.columns) == set(own.columns))
        print(f"{law}: {'plain' if is_plain else 'missed'}: {' '.join(model.split())[:150]}")
    print(f"{found} of {len(LAWS)} laws came back plain")


def cliffs(data):
    """Each numeric column of every house in turn goes through all the values that the column has."""
    table = pd.read_csv(data / "tabular/ames.csv")
    model, worst = formula.find(search(table, "Sale_Price").model), {}
    columns = arrays(table[model.columns])
    for name in table[model.columns].select_dtypes("number"):
        values = np.unique(table[name].dropna())
        path = np.array([model.predict(columns | {name: np.full(len(table), each, float)}) for each in values])
        worst[name] = np.abs(np.diff(path, axis=0) / np.minimum(path[1:], path[:-1])).max()
    name = max(worst, key=worst.get)
    print(f"ames: the largest change between neighbouring values is {worst[name]:.1%}, in {name}")


def intervals(data):
    shares = []
    for name, table, target in tables.public(data):
        train, test = train_test_split(table, test_size=0.3, random_state=0)
        ends = search(train, target).predictions(test, interval=0.9)
        inside = test[target].between(ends.low, ends.high)
        shares.append([inside.mean(), inside[ends.prediction >= ends.prediction.quantile(0.8)].mean()])
        print(f"{name}: {shares[-1][0]:.1%}, and {shares[-1][1]:.1%} in the top fifth")
    print("mean: {:.1%}, and {:.1%} in the top fifth".format(*np.mean(shares, axis=0)))


if __name__ == "__main__":
    jobs.write_report = lambda *given, **more: None  # hundreds of pages that nobody would open
    folder, *parts = sys.argv[1:]
    for part in (classes, pipeline, null, riders, portfolio, notes, laws, cliffs, intervals):
        if part.__name__ in parts or not parts:
            part(Path(folder))
