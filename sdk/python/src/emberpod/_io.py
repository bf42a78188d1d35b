"""All that differs between the blocking client and the asynchronous one."""

from __future__ import annotations

import functools
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, TypeVar

import anyio
import anyio.from_thread
import anyio.to_thread
import httpx

from ._faces import iterate

T = TypeVar("T")
H = TypeVar("H", httpx.Client, httpx.AsyncClient)
Chunks = AsyncGenerator[bytes, None]
Content = bytes | Iterable[bytes] | AsyncIterable[bytes]

_CLEANUP_SECONDS = 30


@functools.cache
def _tls() -> ssl.SSLContext:
    """Shared, since loading the roots takes longer than creating a sandbox."""
    return httpx.create_ssl_context()


class IO(ABC, Generic[H]):
    http_type: type[H]

    def __init__(self, url: str, http: H | None = None) -> None:
        self._url = httpx.URL(url)
        self._given: H | None = http
        self._own: H | None = None
        self._lock = threading.Lock()

    @property
    def http(self) -> H:
        """Opened at first use, and again after a close."""
        if self._given:
            return self._given
        with self._lock:
            self._own = self._own or self.http_type(
                verify=_tls(),
                # A proxy could not reach this machine's loopback, and would see the key.
                trust_env=self._url.host not in ("localhost", "127.0.0.1", "::1"),
                timeout=httpx.Timeout(None, connect=10),
                # Streams hold their connections, and must not starve other calls.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            )
            return self._own

    @abstractmethod
    async def send(self, request: httpx.Request) -> httpx.Response:
        """Gives a response whose body is still to be read."""

    @abstractmethod
    async def read(self, response: httpx.Response) -> bytes: ...

    @abstractmethod
    def chunks(self, response: httpx.Response) -> Chunks: ...

    @abstractmethod
    async def release(self, response: httpx.Response) -> None: ...

    @abstractmethod
    def body(self, content: Content) -> Content:
        """Adapts content that may block on a file."""

    @abstractmethod
    async def consume(self, chunks: Chunks, consumer: Callable[[Iterator[bytes]], T]) -> T:
        """Runs `consumer`, which may block."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    def shield(self) -> AbstractContextManager[Any]:
        """Lets a clean-up run in a task that has been cancelled."""

    @abstractmethod
    async def close(self) -> None: ...


class BlockingIO(IO[httpx.Client]):
    http_type = httpx.Client

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self.http.send(request, stream=True, follow_redirects=False)

    async def read(self, response: httpx.Response) -> bytes:
        return response.read()

    async def chunks(self, response: httpx.Response) -> Chunks:
        for chunk in response.iter_bytes():
            yield chunk

    async def release(self, response: httpx.Response) -> None:
        response.close()

    def body(self, content: Content) -> Content:
        if isinstance(content, AsyncIterable):
            raise TypeError("an asynchronous source needs AsyncClient")
        return content

    async def consume(self, chunks: Chunks, consumer: Callable[[Iterator[bytes]], T]) -> T:
        try:
            return consumer(iterate(chunks))
        finally:
            await chunks.aclose()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def shield(self) -> AbstractContextManager[Any]:
        return nullcontext()

    async def close(self) -> None:
        own, self._own = self._own, None
        if own:
            own.close()


class AsyncIO(IO[httpx.AsyncClient]):
    http_type = httpx.AsyncClient

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self.http.send(request, stream=True, follow_redirects=False)

    async def read(self, response: httpx.Response) -> bytes:
        return await response.aread()

    async def chunks(self, response: httpx.Response) -> Chunks:
        async for chunk in response.aiter_bytes():
            yield chunk

    async def release(self, response: httpx.Response) -> None:
        with self.shield():
            await response.aclose()

    def body(self, content: Content) -> Content:
        async def pull(chunks: Iterator[bytes]) -> Chunks:
            while (chunk := await anyio.to_thread.run_sync(next, chunks, None)) is not None:
                yield chunk

        return content if isinstance(content, bytes | AsyncIterable) else pull(iter(content))

    async def consume(self, chunks: Chunks, consumer: Callable[[Iterator[bytes]], T]) -> T:
        # This task reads the network, so that cancelling it also ends the thread.
        sender, receiver = anyio.create_memory_object_stream[bytes | Exception | None](4)
        outcome: list[T] = []
        failures: list[Exception] = []

        def received() -> Iterator[bytes]:
            while (item := anyio.from_thread.run(receiver.receive)) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item

        async def work() -> None:
            try:
                # A thread of its own: long transfers would exhaust the shared ones.
                limiter = anyio.CapacityLimiter(1)
                outcome.append(
                    await anyio.to_thread.run_sync(consumer, received(), limiter=limiter)
                )
            except Exception as error:
                failures.append(error)
            group.cancel_scope.cancel()

        with receiver:
            async with anyio.create_task_group() as group:
                group.start_soon(work)
                with sender:
                    try:
                        async for chunk in chunks:
                            await sender.send(chunk)
                        await sender.send(None)
                    except Exception as error:
                        await sender.send(error)
                    finally:
                        await chunks.aclose()
        if failures:
            raise failures[0]
        return outcome[0]

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    def shield(self) -> AbstractContextManager[Any]:
        return anyio.move_on_after(_CLEANUP_SECONDS, shield=True)

    async def close(self) -> None:
        own, self._own = self._own, None
        if own:
            await own.aclose()
