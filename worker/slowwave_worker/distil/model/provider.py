"""One call to a model, through any OpenAI-compatible server.

A host's name says little, with proxies about, so a server's ways are learnt from its answers.
Where a refusal could mean several things, a probe settles it: a request that holds no user's text.
If that is refused too, the turns were not at fault.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import openai
import structlog

from slowwave_worker.distil.model.completion import Completion
from slowwave_worker.distil.model.dialect import (
    DIALECTS,
    LIMIT_FIELDS,
    Dialect,
    Message,
    Schema,
    with_more,
)
from slowwave_worker.distil.model.refusal import MAKE_ROOM, Refusal
from slowwave_worker.errors import ModelUnavailable, UnusableReply
from slowwave_worker.settings import LONGEST_LLM_TIMEOUT_S

log = structlog.get_logger()

PROBE = ({"role": "user", "content": "There is nothing to report. Give the shortest JSON answer."},)
SHORTEST_LIMIT = 256
THINKING_TOKENS = 8000

CONNECT_TIMEOUT_S = 10
READING_S = 120
# A small model on a CPU writes about five tokens a second, and may have four calls waiting.
WRITING_S_PER_TOKEN = 1

USUAL_CONTEXTS = [2**power for power in range(11, 18)]
CONTEXT_SLACK_TOKENS = 4
SMALLEST_CONTEXT = 1024
MOST_CHARS_PER_TOKEN = 6
PADDING = " and so on" * 4


class Reply(NamedTuple):
    text: str
    cut_short: bool
    prompt_tokens: int
    completion_tokens: int


class Provider:
    def __init__(
        self,
        client: openai.OpenAI,
        model: str,
        options: dict[str, Any],
        pause_s: float,
        timeout_s: float | None,
    ) -> None:
        self.model = model
        self._client = client
        self._pause_s = pause_s
        self._timeout_s = timeout_s
        # Only OpenAI keeps completions, and other servers may refuse a field that they do not know.
        private = {"store": False} if client.base_url.host == "api.openai.com" else {}
        self._options = private | options
        # Threads share what has been learnt. A race costs no more than learning it twice.
        self._dialect = DIALECTS[0]
        self._thinking_tokens = 0

    def ask(self, messages: Sequence[Message], schema: Schema, budget: int) -> Reply:
        """Ask for JSON in a strict-mode schema, of up to `budget` tokens. Raises `DistilError`.

        Not every server enforces a schema, so the reply's text may be anything.
        """
        allowance = self._thinking_tokens
        completions = [self._complete(messages, schema, budget + allowance)]
        if not allowance and completions[0].shows_thinking:  # which counts against the limit
            self._thinking_tokens = THINKING_TOKENS
            if completions[0].is_cut_short:
                completions.append(self._complete(messages, schema, budget + THINKING_TOKENS))
        last = completions[-1]
        if last.is_withheld:
            raise UnusableReply("the provider withheld its reply to these turns")
        if self._was_prompt_cut(messages, schema, last.prompt_tokens):
            raise UnusableReply(
                f"the server read only {last.prompt_tokens:,} tokens of the prompt. {MAKE_ROOM}"
            )
        return Reply(
            last.text,
            last.is_cut_short,
            sum(completion.prompt_tokens for completion in completions),
            sum(completion.completion_tokens for completion in completions),
        )

    def _complete(self, messages: Sequence[Message], schema: Schema, limit: int) -> Completion:
        dialect, has_probed = self._dialect, False
        while True:
            try:
                return self._send(dialect, messages, schema, limit)
            except Refusal as refusal:
                if refusal.is_too_large and limit > SHORTEST_LIMIT:
                    limit = max(limit // 2, SHORTEST_LIMIT)
                    continue
                if not (refusal.is_too_large or refusal.may_be_the_prompt):
                    raise refusal.blamed_on_the_provider(self._pause_s) from None
                refused = dialect
                if refusal.may_be_the_prompt and not has_probed:
                    dialect, has_probed = self._probe(schema), True
                if dialect == refused:
                    raise refusal.blamed_on_the_prompt() from None

    def _probe(self, schema: Schema) -> Dialect:
        """The best dialect that the server takes. Raises `DistilError` if it takes none."""
        for dialect in DIALECTS:
            try:
                self._send(dialect, PROBE, schema, SHORTEST_LIMIT)
            except Refusal as refusal:
                if dialect == DIALECTS[-1] or not refusal.may_be_the_dialect:
                    raise refusal.blamed_on_the_provider(self._pause_s) from None
            else:
                break
        if dialect != self._dialect:
            log.info("model_dialect_learnt", **dialect._asdict())
        self._dialect = dialect
        return dialect

    def _was_prompt_cut(self, messages: Sequence[Message], schema: Schema, counted: int) -> bool:
        """Ollama drops what does not fit and answers 200, so that only its count can tell.

        A count that looks wrong is put to the test: it was cut if a longer prompt counts the same.
        """
        chars = sum(len(message["content"]) for message in messages)
        is_low = SMALLEST_CONTEXT <= counted < chars / MOST_CHARS_PER_TOKEN
        is_full = any(abs(counted - size) <= CONTEXT_SLACK_TOKENS for size in USUAL_CONTEXTS)
        if not (is_low or is_full):
            return False
        first_to_go = [message["role"] for message in messages].index("user")
        try:
            longer = self._send(self._dialect, with_more(messages, first_to_go, PADDING), schema, 1)
        except Refusal:  # a server that says what it cannot take did not cut the prompt in silence
            return False
        return longer.prompt_tokens == counted

    def _send(
        self, dialect: Dialect, messages: Sequence[Message], schema: Schema, limit: int
    ) -> Completion:
        request = dialect.request(messages, schema, limit)
        if self._options.keys() & LIMIT_FIELDS:  # some servers refuse both fields at once
            del request[dialect.limit_field]
        timeout_s = self._timeout_s or patience_s(limit)
        try:
            status, retry_after = 200, ""
            body = self._client.post(
                "/chat/completions",
                body={"model": self.model} | request | self._options,
                cast_to=str,
                options={"timeout": openai.Timeout(timeout_s, connect=CONNECT_TIMEOUT_S)},
            )
        except openai.APIStatusError as error:
            status, body = error.status_code, error.response.text
            retry_after = error.response.headers.get("retry-after", "")
        except openai.APITimeoutError:
            raise ModelUnavailable(
                "the model timed out: check OPENAI_BASE_URL, or for a slow model raise "
                "SLOWWAVE_LLM_TIMEOUT_S and lower SLOWWAVE_LLM_CONCURRENCY"
            ) from None
        except openai.APIError:
            raise ModelUnavailable("the model cannot be reached: check OPENAI_BASE_URL") from None
        return Completion.read(status, body, retry_after)


def patience_s(limit: int) -> float:
    """How long to wait for a reply of this many tokens."""
    return min(READING_S + WRITING_S_PER_TOKEN * limit, LONGEST_LLM_TIMEOUT_S)
