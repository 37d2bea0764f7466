"""The model client, against a scripted server."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scripted import completion
from truegain._errors import BadInput, Outage
from truegain._llm import Models, ModelSpec, PromptTooLong


def client(server, models=None, **options):
    return (models or Models()).client(ModelSpec(model="m", base_url=server.url, **options))


def test_a_cache_hit_counts_as_tokens_and_not_as_money(serve):
    server = serve(lambda prompt: "yes")
    paid, cached = (client(server, Models(Path("cache")), input_price=1).complete("hello").usage for _ in range(2))
    assert paid.tokens == cached.tokens > 0 and paid.money > cached.money == 0 and len(server.prompts) == 1


def test_a_failure_is_retried_and_never_cached(serve):
    answers = iter([(429, {}), (500, {}), (200, {"error": {"code": 502, "message": "upstream"}}), "yes"])
    assert client(serve(lambda prompt: next(answers))).complete("hello").text == "yes"


def test_a_server_that_goes_away_for_a_while_loses_nothing(serve):
    server = serve(lambda prompt: "yes")
    own = client(server)
    own.complete("first")
    server.stop()
    threading.Timer(1.5, serve, (lambda prompt: "back", server.server_port)).start()
    assert own.complete("second").text == "back"


def test_calls_at_once_are_bounded(serve):
    running, most = [], []

    def slow(prompt):
        running.append(prompt)
        most.append(len(running))
        time.sleep(0.02)
        running.pop()
        return "yes"

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(client(serve(slow), concurrency=3).complete, map(str, range(24))))
    assert 1 < max(most) <= 3


def test_a_rejected_switch_is_dropped_with_a_warning(serve):
    refusal = 400, {"error": {"message": "Unrecognized request argument: chat_template_kwargs"}}
    server = serve(lambda prompt: refusal if "chat_template_kwargs" in server.requests[-1] else "<think>hm</think>yes")
    reply = client(server, reasoning=False).complete("hello")
    assert reply.text == "yes" and "chat_template_kwargs" in reply.warnings[0]
    assert server.requests[-1]["reasoning_effort"] == "none"


def test_usage_is_optional_and_a_silent_cut_is_noticed(serve):
    assert client(serve(lambda prompt: (200, completion("yes") | {"usage": None}))).complete("hello").usage.tokens > 0
    cut = serve(lambda prompt: (200, completion("yes", prompt=prompt[:16_000])))
    assert "may have cut" in client(cut).complete("word " * 20_000).warnings[0]


@pytest.mark.parametrize(
    ("status", "words", "error"),
    [(500, "exceeds the context size", PromptTooLong), (402, "no credit", Outage), (404, "no model", BadInput)],
)
def test_what_a_refusal_means(status, words, error, serve):
    with pytest.raises(error):
        client(serve(lambda prompt: (status, {"error": {"message": words}}))).complete("hello")


def test_anthropics_replies_are_read_from_all_their_blocks(serve):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "one "}, {"type": "text", "text": "two"}]
    body = {"content": blocks, "stop_reason": "max_tokens", "usage": {"input_tokens": 7, "output_tokens": 3}}
    reply = client(serve(lambda prompt: (200, body)), api="anthropic").complete("hello")
    assert (reply.text, reply.cut_off, reply.usage.tokens) == ("one two", True, 10)


def test_a_providers_key_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-123")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert ModelSpec(model="m", base_url="http://127.0.0.1:1/v1").key() is None
    with pytest.raises(BadInput, match="no password"):
        ModelSpec.parse({"model": "m", "base_url": "http://me:secret@127.0.0.1:1/v1"}, "The model")
