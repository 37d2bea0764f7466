"""One harness from learning to answering. It learns in one process, and answers from copies of its state."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truegain._core.records import Usage
from truegain._llm import Client, PromptTooLong
from truegain._options import Json
from truegain._sandbox import CandidateFault, Guest, Limits, Sandbox
from truegain._tasks.frozen_model.options import FrozenOptions
from truegain._tasks.labelled.item import Item
from truegain._tasks.labelled.trace import Trace, for_rollout

DRIVER = Path(__file__).with_name("guest.py")
MAX_PROMPT_CHARACTERS = 4_000_000
MOST_DEATHS = 3  # items that may end the harness's process before the whole trial fails
MOST_GUESTS = 64
_UNREADABLE = "sent a message that cannot be read"


# Runs the analyst's loop on an item, with some advice.
Agent = Callable[[Item, str, Trace], Json]


@dataclass
class Turn:
    """The requests of one call into the guest: whose they are, and how many are left."""

    trace: Trace
    items: Sequence[Item]
    left: int


class Session:
    def __init__(
        self,
        sandbox: Sandbox,
        source: str,
        task: Json,
        options: FrozenOptions,
        client: Client,
        draw: str,
        agent: Agent | None = None,
    ) -> None:
        self._source, self._task, self._options = source, task | {"has_agent": bool(agent)}, options
        self._client, self._draw, self._agent = client, draw, agent
        self._sandbox, self._limits = sandbox, Limits(options.timeout, options.memory_mb)
        self._turns = threading.local()
        self.learning, self.marking = Trace(draw), Trace(draw)  # the second has a judge's calls while learning
        self.items: Sequence[Item] = []
        self.traces: list[Trace] = []
        self.unsaved: Any = {}  # what learning filled, and the state leaves out
        self.state = ""
        self.parts: tuple[Any, Any] = ({}, {})  # of the memory, before learning and after
        self.branches: dict[tuple[int, str, bool], bool] = {}  # whether each one ran
        self.output = ""

    @property
    def usage(self) -> Usage:
        return sum((trace.cost for trace in self.traces), self.learning.cost + self.marking.cost)

    def learn(self, items: Sequence[Item], mark: Callable[[str, Item], float]) -> None:
        online = self._options.learning == "online"
        with self._guest() as guest:
            try:
                before = _json(self._call(guest.call, self.learning, [], "build", given=self._task, state=None))
                for batch in [[item] for item in items] if online else [items]:
                    results = [self._result(guest, item, mark if online else None) for item in batch]
                    self._call(guest.call, self.learning, batch, "learn", results=results)
                match self._call(guest.call, self.learning, [], "save"):
                    case [bytes(state), parts]:
                        self.state, self.parts = state.decode(errors="replace"), (before, _json(parts))
                    case _:
                        raise CandidateFault(_UNREADABLE)
                self._note_coverage(guest)
                self.unsaved = _json(self._call(guest.call, self.learning, [], "unsaved"))
            finally:
                self.output = guest.output

    def answer(self, items: Sequence[Item], turn: Callable[[], None] = lambda: None) -> None:
        """An item that fails is wrong. The trial fails if all do, or if several end the process."""
        self.items, self.traces = items, [for_rollout(self._draw, item.rollout) for item in items]
        waiting, stop = iter(list(zip(items, self.traces, strict=True))), threading.Event()
        count = min(self._client.spec.concurrency, MOST_GUESTS, len(items))
        pool = ThreadPoolExecutor(count)
        try:
            workers = [pool.submit(self._work, waiting, stop, turn) for _ in range(count)]
            failures = [failure for worker in workers if (failure := worker.exception())]
        finally:
            stop.set()
            pool.shutdown(wait=False)
        faults = [trace.fault for trace in self.traces if trace.fault]
        if failures:  # an outage comes first, since it is no fault of the candidate's
            raise min(failures, key=lambda failure: isinstance(failure, CandidateFault))
        if len(faults) == len(items) or self._deaths() > MOST_DEATHS:
            raise min(faults, key=lambda fault: fault.was_raised)

    def changes_with(self, state: str) -> bool:
        """Whether another state changes a prompt or an answer, on a few items. The model is not called."""
        replies = {prompt: reply for trace in self.traces for prompt, reply in trace.calls}

        def replay(request: Any) -> Json:
            if not isinstance(request, dict) or str(request.get("prompt")) not in replies:
                raise CandidateFault("asked something else")
            return {"reply": replies[request["prompt"]]}

        answered = [pair for pair in zip(self.items, self.traces, strict=True) if not pair[1].fault]
        try:
            with self._sandbox.spawn(DRIVER, self._source, self._limits, replay) as guest:
                guest.call("build", given=self._task, state=state)
                return any(guest.call("predict", input=item.input) != trace.answer for item, trace in answered[:20])
        except CandidateFault:
            return True

    def _work(self, waiting: Iterator[tuple[Item, Trace]], stop: threading.Event, turn: Callable[[], None]) -> None:
        try:
            with ExitStack() as stack:
                guest = None
                while not stop.is_set() and (pair := next(waiting, None)):
                    if not (guest and guest.alive):
                        stack.close()
                        guest = stack.enter_context(self._guest())
                        self._call(guest.call, Trace(self._draw), [], "build", given=self._task, state=self.state)
                    turn()
                    self._answer_one(guest, *pair)
                    if pair[1].fault and self._deaths() > MOST_DEATHS:
                        stop.set()
                if guest and guest.alive:
                    self._note_coverage(guest)
        except BaseException:
            stop.set()
            raise

    def _answer_one(self, guest: Guest, item: Item, trace: Trace) -> None:
        try:
            trace.answer = str(self._call(guest.call_in_copy, trace, [item], "predict", input=item.input))
        except CandidateFault as fault:
            trace.fault = fault
            if fault.how.startswith("timed out"):  # which a busy machine can cause
                trace.mishap = "timed out"

    def _deaths(self) -> int:
        return sum(not trace.fault.was_raised for trace in self.traces if trace.fault)

    def _result(self, guest: Guest, item: Item, mark: Callable[[str, Item], float] | None) -> Json:
        result: Json = {
            "input": item.input,
            "ground_truth": item.answer,
            "prediction": None,
            "was_correct": None,
        }
        if mark:
            answer = str(self._call(guest.call, self.learning, [item], "predict", input=item.input))
            result |= {"prediction": answer, "was_correct": mark(answer, item) >= 1}
        return result | ({"solution": item.solution} if self._agent else {})

    def _guest(self) -> AbstractContextManager[Guest]:
        return self._sandbox.spawn(DRIVER, self._source, self._limits, self._respond)

    def _call(self, call: Callable[..., Any], trace: Trace, items: Sequence[Item], name: str, **arguments: Any) -> Any:
        self._turns.now = Turn(trace, items, self._options.max_calls * max(len(items), 1))
        return call(name, **arguments)

    def _respond(self, request: Any) -> Json:
        """An outage passes through here and ends the guest, so no candidate can catch one."""
        turn: Turn = self._turns.now
        turn.left -= 1
        if turn.left < 0:
            raise CandidateFault(f"passed the cap of {self._options.max_calls} model calls for an item")
        try:
            match request:
                case {"prompt": str(text)} | {"advice": str(text)} if len(text) > MAX_PROMPT_CHARACTERS:
                    return {"refused": f"A prompt is limited to {MAX_PROMPT_CHARACTERS:,} characters."}
                case {"prompt": str(prompt)}:
                    return {"reply": turn.trace.ask(self._client, prompt)}
                case {"input": str(text), "advice": str(advice)} if self._agent:
                    item = next((item for item in turn.items if item.input == text), None)
                    refusal = {"refused": "The agent works only on the inputs of this call."}
                    return {"reply": self._agent(item, advice, turn.trace)} if item else refusal
        except PromptTooLong as error:
            return {"refused": str(error)}
        raise CandidateFault(_UNREADABLE)

    def _note_coverage(self, guest: Guest) -> None:
        found = self._call(guest.call, self.learning, [], "coverage")
        for each in found if isinstance(found, list) else ():
            match each:
                case [int(line), "branch" | "loop" | "handler" | "function" as kind, bool(works), bool(ran)]:
                    self.branches.setdefault((line, kind, works), False)
                    if ran:
                        self.branches[line, kind, works] = True


def _json(raw: Any) -> Any:
    try:
        return json.loads(raw)
    except (ValueError, TypeError, RecursionError):
        raise CandidateFault(_UNREADABLE) from None
