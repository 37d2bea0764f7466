"""One request through a provider's SDK, and the same again without the fields that the server rejects."""

import json
import re
import threading
from collections.abc import Mapping
from typing import Any

from truegain._llm.dialects import DIALECTS, Answer, Json
from truegain._llm.failure import Failure
from truegain._llm.reply import Messages, encodable
from truegain._llm.secrets import distinctive, redact, secrets_in
from truegain._llm.spec import ModelSpec

CONNECT_SECONDS = 3.0
MAX_ERROR_CHARACTERS = 600

# What a call can do without, each with the words by which servers complain of it.
_DISPENSABLE = {
    "reasoning_effort": "reasoning.effort|support thinking",
    "chat_template_kwargs": "chat_template_kwargs",
    "reasoning": "reasoning",
    "thinking": "thinking",
    "response_format": "response_format|json_schema",
    "output_config": "output_config|output format",
    "temperature": "temperature",
}
_importing = threading.Lock()  # the SDKs' lazy modules are not safe to import from several threads


class Connection:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._dialect = DIALECTS[spec.dialect]
        key = spec.key()
        self.secrets = secrets_in({"KEY": key or "", "URL": spec.url})
        with _importing:
            self._sdk, self._client, headers = self._dialect.connect(spec, key)
        timeout = self._sdk.Timeout(spec.reply_seconds, connect=CONNECT_SECONDS)
        self._options = {"headers": headers, "timeout": timeout, "follow_redirects": False}
        self.rejected: frozenset[str] = frozenset()

    def ask(self, messages: Messages, schema: Json | None) -> Answer:
        whole = self._dialect.body(self._spec, messages, schema)
        rejected = self.rejected
        while True:
            body = _without(whole, rejected)
            try:
                answer = self._post(body)
            except Failure as failure:
                if not (failure.is_about_fields and (blamed := _blamed(body, failure.words))):
                    raise
                rejected |= blamed
            else:
                self.rejected |= rejected  # only now is it known that they were the trouble
                return answer

    def _post(self, body: Json) -> Answer:
        try:
            text = self._client.post(self._dialect.path, body=body, cast_to=str, options=self._options)
        except self._sdk.APIStatusError as error:
            response = error.response
            raise self._failure(response.status_code, response.text, _wait(response.headers)) from None
        except self._sdk.APIConnectionError as error:
            raise self._failure(None, str(error.__cause__ or error) or str(error)) from None
        return self._read(text)

    def _read(self, text: str) -> Answer:
        try:
            body = json.loads(text)
            if error := body.get("error") or (body.get("choices") or [{}])[0].get("error"):
                raise self._failure(_status_in(error), json.dumps(error))
            return self._dialect.answer(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure(502, f"the reply is not a chat completion: {text}") from None

    def _failure(self, status: int | None, words: str, wait: float = 0.0) -> Failure:
        hidden = [secret for secret in self.secrets if len(secret) > 3]
        words = " ".join(redact(encodable(words), hidden).split())
        return Failure(status, words[:MAX_ERROR_CHARACTERS], wait)

    def clean(self, text: str) -> str:
        return redact(encodable(text), distinctive(self.secrets))


def _without(body: Json, rejected: frozenset[str]) -> Json:
    if "max_tokens" in rejected:
        body = {**body, "max_completion_tokens": body["max_tokens"]}
    return {name: value for name, value in body.items() if value is not None and name not in rejected}


def _blamed(body: Json, words: str) -> set[str]:
    """The fields that a complaint names, or else the reasoning switches, which no standard knows."""
    if "max_tokens" in body and "max_completion_tokens" in words:
        return {"max_tokens"}
    named = {name for name, sign in _DISPENSABLE.items() if name in body and re.search(sign, words)}
    return named or body.keys() & {"reasoning_effort", "chat_template_kwargs"}


def _status_in(error: Any) -> int:
    """The status of an error that came with HTTP 200. One that names none is worth another try."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 500


def _wait(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    return 0.0
