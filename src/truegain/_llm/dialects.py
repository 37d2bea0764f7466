"""The two wire formats. Bodies stay plain JSON, because servers that copy an API copy it loosely."""

from dataclasses import dataclass
from typing import Any

from truegain._llm.reply import Messages
from truegain._llm.spec import ModelSpec

Json = dict[str, Any]

ANTHROPIC_MAX_TOKENS = 16_000  # its API has no default


@dataclass(frozen=True)
class Answer:
    """A server's reply, with None for what it did not say."""

    text: str
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    money: float | None = None


class OpenAIDialect:
    path = "/chat/completions"

    def connect(self, spec: ModelSpec, key: str | None) -> tuple[Any, Any, Json]:
        """The SDK, its client, and the headers that each request sets or omits."""
        import openai

        # The SDK takes these from the environment, and would send them to any server.
        private = () if spec.host == "api.openai.com" else ("OpenAI-Organization", "OpenAI-Project")
        omitted = private if key else (*private, "Authorization")
        client = openai.OpenAI(base_url=spec.url, api_key=key or "unused", max_retries=0)
        return openai, client, dict.fromkeys(omitted, openai.Omit())

    def body(self, spec: ModelSpec, messages: Messages, schema: Json | None) -> Json:
        limit = "max_completion_tokens" if spec.host == "api.openai.com" else "max_tokens"
        response_format = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return {
            "model": spec.model,
            "messages": messages,
            limit: spec.max_tokens,
            "temperature": spec.temperature,
            "response_format": schema and response_format,
            **self._reasoning_switch(spec),
        }

    def _reasoning_switch(self, spec: ModelSpec) -> Json:
        if spec.reasoning is None:
            return {}
        effort = "medium" if spec.reasoning else "none"
        if spec.host == "api.openai.com":
            return {"reasoning_effort": effort}
        if spec.host == "openrouter.ai":
            return {"reasoning": {"effort": effort}}
        # Ollama heeds the first, vLLM and llama.cpp the second, and an address does not tell them apart.
        return {"reasoning_effort": effort, "chat_template_kwargs": {"enable_thinking": spec.reasoning}}

    def answer(self, body: Json) -> Answer:
        choice, usage = body["choices"][0], body.get("usage") or {}
        return Answer(
            text=_text_of(choice["message"].get("content")),
            cut_off=choice.get("finish_reason") == "length",
            input_tokens=_number(usage.get("prompt_tokens"), int),
            output_tokens=_number(usage.get("completion_tokens"), int),
            money=_number(usage.get("cost"), float),
        )


class AnthropicDialect:
    path = "/v1/messages"

    def connect(self, spec: ModelSpec, key: str | None) -> tuple[Any, Any, Json]:
        import anthropic

        omitted = ("Authorization",) if key else ("Authorization", "X-Api-Key")
        client = anthropic.Anthropic(base_url=spec.url, api_key=key or "unused", max_retries=0)
        return anthropic, client, dict.fromkeys(omitted, anthropic.Omit())

    def body(self, spec: ModelSpec, messages: Messages, schema: Json | None) -> Json:
        thinking = {None: None, False: {"type": "disabled"}, True: {"type": "adaptive"}}
        return {
            "model": spec.model,
            "system": "\n\n".join(m["content"] for m in messages if m["role"] == "system") or None,
            "messages": [message for message in messages if message["role"] != "system"],
            "max_tokens": spec.max_tokens or ANTHROPIC_MAX_TOKENS,
            "temperature": spec.temperature,
            "output_config": schema and {"format": {"type": "json_schema", "schema": schema}},
            "thinking": thinking[spec.reasoning],
        }

    def answer(self, body: Json) -> Answer:
        usage = body.get("usage") or {}
        return Answer(
            text=_text_of(body["content"]),
            cut_off=body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
            input_tokens=_number(usage.get("input_tokens"), int),
            output_tokens=_number(usage.get("output_tokens"), int),
        )


DIALECTS: dict[str, OpenAIDialect | AnthropicDialect] = {
    "openai": OpenAIDialect(),
    "anthropic": AnthropicDialect(),
}


def _text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block.get("type") == "text")


def _number(value: Any, kind: type) -> Any:
    return kind(value) if isinstance(value, int | float) and 0 <= value < 1e12 else None
