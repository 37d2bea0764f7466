"""The harness task: labelled items, a frozen model, and the code between them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from truegain._context import Context
from truegain._core.candidate import Candidate
from truegain._core.hashing import seed_from
from truegain._core.records import Metric, Outcome, Proposer, Split, TaskInfo, Usage
from truegain._core.task import BaseTask
from truegain._errors import BadInput
from truegain._marking import MarkingOptions, load_scorer, marker_for
from truegain._options import Options
from truegain._sandbox import CandidateFault
from truegain._tables import read_table
from truegain._tasks.frozen_model import outcome
from truegain._tasks.frozen_model.contract import contract
from truegain._tasks.frozen_model.item import Item
from truegain._tasks.frozen_model.session import DRIVER, Session, draw_of
from truegain._tasks.harness import v1
from truegain._tasks.harness.builtin import MechanismProposer
from truegain._tasks.harness.candidates import harnesses
from truegain._tasks.harness.cues import read_cues
from truegain._tasks.harness.items import NO_HOLDOUT, Splits, read_splits, shuffled
from truegain._tasks.harness.learning import may_learn
from truegain._tasks.harness.options import HarnessOptions
from truegain._tasks.harness.prompt_contents import prompt_contents
from truegain._tasks.harness.splitting import hold_out

DEFAULT_INSTRUCTIONS = "Give the answer for the last input. Reply with the answer alone."

MARKED_SHARE = 0.5  # of the items, where `ab` has no test file and a candidate learns from the rest
STRAY_SHARE = 0.2  # of answers that are no label, above which the user is told


class HarnessTask(BaseTask):
    takes_turns = True
    measures = outcome.MEASURES

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        self._options = chosen = HarnessOptions.parse(options, "The harness task")
        if chosen.seeds and len(chosen.seeds) != context.replicates:
            raise BadInput(
                f"The task has {len(chosen.seeds)} seeds, so the study needs replicates = {len(chosen.seeds)}."
            )
        self._sandbox, self._rules = context.sandbox, context.rules
        self._sandbox.warm(DRIVER)
        self._client = context.models.client(chosen.spec)
        self.slices = context.slices
        scorer = load_scorer(chosen.scorer, context) if chosen.scorer else None
        self._marking = MarkingOptions(chosen.scoring, chosen.separator, chosen.tolerance, scorer)
        self._use(read_splits(chosen, context))

    def prepare_comparison(self, candidates: Sequence[Candidate]) -> None:
        options, splits = self._options, self._splits
        train, test = [*splits.train, *splits.val], splits.test
        warnings = [each for each in splits.warnings if each != NO_HOLDOUT]
        if not options.test and not any(may_learn(each.text) for each in candidates):
            train, test = [], [*train, *test]
        elif not options.test:
            share = options.holdout if "holdout" in options.model_fields_set else MARKED_SHARE
            train, test = hold_out([*train, *test], share)
            warnings.append(
                f"A candidate learns from labelled items, so {len(train):,} teach it and {len(test):,} are marked. "
                "--test names the items to mark."
            )
        self._use(replace(splits, train=train, val=[], test=test, warnings=warnings))

    def builtin(self, options: Mapping[str, Any]) -> Proposer:
        Options.parse(options, "The built-in proposer")
        return MechanismProposer(v1.read_cues if self._rules == 1 else read_cues)

    def evaluate(self, candidate: Candidate, split: Split) -> Outcome:
        return self.evaluate_in_turns(candidate, split, lambda: None)

    def evaluate_in_turns(self, candidate: Candidate, split: Split, turn: Callable[[], None]) -> Outcome:
        source = candidate.text
        session, train = self._session(source, split), self._training(split)
        items = self._splits.test if split.part == "holdout" else self._splits.val
        if split.share < 1:
            items = _leading_units(items, split.share) if split.part == "holdout" else _leading(items, split.share)
        try:
            session.learn(train, self._mark)
            if split.part == "final":
                return outcome.learned(session)
            session.answer(items, turn)
        except CandidateFault as fault:
            return outcome.failed([session], fault)
        found = outcome.scored([session], items, self._mark, source)
        found = replace(
            found, warnings=(*found.warnings, *self._strays(items, [trace.answer for trace in session.traces]))
        )
        if split.part != "holdout" or found.items is None:
            return found
        searched = {item.unit for item in (*train, *self._splits.val)}
        table = found.items.assign(seen=[item.unit in searched for item in items])
        if self._marker.labels:
            table = table.join(prompt_contents(session, train, items, self._marker))
        return replace(found, items=table)

    def holdout_keys(self, replicate: int, seed: int) -> list[str]:
        return [item.unit for item in self._splits.test]

    def predict(self, winner: Candidate, data: Path, files: Mapping[str, str]) -> pd.DataFrame:
        if "memory.json" not in files:
            raise BadInput("The winner failed, so it has no memory to predict with.")
        session = self._session(winner.text, Split())
        session.state = files["memory.json"]
        table = read_table(data, text=True, rules=self._rules)
        items = [Item("", text, "", "") for text in self._splits.layout.inputs(table)]
        session.answer(items)
        spelled = {self._marker.key(label): label for label in self._marker.labels or ()}
        answers = [
            spelled.get(self._marker.key(trace.answer, item.input), trace.answer)
            for item, trace in zip(items, session.traces, strict=True)
        ]
        return pd.DataFrame({"prediction": answers})

    def _use(self, splits: Splits) -> None:
        self._splits = splits
        answers = [item.answer for item in splits.train or splits.test]
        self._marker = marker_for(self._marking, answers, answers + [item.answer for item in splits.val], self._rules)
        self._given = {
            "instructions": self._options.instructions or DEFAULT_INSTRUCTIONS,
            "labels": self._marker.labels,
        }
        self.info = self._describe()

    def _session(self, source: str, split: Split) -> Session:
        return Session(self._sandbox, source, self._given, self._options, self._client, draw_of(split))

    def _training(self, split: Split) -> list[Item]:
        seeds = self._options.seeds
        seed = seeds[split.replicate] if seeds else seed_from(split.seed, split.replicate)
        return shuffled(self._splits.train, seed)[: self._options.train_size]

    def _mark(self, answer: str, item: Item) -> float:
        return self._marker(answer, item.answer, item.input)

    def _strays(self, items: list[Item], answers: list[str]) -> Iterator[str]:
        """A model that talks around its answer scores 0, whatever it knows."""
        labels = set(map(self._marker.key, self._marker.labels or ()))
        strays = [
            answer
            for item, answer in zip(items, answers, strict=True)
            if answer.strip() and self._marker.key(answer, item.input) not in labels
        ]
        if labels and len(strays) > STRAY_SHARE * len(answers):
            yield (
                f"{len(strays)} of {len(answers)} answers were none of the labels, such as {strays[0][:60]!r}. "
                "Ask for the label alone in `instructions`, or give a `scorer`."
            )

    def _describe(self) -> TaskInfo:
        options, splits, train = self._options, self._splits, self._training(Split())
        characters = sum(len(item.input) + len(item.answer) for item in train)
        calls = len(splits.val or splits.test) + len(train) * (options.learning == "online")
        prompt_tokens = (len(str(self._given)) + 7 * characters // max(len(train), 1)) // 4
        task = (
            f"A frozen language model answers items, which are scored as {self._marker.scoring!r}. "
            f"The harness learns from {len(train):,} labelled items and is scored on {len(splits.val):,} others. "
            f"The model's instructions are:\n\n{self._given['instructions']}"
        )
        return TaskInfo(
            instructions=f"{task}\n\n{contract(options)}",
            baseline=harnesses()["no_memory"],
            metric=Metric("accuracy"),
            search_items=len(splits.val),
            holdout_items=len(splits.test),
            holdout_units=len({item.unit for item in splits.test}),
            kinds=outcome.KINDS,
            facts={"learning": options.learning, "training_characters": characters},
            other_metrics=outcome.METRICS,
            cost="input_tokens",
            candidates=harnesses(),
            references=("knn_top6", "nearest_neighbour"),
            extra_parts=("final",),
            can_race=True,
            likely_usage=Usage(calls, calls * prompt_tokens, calls * 20),
            warnings=(*splits.warnings, *self._marker.assumptions),
        )


def _leading(items: list[Item], share: float) -> list[Item]:
    return shuffled(items, "race")[: math.ceil(share * len(items))]


def _leading_units(items: list[Item], share: float) -> list[Item]:
    """Whole units, since a test on them may be the last."""
    units = sorted({item.unit for item in items}, key=lambda unit: (seed_from("stages", unit), unit))
    taken = set(units[: round(share * len(units))])
    return [item for item in items if item.unit in taken]


TASK = HarnessTask


def starter() -> dict[str, str]:
    """What `init` writes beside the study file."""
    return {"candidate.py": harnesses()["knn_top6"]} | {
        f"systems/{name}.py": text for name, text in harnesses().items()
    }
