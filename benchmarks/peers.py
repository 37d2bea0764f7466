"""Seconds for one evaluation of a candidate through OpenEvolve and GEPA. `speed.py` runs this in their environment."""

import asyncio
import json
import runpy
import sys
import time
from pathlib import Path

EVALUATOR = """
import runpy, numpy as np, pandas as pd
from sklearn.model_selection import KFold

table = pd.read_csv("data.csv")
X, y = table.drop(columns="y"), table.y.to_numpy()

def evaluate(path):
    model = runpy.run_path(path)["RidgeRegressor"]
    folds = KFold(5, shuffle=True, random_state=42).split(X)
    errors = [model().fit(X.iloc[a], y[a]).predict(X.iloc[b]) - y[b] for a, b in folds]
    return {"combined_score": 1 / float(np.mean([np.sqrt(np.mean(e**2)) for e in errors]))}
"""
TRIALS = 20


def through_openevolve(sources):
    from openevolve.config import EvaluatorConfig
    from openevolve.evaluator import Evaluator

    evaluator = Evaluator(EvaluatorConfig(cascade_evaluation=False), "evaluator.py")
    for source in sources:
        assert asyncio.run(evaluator.evaluate_program(source))["combined_score"] > 0


def through_gepa(sources):
    from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

    evaluate, waiting = runpy.run_path("evaluator.py")["evaluate"], iter(sources)

    def score(candidate):
        Path("tried.py").write_text(next(waiting, candidate), encoding="utf-8")
        calls.append(evaluate("tried.py")["combined_score"])
        return calls[-1]

    calls = []
    reflection = ReflectionConfig(reflection_lm=lambda prompt: f"```\n{sources[0]}# {len(calls)}\n```")
    config = GEPAConfig(engine=EngineConfig(max_metric_calls=len(sources), parallel=False), reflection=reflection)
    optimize_anything(sources[0], evaluator=score, objective="Lower the error.", config=config)
    return len(calls)


if __name__ == "__main__":
    sources = [Path("ridge.py").read_text(encoding="utf-8") + f"# {n}\n" for n in range(TRIALS)]
    seconds = {}
    for name, through in (("OpenEvolve", through_openevolve), ("GEPA", through_gepa)):
        through(sources[:2])
        started = time.perf_counter()
        calls = through(sources) or TRIALS
        seconds[name] = (time.perf_counter() - started) / calls
    Path(sys.argv[1]).write_text(json.dumps(seconds))
