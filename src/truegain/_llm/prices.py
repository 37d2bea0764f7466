"""What a call cost, by the user's prices or by the list that ships with genai-prices."""

import re

from truegain._llm.spec import ModelSpec

# Nobody runs these at home, so another address is a gateway to their maker.
_CLOSED_MODEL = re.compile(r"gpt-\d|o\d|claude-|gemini-")


def price(spec: ModelSpec, input_tokens: int, output_tokens: int, reused_tokens: int = 0) -> float | None:
    if spec.input_price is not None or spec.output_price is not None:
        return (input_tokens * (spec.input_price or 0) + output_tokens * (spec.output_price or 0)) / 1e6
    if spec.endpoint.startswith("https:"):
        money = listed_price(spec.model, input_tokens, output_tokens, reused_tokens=reused_tokens, url=spec.endpoint)
        if money is not None:
            return money
    if _CLOSED_MODEL.match(spec.model):
        return listed_price(spec.model, input_tokens, output_tokens, reused_tokens=reused_tokens)
    return None


def listed_price(
    model: str, input_tokens: int, output_tokens: int, *, reused_tokens: int = 0, url: str | None = None
) -> float | None:
    """`reused_tokens` are those of the input that the provider had cached, and sells for less."""
    from genai_prices import Usage, calc_price

    reused_tokens = min(reused_tokens, input_tokens)
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=reused_tokens)
    try:
        return float(calc_price(usage, model, provider_api_url=url).total_price)
    except LookupError:
        return None
