"""A task and proposers that take no time, to test the engine. A candidate is a number: its accuracy."""

import random
import threading
from itertools import count
from types import SimpleNamespace

import pandas as pd

from truegain import Evidence, Metric, Outage, Outcome, Proposal, Rationale, TaskInfo

briefs = []
evaluated = []
hidden = {"text": "one"}
down = []
held, going_on = threading.Event(), threading.Event()


class Coins:
    def __init__(self, options, context):
        self.count = options.get("items", 100)
        self.info = TaskInfo(
            instructions="Raise the number.",
            baseline="0.5",
            metric=Metric("accuracy"),
            search_items=self.count,
            holdout_items=self.count,
            kinds=("scores", "errors", "secret"),
            other_metrics=(Metric("length", True, "secret"),),
            cost="length",
            candidates={"poor": "0.3", "fair": "0.5", "good": "0.9", "broken": "broken"},
            replicates=options.get("replicates", "fresh"),
            can_race=True,
        )

    def evaluate(self, source, split):
        if split.part in down:
            raise Outage("The coins are away.")
        evaluated.append((source, split))
        if source == "broken" or (source == "0.99" and split.part == "holdout"):
            return Outcome(error="it is broken", confinement="toy")
        same = self.info.replicates == "same"
        draws = random.Random(f"{split.part} {0 if same else split.replicate}")
        scores = [float(draws.random() < float(source)) for _ in range(round(self.count * split.share))]
        return Outcome(
            score=sum(scores) / len(scores),
            items=pd.DataFrame({"id": range(len(scores)), "score": scores}),
            metrics={"length": len(source + hidden["text"]) % 7 + 1},
            evidence=(Evidence("secret", "secret.txt", hidden["text"] + source, {"hidden": hidden["text"]}),),
            confinement="toy",
        )


class Stopwatch:
    """A simulated timing. A candidate is its true time, and the machine is noisy, skewed and drifting."""

    def __init__(self, options, context):
        self.draws, self.pace = random.Random(options["seed"]), 1.0
        self.runs, self.long_stall = count(), options.get("long_stall")  # the number of the run that has it
        self.info = TaskInfo("Be quick.", "1.0", Metric("seconds", minimise=True), 1, 0, repeats=10, timed=True)

    def evaluate(self, source, split):
        self.pace *= self.draws.lognormvariate(0, 0.01)
        stall = self.draws.expovariate(3) if self.draws.random() < 0.05 else 0
        stall += 4 * (next(self.runs) == self.long_stall)
        return Outcome(float(source) * self.pace * (self.draws.lognormvariate(0, 0.05) + stall), confinement="toy")


class Priced:
    """A candidate is "RIGHT COST FIRST": of 100 items it gets that many right, from that one on."""

    def __init__(self, options, context):
        cost = {"other_metrics": (Metric("cost", True),), "cost": "cost"} if options.get("cost", True) else {}
        self.info = TaskInfo("", "20 1 0", Metric("accuracy"), 100, 100, **cost)

    def evaluate(self, source, split):
        if source == "wait":
            held.set()
            going_on.wait(30)
            return Outcome(error="it waited")
        right, cost, first = map(int, source.split()[:3])
        items = pd.DataFrame({"id": range(100), "score": [float(first <= n < first + right) for n in range(100)]})
        return Outcome(items.score.mean(), items=items, metrics={"cost": cost}, confinement="toy")


class Listed:
    """Proposes the given candidates in turn, and keeps its briefs."""

    def __init__(self, options, context):
        self.sources = options["sources"]

    def propose(self, brief, seal):
        briefs.append(brief)
        source = self.sources[(len(brief.history) - 1 + brief.slot) % len(self.sources)]
        return Proposal(Rationale("a cue", "a mechanism", f"write {source}", "accuracy rises by 0.1"), source)


def study(sources=("0.6", "0.8"), **more):
    proposer = {"kind": "toys:Listed", "sources": list(sources)}
    return {"budget": len(sources), "task": {"kind": "toys:Coins"}, "proposer": proposer} | more


class SandboxProbe:
    """A portable task that notes which sandbox it is evaluated with."""

    info = SimpleNamespace(portable=True)

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def evaluate(self, source, split):
        evaluated.append(self.sandbox)
