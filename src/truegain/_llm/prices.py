"""What a call cost, by the user's prices or by the list that ships with genai-prices."""

import re
from functools import partial

from truegain._llm.spec import ModelSpec

# Nobody runs these at home, so another address is a gateway to their maker.
_CLOSED_MODEL = re.compile(r"gpt-\d|o\d|claude-|gemini-")


def price(
    spec: ModelSpec, input_tokens: int, output_tokens: int, *, reused_tokens: int = 0, stored_tokens: int = 0
) -> float | None:
    if spec.input_price is not None or spec.output_price is not None:
        return (input_tokens * (spec.input_price or 0) + output_tokens * (spec.output_price or 0)) / 1e6
    listed = partial(
        listed_price, spec.model, input_tokens, output_tokens, reused_tokens=reused_tokens, stored_tokens=stored_tokens
    )
    money = listed(url=spec.endpoint) if spec.endpoint.startswith("https:") else None
    return listed() if money is None and _CLOSED_MODEL.match(spec.model) else money


def listed_price(
    model: str,
    input_tokens: int,
    output_tokens: int,
    *,
    reused_tokens: int = 0,
    stored_tokens: int = 0,
    url: str | None = None,
) -> float | None:
    """Of the input, the provider read `reused_tokens` from its own cache, and wrote `stored_tokens` to it."""
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=reused_tokens,
            cache_write_tokens=stored_tokens,
        )
        return float(calc_price(usage, model, provider_api_url=url).total_price)
    except (LookupError, ValueError):  # a model that is not listed, or counts that do not add up
        return None
