"""The cache of replies, and what the meter makes of them."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from calls import client
from scripted import completion
from truegain._llm import Models, ModelSpec, PromptTooLong

FILE = Path("cache/replies-v1.sqlite")
# What the first release made of "hello" to this model. Nothing listens at its address.
OLD_SPEC = ModelSpec(model="m", base_url="http://127.0.0.1:1/v1")
OLD_KEY = "cf5abc6ab4ea9cf001b958a808445fcf24f803c932a232c1dac934783226a41c"
OLD_USAGE = {"calls": 1, "input_tokens": 2, "output_tokens": 1, "money": 0.5, "seconds": 0.1, "unpriced_calls": 0}
OLD_ENTRY = {"text": "yes", "cut_off": False, "usage": OLD_USAGE, "warnings": []}


def old_cache(entry):
    FILE.parent.mkdir()
    database = sqlite3.connect(FILE, isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE replies (key TEXT PRIMARY KEY, entry TEXT)")
    database.execute("INSERT INTO replies VALUES (?, ?)", (OLD_KEY, json.dumps(entry)))
    return database


def replay():
    return Models(FILE.parent).client(OLD_SPEC).complete("hello")


def journal_mode():
    with closing(sqlite3.connect(FILE)) as database:
        return database.execute("PRAGMA journal_mode").fetchone()[0]


def test_a_hit_counts_as_tokens_and_not_as_money(serve):
    server = serve(lambda prompt: "yes")
    paid, cached = (client(server, Models(FILE.parent), input_price=1).complete("hello").usage for _ in range(2))
    assert paid.tokens == cached.tokens > 0
    assert paid.money > cached.money == 0
    assert len(server.prompts) == 1
    assert journal_mode() == "delete"


def test_a_reply_counts_once_in_a_run_however_often_it_is_read(serve):
    server = serve(lambda prompt: "yes")
    for run in (Models(FILE.parent), Models(FILE.parent)):
        replies = [client(server, run).complete("hello") for _ in range(3)]
        assert run.meter.total.tokens == replies[-1].usage.tokens


def test_the_model_that_answered_and_the_mishap_are_kept(serve):
    server = serve(lambda prompt: (200, completion("ye", finish="length", model=f"m-v{len(server.prompts)}")))
    first, again, other = (client(server, Models(FILE.parent)).complete(prompt) for prompt in "aab")
    assert (first.served_by, again.served_by, other.served_by) == ("m-v1", "m-v1", "m-v2")
    assert (again.cached, again.mishap) == (True, "cut off")


def test_runs_that_share_a_cache_get_the_same_reply(serve):
    numbers = iter(range(8))
    server = serve(lambda prompt: str(next(numbers)))
    with ThreadPoolExecutor(8) as pool:
        texts = pool.map(lambda _: client(server, Models(FILE.parent)).complete("hello").text, range(8))
    assert len(set(texts)) == 1


@pytest.mark.parametrize(
    ("fields", "mishap"),
    [
        ({}, ""),
        ({"text": ""}, "empty"),
        ({"text": "", "cut_off": True}, "cut off"),
        ({"text": "", "warnings": ["A content filter refused a prompt to m. Its reply is empty."]}, "refused"),
        ({"warnings": ["The server of m counted far fewer tokens [...], so it may have cut it."]}, "prompt cut"),
    ],
)
def test_an_older_cache_replays_and_loses_its_write_ahead_log(fields, mishap):
    old_cache(OLD_ENTRY | fields).close()
    reply = replay()
    assert (reply.text, reply.mishap, reply.served_by) == (fields.get("text", "yes"), mishap, "")
    assert (reply.usage.tokens, reply.usage.money) == (3, 0)
    assert journal_mode() == "delete"


def test_an_older_overflow_replays():
    old_cache({"too_long": "The prompt is too long"}).close()
    with pytest.raises(PromptTooLong):
        replay()


def test_an_older_cache_is_read_while_another_run_has_it_open():
    with closing(old_cache(OLD_ENTRY)):
        assert replay().text == "yes"
