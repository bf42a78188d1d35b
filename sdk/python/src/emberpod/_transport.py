"""Sends requests, and decides which may be sent again."""

from __future__ import annotations

import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from . import _refusals
from ._io import IO, Content
from ._settings import find_server
from ._version import __version__
from .errors import APIError, EmberpodError

DEFAULT_RETRIES = 4
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 5.0


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    json: Any = None
    content: Content | None = None
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def is_repeatable(self) -> bool:
        return self.method in ("GET", "HEAD") or "Idempotency-Key" in self.headers


class Attempts:
    """Counts the failures of one call, and waits between them."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._failures = 0

    def reset(self) -> None:
        self._failures = 0

    async def wait_or_raise(self, error: EmberpodError, least: float = 0) -> None:
        if self._failures >= self._transport.max_retries:
            raise error
        delay = min(_FIRST_DELAY * 2 ** min(self._failures, 10), _LONGEST_DELAY)
        self._failures += 1
        await self._transport.io.sleep(least + delay * random.uniform(0.75, 1.25))


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("retry-after", "").strip()
    if text.isdecimal():
        return int(text)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return 0


@dataclass(eq=False)
class Transport:
    url: str
    _key: str = field(repr=False)
    max_retries: int
    io: IO[Any]
    # It belongs to one sandbox, and to no client.
    is_private: bool = False

    @classmethod
    def from_environment(cls, io_type: type[IO[Any]]) -> Transport:
        url, key = find_server(None, None, anonymous=False)
        return cls(url, key, DEFAULT_RETRIES, io_type(url), is_private=True)

    def twin(self) -> Transport:
        """The same server and key, over connections of its own."""
        return replace(self, io=type(self.io)(self.url))

    def broken(self, cause: object) -> EmberpodError:
        error = _refusals.from_broken_connection(self.url, cause)
        error.__cause__ = cause if isinstance(cause, Exception) else None
        return error

    async def json(self, request: Request) -> Any:
        response = await self.open(request, Attempts(self), whole=True)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise self.nonsense(response, "JSON") from None

    def nonsense(self, response: httpx.Response, expected: str) -> APIError:
        return APIError(
            f"the answer of {self.url} is not {expected}",
            status=response.status_code,
            request_id=response.headers.get("x-request-id"),
        )

    async def open(
        self, request: Request, attempts: Attempts, *, whole: bool = False
    ) -> httpx.Response:
        """Gives a success. Unless it has been read `whole`, the caller must release it."""
        is_stream = not isinstance(request.content, bytes | None)
        built = self._build(request)
        while True:
            try:
                response = await self._exchange(built, whole)
            except httpx.RequestError as cause:
                error, least = self.broken(cause), 0.0
                may_retry = isinstance(cause, _NOT_SENT) or request.is_repeatable and not is_stream
            else:
                if response.is_success:
                    return response
                error, least = _refusals.from_response(response), _retry_after(response)
                is_passing = request.is_repeatable and error.status in (502, 503, 504)
                may_retry = not is_stream and (is_passing or error.code == "RATE_LIMIT_EXCEEDED")
            if not may_retry:
                raise error
            await attempts.wait_or_raise(error, least)

    async def _exchange(self, request: httpx.Request, whole: bool) -> httpx.Response:
        response = await self.io.send(request)
        if whole or not response.is_success:
            try:
                await self.io.read(response)
            except httpx.RequestError:
                # The status of a refusal still stands.
                if response.is_success:
                    raise
            finally:
                await self.io.release(response)
        return response

    def _build(self, request: Request) -> httpx.Request:
        headers = {"User-Agent": f"emberpod-python/{__version__}", **request.headers}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        content = request.content
        if request.json is not None:
            headers["Content-Type"] = "application/json"
            content = json.dumps(request.json, separators=(",", ":"), allow_nan=False).encode()
        elif content is not None:
            headers["Content-Type"] = "application/octet-stream"
            content = self.io.body(content)
        url = httpx.URL(self.url + request.path)
        if request.query:
            url = url.copy_merge_params(request.query)
        built: httpx.Request = self.io.http.build_request(
            request.method, url, content=content, headers=headers
        )
        return built
