"""The command task. The user's command runs with the user's rights, and so does whatever it runs."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, PositiveInt

from truegain._context import Context
from truegain._core.candidate import Candidate
from truegain._core.hashing import seed_from
from truegain._core.records import EXCEPTION, Evidence, Metric, Outcome, Split, TaskInfo
from truegain._core.task import BaseTask
from truegain._errors import BadInput, Outage
from truegain._llm.secrets import distinctive, redact, secrets_in
from truegain._metrics import MacroF1
from truegain._options import Json, OneOrMore, Options
from truegain._sandbox import TRY_LATER
from truegain._tasks.command.scores import CLASSES, Unreadable, as_class, read_scores
from truegain._tasks.command.views import DRAWS_ITEMS, OVERALL

OUTPUT_CHARACTERS = 20_000
MACRO_F1 = ("macrof1", "f1macro")
PLACEHOLDERS = ("{file}", "{split}", "{seed}", "{python}")


class CommandOptions(Options):
    file: str
    command: str | list[str]
    metric: str = "score"
    minimise: bool = False
    instructions: str = ""
    items: PositiveInt | None = None  # in the holdout, where the command prints a score for each
    repeats: int = Field(10, ge=2, le=1_000)
    timeout: float = Field(600, gt=0, le=1e6)
    frozen: OneOrMore[str] = Field(default_factory=list)  # other files that the score depends on
    env: OneOrMore[str] = Field(default_factory=list)  # variables with keys that the command may have


class CommandTask(BaseTask):
    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        self._options = chosen = CommandOptions.parse(options, "The command task")
        self._sandbox = context.sandbox
        self._command, self._folder = context.command(chosen.command), context.folder.absolute()
        # Other braces are left alone, since awk and shells have their own.
        for written in re.findall(r"(?<!\$)\{\w+\}", " ".join(self._command)):
            close = difflib.get_close_matches(written.lower(), PLACEHOLDERS, n=1, cutoff=0.8)
            if close and written not in PLACEHOLDERS:
                raise BadInput(f"The command holds {written}, which is no placeholder. Did you mean {close[0]}?")
        for needed in ("{file}", "{split}") if chosen.items else ("{file}",):
            if not any(needed in word for word in self._command):
                raise BadInput(f"The command must hold {needed}, or it cannot tell what to score.")
        for name in chosen.frozen:
            context.file(name)
        context.check_words(chosen.instructions)
        is_f1 = context.rules > 1 and chosen.items and re.sub(r"[\W_]", "", chosen.metric.lower()) in MACRO_F1
        self.identity = f"{Path(chosen.file).name}: {chosen.command}"
        self.info = TaskInfo(
            instructions=chosen.instructions or f"Improve {Path(chosen.file).name}. A command scores it.",
            baseline=context.text(chosen.file),
            metric=(MacroF1 if is_f1 else Metric)(chosen.metric, chosen.minimise),
            search_items=chosen.items or 1,
            holdout_items=chosen.items or 0,
            kinds=("scores", "errors", "output", "feedback"),
            filename=Path(chosen.file).name,
            repeats=0 if chosen.items else chosen.repeats,
        )

    def evaluate(self, candidate: Candidate, split: Split) -> Outcome:
        [(code, printed, complaints)] = self._sandbox.map(lambda _: self._run(candidate.text, split), [None])
        if code == TRY_LATER:
            raise Outage(f"The command asked to be tried later. {complaints[-300:]}".strip())
        evidence = [Evidence("output", EXCEPTION if code else "output.txt", complaints[-OUTPUT_CHARACTERS:])]
        evidence = [each for each in evidence if each.text]
        try:
            if code != 0:
                ending = (
                    f"passed the time limit of {self._options.timeout:g} s"
                    if code is None
                    else f"exited with code {code}"
                )
                raise Unreadable(f"the command {ending}")
            score, items, feedback, overall, measures = read_scores(printed)
            if self._options.items and not items:
                raise Unreadable("the command printed no per-item scores")
        except Unreadable as flaw:
            return Outcome(error=str(flaw), evidence=tuple(evidence))
        if items and not self._options.items:
            raise BadInput("The command prints per-item scores. Set `items` to the number of items in its holdout.")
        if feedback:
            evidence.append(Evidence("feedback", "feedback.txt", feedback))
        files = {} if overall is None else {OVERALL: repr(overall)}
        rows = [
            {"id": each.id, "unit": each.unit, "score": each.score, "mishap": each.mishap, **each.others}
            for each in items
        ]
        table = pd.DataFrame(rows) if rows else None
        if table is not None and isinstance(self.info.metric, MacroF1):
            table = table.assign(**{name: table[name].map(as_class) for name in CLASSES if name in table})
            score = self.info.metric.score(table)
        return Outcome(score, items=table, metrics=measures, evidence=tuple(evidence), files=files)

    def diagnostics(self) -> Json:
        return {DRAWS_ITEMS: any(each in word for word in self._command for each in ("{split}", "{seed}"))}

    def _run(self, source: str, split: Split) -> tuple[int | None, str, str]:
        env = {k: v for k, v in os.environ.items() if k in self._options.env or not secrets_in({k: v})}
        seed = seed_from(split.seed, split.replicate, split.part, split.draw) % 2**31
        with self._sandbox.scratch() as scratch:
            path = scratch / self.info.filename
            path.write_text(source, encoding="utf-8")
            words = [
                word.replace("{split}", split.part).replace("{seed}", str(seed)).replace("{file}", str(path))
                for word in self._command
            ]
            code, *texts = self._sandbox.run_command(words, self._folder, self._options.timeout, env)
        secrets = distinctive(secrets_in(os.environ))
        printed, complaints = (redact(text, secrets).replace(f"{scratch}{os.sep}", "") for text in texts)
        return code, printed, complaints


TASK = CommandTask


def starter() -> dict[str, str]:
    """`init` writes only the files that ship with the study file."""
    return {}
