"""The blocking and the asynchronous client."""

import asyncio
import inspect
import os
import random
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from itertools import count
from typing import Any, Concatenate, Self

import httpx2
from pydantic import ValidationError

from slowwave import calls
from slowwave.calls import SLOW_CALL_S, Call
from slowwave.problems import SlowwaveError, checked
from slowwave.replies import Failure, Problem
from slowwave.requests import Export

Outcome = httpx2.Response | httpx2.HTTPError

DEFAULT_URL = "http://127.0.0.1:8420"
WORTH_RETRYING = (429, 502, 503, 504)
LONGEST_WAIT_S = 10


class _Base[Http: (httpx2.Client, httpx2.AsyncClient)]:
    _transport: type[Http]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout_s: float = 10,
        retries: int = 3,
        transport: Any = None,
    ) -> None:
        """The defaults are `SLOWWAVE_URL` and `SLOWWAVE_API_KEY`. `transport` is httpx2's."""
        self.url = url or os.environ.get("SLOWWAVE_URL") or DEFAULT_URL
        key = (api_key or os.environ.get("SLOWWAVE_API_KEY") or "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise SlowwaveError(
                Problem(code="unauthorized", message="set SLOWWAVE_API_KEY, or pass api_key")
            )
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._http: Http = self._transport(
            base_url=self.url, headers=headers, timeout=timeout_s, transport=transport
        )
        self._retries = retries

    def _request(self, call: Call[Any]) -> httpx2.Request:
        timeout = call.timeout_s or self._http.timeout
        return self._http.build_request(
            call.method, call.path, params=call.params, content=call.body, timeout=timeout
        )

    def _wait_s(self, call: Call[Any], outcome: Outcome, tries: int) -> float | None:
        """How long to wait before another try, or None if this outcome stands."""
        asked = ""
        if isinstance(outcome, httpx2.Response):
            if outcome.status_code not in WORTH_RETRYING:
                return None
            asked = outcome.headers.get("retry-after", "")
        if tries > self._retries or not call.may_retry:
            return None
        least = int(asked) if asked.isdecimal() else 0.1 * 2**tries
        return float(min(least, LONGEST_WAIT_S) * random.uniform(1, 1.5))

    def _result[T](self, call: Call[T], outcome: Outcome) -> T:
        if isinstance(outcome, httpx2.Response) and outcome.is_success:
            with suppress(ValidationError):
                return call.read(outcome.content)
        if call.instead:
            return call.instead(self._error(outcome))
        raise self._error(outcome)

    def _error(self, outcome: Outcome) -> SlowwaveError:
        if isinstance(outcome, httpx2.HTTPError):
            message = f"cannot reach Slowwave at {self.url} ({type(outcome).__name__})"
            return SlowwaveError(Problem(code="unreachable", message=message))
        try:
            problem = Failure.model_validate_json(outcome.content).error
        except ValidationError:
            message = f"{self.url} answered {outcome.status_code}, but not as Slowwave does"
            problem = Problem(code="unreadable", message=message)
        return SlowwaveError(problem, outcome.status_code)


def _blocking[**P, T](describe: Callable[P, Call[T]]) -> Callable[Concatenate[Client, P], T]:
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._send(describe(*args, **kwargs))

    return _named_after(describe, method)


def _awaited[**P, T](
    describe: Callable[P, Call[T]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._send(describe(*args, **kwargs))

    return _named_after(describe, method)


def _named_after[T](describe: Callable[..., object], method: T) -> T:
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([own, *inspect.signature(describe).parameters.values()])
    for name, value in (
        ("__name__", describe.__name__),
        ("__doc__", describe.__doc__),
        ("__signature__", signature),
    ):
        setattr(method, name, value)
    return method


class Client(_Base[httpx2.Client]):
    """Safe to share between threads. A failed call raises `SlowwaveError`."""

    _transport = httpx2.Client

    publish = _blocking(calls.publish)
    flush = _blocking(calls.flush)
    recall = _blocking(calls.recall)
    with_memory = _blocking(calls.with_memory)
    profile = _blocking(calls.profile)
    graph = _blocking(calls.graph)
    memories = _blocking(calls.memories)
    sessions = _blocking(calls.sessions)
    spaces = _blocking(calls.spaces)
    users = _blocking(calls.users)
    remember = _blocking(calls.remember)
    remember_many = _blocking(calls.remember_many)
    memory = _blocking(calls.memory)
    change = _blocking(calls.change)
    forget = _blocking(calls.forget)
    find_to_forget = _blocking(calls.find_to_forget)
    forget_many = _blocking(calls.forget_many)
    erase = _blocking(calls.erase)
    preview = _blocking(calls.preview)
    changes = _blocking(calls.changes)
    sweep = _blocking(calls.sweep)
    replay = _blocking(calls.replay)
    redistil = _blocking(calls.redistil)
    parked = _blocking(calls.parked)
    rejections = _blocking(calls.rejections)
    discard = _blocking(calls.discard)
    status = _blocking(calls.status)
    extraction = _blocking(calls.extraction)
    set_extraction = _blocking(calls.set_extraction)
    create_key = _blocking(calls.create_key)
    keys = _blocking(calls.keys)
    revoke_key = _blocking(calls.revoke_key)
    sign_in = _blocking(calls.sign_in)
    restore = _blocking(calls.restore)

    def export(self, user_id: str | None = None, *, space: str | None = None) -> Iterator[bytes]:
        """Stream an export, in pieces that need not end at a line's end."""
        params = checked(Export, {"user_id": user_id, "space": space}).model_dump(exclude_none=True)
        try:
            with self._http.stream(
                "GET", "/v1/export", params=params, timeout=SLOW_CALL_S
            ) as reply:
                if not reply.is_success:
                    reply.read()
                    raise self._error(reply)
                yield from reply.iter_bytes()
        except httpx2.HTTPError as error:
            raise self._error(error) from error

    def _send[T](self, call: Call[T]) -> T:
        for tries in count(1):
            try:
                outcome: Outcome = self._http.send(self._request(call))
            except httpx2.HTTPError as error:
                outcome = error
            if (wait := self._wait_s(call, outcome, tries)) is None:
                break
            time.sleep(wait)
        return self._result(call, outcome)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base[httpx2.AsyncClient]):
    """The same calls as `Client`, to be awaited."""

    _transport = httpx2.AsyncClient

    publish = _awaited(calls.publish)
    flush = _awaited(calls.flush)
    recall = _awaited(calls.recall)
    with_memory = _awaited(calls.with_memory)
    profile = _awaited(calls.profile)
    graph = _awaited(calls.graph)
    memories = _awaited(calls.memories)
    sessions = _awaited(calls.sessions)
    spaces = _awaited(calls.spaces)
    users = _awaited(calls.users)
    remember = _awaited(calls.remember)
    remember_many = _awaited(calls.remember_many)
    memory = _awaited(calls.memory)
    change = _awaited(calls.change)
    forget = _awaited(calls.forget)
    find_to_forget = _awaited(calls.find_to_forget)
    forget_many = _awaited(calls.forget_many)
    erase = _awaited(calls.erase)
    preview = _awaited(calls.preview)
    changes = _awaited(calls.changes)
    sweep = _awaited(calls.sweep)
    replay = _awaited(calls.replay)
    redistil = _awaited(calls.redistil)
    parked = _awaited(calls.parked)
    rejections = _awaited(calls.rejections)
    discard = _awaited(calls.discard)
    status = _awaited(calls.status)
    extraction = _awaited(calls.extraction)
    set_extraction = _awaited(calls.set_extraction)
    create_key = _awaited(calls.create_key)
    keys = _awaited(calls.keys)
    revoke_key = _awaited(calls.revoke_key)
    sign_in = _awaited(calls.sign_in)
    restore = _awaited(calls.restore)

    async def _send[T](self, call: Call[T]) -> T:
        for tries in count(1):
            try:
                outcome: Outcome = await self._http.send(self._request(call))
            except httpx2.HTTPError as error:
                outcome = error
            if (wait := self._wait_s(call, outcome, tries)) is None:
                break
            await asyncio.sleep(wait)
        return self._result(call, outcome)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
