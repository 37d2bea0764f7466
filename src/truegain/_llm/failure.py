"""What a failed request means. Servers share status codes and little else, so their words are read too."""

import re
from dataclasses import dataclass

from truegain._errors import BadInput, Outage
from truegain._llm.spec import ModelSpec

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input|request) (is )?too (long|large)"
    r"|maximum model length|max_model_len|input token count|too many (input )?tokens",
    re.IGNORECASE,
)
_BUSY = re.compile(r"overloaded|loading model", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|spend.limit", re.IGNORECASE)
_UNKNOWN = re.compile(r"not[ _]found|does not exist", re.IGNORECASE)
_FILTERED = re.compile(r"content[ _](filter|policy)|moderation|invalid_prompt", re.IGNORECASE)


@dataclass
class Failure(Exception):
    status: int | None  # None where no HTTP reply came
    words: str  # the server's own, without secrets
    wait: float = 0.0  # seconds, where the server asked for a pause
    timed_out: bool = False  # the server took the request, and may charge for the reply that we did not wait for

    @property
    def is_overflow(self) -> bool:
        if self.status == 429:  # larger than a whole minute's allowance, so no wait would help
            return "request too large" in self.words.lower()
        return self.status == 413 or (self.status in (400, 422, 500) and bool(_OVERFLOW.search(self.words)))

    @property
    def is_crowded(self) -> bool:
        """llama.cpp's slots share one context, so a prompt that fits alone can overflow in company."""
        return self.status == 500 and self.is_overflow and "exceed_context_size_error" not in self.words

    @property
    def is_busy(self) -> bool:
        turned_away = self.status in (429, 529) or (self.status == 503 and bool(_BUSY.search(self.words)))
        return turned_away and self.may_pass

    @property
    def is_filtered(self) -> bool:
        return self.status in (400, 403) and bool(_FILTERED.search(self.words))

    @property
    def is_about_fields(self) -> bool:
        return self.status in (400, 422) and not (self.is_overflow or self.is_filtered or self._lacks_credit)

    def is_about_request(self, model: str) -> bool:
        """The server lacks something that this request needs, other than the model itself."""
        lacks_model = "model" in self.words.lower() and model in self.words and bool(_UNKNOWN.search(self.words))
        return not lacks_model and (self.is_about_fields or self.status in (404, 405))

    @property
    def may_pass(self) -> bool:
        passing = self.status is None or self.status in (200, 408, 409, 429) or self.status >= 500
        return passing and not (self.is_overflow or self._lacks_credit)

    @property
    def _lacks_credit(self) -> bool:
        return self.status == 402 or bool(_NO_CREDIT.search(self.words))

    def explained(self, spec: ModelSpec) -> BadInput | Outage:
        server = f"The model server at {spec.endpoint}"
        said = f"(HTTP {self.status}: {self.words})"
        if self.timed_out:
            return Outage(f"{server} does not answer within {spec.reply_seconds:g} s. Raise reply_seconds.")
        if self.status is None:
            return Outage(f"{server} does not answer ({self.words}). Is it running at that address?")
        if self._lacks_credit:
            return Outage(f"{server} says that the account is out of credit {said}.")
        if self.may_pass:
            return Outage(f"{server} keeps failing {said}.")
        if self.status in (401, 403) and spec.key():
            return BadInput(f"{server} refused the key in {spec.key_name} {said}.")
        if self.status in (401, 403):
            cure = f"Set {spec.key_name}" if spec.key_name else "Name the variable that holds it with key_env"
            return BadInput(f"{server} wants a key {said}. {cure}.")
        return BadInput(f"{server} refused a call to {spec.model!r} {said}. Check the model's name and the base URL.")
