"""What a provider's error means. Its words may quote the prompt, so they are never passed on."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from slowwave_worker.errors import DistilError, ModelPaused, ModelUnavailable, UnusableReply

LONGEST_RETRY_AFTER_S = 3600
MALFORMED = (400, 422)
THROTTLED = (429, 498)  # the second is Groq's
PASSING = (408, 409, 424, 499)

TOO_LARGE = re.compile(
    r"too (?:large|long|many tokens)|context[ _](?:length|size|window)|max_tokens_exceeded"
    r"|max_\w*tokens\W.{0,40}(?:less than|valid range|exceeds|> \d)|exceeds the maximum number"
)
FLAGGED = re.compile(r"flagged|moderation|content[ _](?:filter|policy|management)")
NO_CREDIT = re.compile(r"insufficient_quota|billing_\w*(?:active|limit)|credit balance|usage limit")
BAD_KEY = re.compile(r"api[ _]key")
NO_SUCH_MODEL = re.compile(r"model.{0,80}not[ _](?:exist|found)|(?:invalid|valid|unknown)[ _]model")
RETRY_DELAY = re.compile(r'"retrydelay": ?"([\d.]+)s"')  # Gemini's, in place of a header

MAKE_ROOM = (
    "Give the model a larger context (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: -c; vLLM: "
    "--max-model-len), or lower SLOWWAVE_SEGMENT_TOKENS"
)


class Refusal(Exception):
    """An answer that is an error."""

    def __init__(self, status: int, body: str, retry_after: str = "") -> None:
        super().__init__(status)
        self.status = status
        self._words = body.lower()
        self._retry_after = retry_after

    @property
    def is_too_large(self) -> bool:
        """For the model's context, its longest reply, or the tokens allowed in a minute."""
        if self.status == 429:
            return "request too large" in self._words
        return self.status == 413 or (self.status in MALFORMED and self._says(TOO_LARGE))

    @property
    def may_be_the_prompt(self) -> bool:
        """Providers give these statuses both for one prompt and for a whole account."""
        return self.status in (*MALFORMED, 403) and not self.is_too_large

    @property
    def may_be_the_dialect(self) -> bool:
        return self.status in MALFORMED and not self._setting_at_fault()

    def blamed_on_the_prompt(self) -> DistilError:
        if self.is_too_large:
            return UnusableReply(
                f"the prompt is over the model's or the account's token limit ({self.status}). "
                + MAKE_ROOM
            )
        verb = "flagged" if self._says(FLAGGED) else "refused"
        return UnusableReply(f"the provider {verb} these turns ({self.status})")

    def blamed_on_the_provider(self, pause_s: float) -> DistilError:
        if fault := self._setting_at_fault():
            return ModelPaused(f"{fault} ({self.status})", pause_s)
        wait_s = self._wait_s()
        if self.status in THROTTLED or wait_s is not None:
            return ModelPaused(f"the provider is throttling ({self.status})", wait_s)
        if self.status >= 500 or self.status in PASSING:
            return ModelUnavailable(f"the model answered {self.status}")
        return ModelUnavailable(
            f"the model answered {self.status} to every request: check SLOWWAVE_LLM_OPTIONS, "
            "SLOWWAVE_LLM_MODEL and OPENAI_BASE_URL"
        )

    def _setting_at_fault(self) -> str | None:
        is_vague = self.status in (*MALFORMED, 403)
        if self.status == 402 or ((is_vague or self.status == 429) and self._says(NO_CREDIT)):
            return "the provider's quota is spent: add credit to the account"
        if self.status in (401, 403) or (is_vague and self._says(BAD_KEY)):
            return "the provider refused the key: check OPENAI_API_KEY, and what it may use"
        if self.status in (404, 405) or (is_vague and self._says(NO_SUCH_MODEL)):
            return "the provider has no such model: check SLOWWAVE_LLM_MODEL and OPENAI_BASE_URL"
        return None

    def _says(self, phrases: re.Pattern[str]) -> bool:
        return bool(phrases.search(self._words))

    def _wait_s(self) -> float | None:
        in_body = RETRY_DELAY.search(self._words) if self.status in THROTTLED else None
        given = in_body[1] if in_body else self._retry_after
        with suppress(ValueError):
            is_date = given[:1].isalpha()
            seconds = (
                parsedate_to_datetime(given).timestamp() - time.time() if is_date else float(given)
            )
            return min(max(seconds, 0), LONGEST_RETRY_AFTER_S)
        return None
