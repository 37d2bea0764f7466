"""A call from end to end: the cache, the caps, the server and the meter."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from weakref import WeakValueDictionary

from truegain._llm.cache import Cache
from truegain._llm.connection import Connection
from truegain._llm.dialects import Answer, Json
from truegain._llm.endpoint import Endpoint
from truegain._llm.failure import Failure
from truegain._llm.meter import Meter
from truegain._llm.prices import price
from truegain._llm.reply import Messages, Prompt, PromptTooLong, Reply, messages_of, without_reasoning
from truegain._llm.spec import ModelSpec
from truegain._records import Usage, canonical, digest

CHARACTERS_PER_TOKEN = 4  # for servers that do not count
# No tokenizer packs ordinary text this tightly, so a server that counts so few has cut the prompt.
CUT_CHARACTERS_PER_TOKEN, SMALLEST_CONTEXT = 7, 1_000

log = logging.getLogger("truegain")


class Models:
    """All the models of one run. They share a cache, a meter and each server's room for calls."""

    def __init__(self, cache: Path | None = None, meter: Meter | None = None) -> None:
        self.meter = meter or Meter()
        self._cache = Cache(cache)
        self._endpoints: dict[str, Endpoint] = {}
        self._clients: dict[str, Client] = {}
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def client(self, spec: ModelSpec) -> "Client":
        """This calls nothing and needs no key."""
        with self._lock:
            endpoint = self._endpoints.setdefault(spec.endpoint, Endpoint())
            client = Client(spec, endpoint, self._cache, self.meter, self._turn)
            return self._clients.setdefault(repr(spec), client)

    def _turn(self, key: str) -> threading.Lock:
        """Identical calls take turns, so the first is made and the rest read its reply."""
        with self._lock:
            return self._turns.setdefault(key, threading.Lock())


class Client:
    def __init__(
        self,
        spec: ModelSpec,
        endpoint: Endpoint,
        cache: Cache,
        meter: Meter,
        turn: Callable[[str], threading.Lock],
    ) -> None:
        self.spec = spec
        self._endpoint, self._cache, self._meter, self._turn = endpoint, cache, meter, turn
        self._settings = [spec.endpoint, spec.model, spec.reasoning, spec.temperature, spec.max_tokens]
        self._wire: Connection | None = None
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    def complete(self, prompt: Prompt, draw: str = "", schema: Json | None = None) -> Reply:
        """The model's reply. Another `draw` is another answer, and each can be replayed."""
        messages = messages_of(prompt)
        key = digest(canonical([self._settings, messages, schema, draw]))
        with self._turn(key):
            entry, paid = self._cache.get(key), None
            if entry is None:
                paid = self._call(messages, schema)
                entry = self._cache.put(key, paid)
        if "too_long" in entry:
            raise PromptTooLong(entry["too_long"])
        usage = Usage(**paid["usage"]) if paid else replace(Usage(**entry["usage"]), money=0.0)
        self._meter.add(usage, cached=not paid)
        self._warn(*entry["warnings"])
        if usage.unpriced_calls and self._meter.caps.money:
            self._warn(f"The cap on money cannot count {self.spec.model}: set input_price and output_price.")
        return Reply(entry["text"], usage, entry["cut_off"], not paid, tuple(entry["warnings"]))

    def _call(self, messages: Messages, schema: Json | None) -> Json:
        """The cache's entry for a call. An overflow has one too, or a run that met it could not replay."""
        with self._endpoint.slot(self.spec.concurrency):
            try:
                return self._endpoint.persist(lambda: self._try(messages, schema), self.spec.retry_seconds)
            except Failure as failure:
                if failure.is_overflow:
                    return {"too_long": f"The prompt is too long for {self.spec.model}: {failure.words}"}
                if failure.is_filtered:
                    warning = f"A content filter refused a prompt to {self.spec.model}. Its reply is empty."
                    return _entry("", False, Usage(calls=1), [warning])
                raise failure.explained(self.spec) from None

    def _try(self, messages: Messages, schema: Json | None) -> Json:
        self._meter.check()
        with self._lock:
            wire = self._wire = self._wire or Connection(self.spec)
        started = time.monotonic()
        answer = wire.ask(messages, schema)
        characters = sum(len(message["content"]) for message in messages)
        usage = self._usage(answer, characters, time.monotonic() - started)
        warnings = self._warnings(answer, characters, wire.rejected)
        return _entry(wire.clean(without_reasoning(answer.text)), answer.cut_off, usage, warnings)

    def _usage(self, answer: Answer, characters: int, seconds: float) -> Usage:
        read = answer.input_tokens or characters // CHARACTERS_PER_TOKEN + 1
        written = answer.output_tokens or len(answer.text) // CHARACTERS_PER_TOKEN + 1
        money = price(self.spec, read, written) if answer.money is None else answer.money
        return Usage(1, read, written, money or 0.0, seconds, unpriced_calls=int(money is None))

    def _warnings(self, answer: Answer, characters: int, rejected: frozenset[str]) -> list[str]:
        model, warnings = self.spec.model, []
        if SMALLEST_CONTEXT <= (answer.input_tokens or 0) < characters / CUT_CHARACTERS_PER_TOKEN:
            warnings.append(
                f"The server of {model} counted far fewer tokens than a prompt held, so it may have cut it. "
                "Ollama does that silently: raise OLLAMA_CONTEXT_LENGTH."
            )
        if ignored := sorted(rejected - {"max_tokens"}):
            warnings.append(f"The server of {model} rejects {', '.join(ignored)}, so calls go without.")
        return warnings

    def _warn(self, *warnings: str) -> None:
        with self._lock:
            for warning in warnings:
                if warning not in self._warned:
                    self._warned.add(warning)
                    log.warning(warning)


def _entry(text: str, cut_off: bool, usage: Usage, warnings: list[str]) -> Json:
    return {"text": text, "cut_off": cut_off, "usage": asdict(usage), "warnings": warnings}
