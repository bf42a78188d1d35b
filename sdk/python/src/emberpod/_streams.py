"""Replies that come in pieces: pages, server-sent events and downloads."""

from __future__ import annotations

import hashlib
import json
import re
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

import httpx

from . import _refusals
from ._io import Chunks
from ._transport import Attempts, Request, Transport
from .errors import ConflictError, ServerError

Objects = AsyncGenerator[dict[str, Any], None]

# After one of these, only `done` is to come.
_LAST_EVENTS = ("exit", "result", "end")
# The first of these that a list's item has tells it from the others.
_ID_FIELDS = ("id", "process_id", "request_id", "sandbox_id", "name")


async def pages(transport: Transport, request: Request, key: str) -> Objects:
    """The caller may delete items meanwhile: none is skipped or repeated for that."""
    position = request.query if request.json is None else request.json
    seen: set[str | None] = set()
    total = 0
    while True:
        page = await transport.json(request)
        items, pagination = page[key], page.get("pagination", page)
        removed = total - pagination.get("total", 0)
        total -= removed
        if removed > 0 and position.get("offset"):
            # Later items have moved up, into pages that were read already.
            position["offset"] = max(0, pagination["offset"] - removed)
            continue
        by_offset = "offset" in pagination and "cursor" not in position
        for item in items:
            identity = next(filter(None, map(item.get, _ID_FIELDS)), None) if by_offset else None
            if identity is None or identity not in seen:
                seen.add(identity)
                yield item
        if cursor := page.get("next_cursor") or pagination.get("next_cursor"):
            position["cursor"] = cursor
        elif not items or not pagination.get("has_more") or "cursor" in position:
            return
        elif "offset" in pagination:
            position["offset"] = pagination["offset"] + len(items)
        else:
            position["starting_after"] = items[-1]["id"]


class _EventParser:
    def __init__(self) -> None:
        self._pending: list[bytes] = []
        self._data: list[bytes] = []
        self._id: str | None = None

    def feed(self, chunk: bytes) -> Iterator[tuple[str | None, bytes]]:
        """Gives the id and the data of each event that is now whole."""
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = b"".join([*self._pending, end]).removesuffix(b"\r")
            self._pending.clear()
            name, _, value = line.partition(b":")
            if name == b"data":
                self._data.append(value)
            elif name == b"id":
                self._id = value.strip().decode()
            elif not line and self._data:
                yield self._id, b"\n".join(self._data)
                self._id, self._data = None, []
        self._pending.append(rest)


async def events(
    transport: Transport, request: Request, *, resumable: bool = True, endless: bool = False
) -> Objects:
    """An `endless` stream also goes on through the restart of a gateway, and keeps its ids."""
    attempts = Attempts(transport)
    while True:
        response = await transport.open(request, attempts)
        parser, is_over, opened_at = _EventParser(), False, time.monotonic()
        failure = transport.broken("the stream ended early")
        try:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                raise transport.nonsense(response, "a stream of events")
            if request.method == "POST" and "x-execution-id" in response.headers:
                request.headers["X-Execution-ID"] = response.headers["x-execution-id"]
            async with aclosing(transport.io.chunks(response)) as chunks:
                async for chunk in chunks:
                    # A heartbeat is progress too, or a quiet command could outlive few cuts.
                    if chunk.startswith(b":") and time.monotonic() - opened_at > 1:
                        attempts.reset()
                    for event_id, data in parser.feed(chunk):
                        try:
                            event = {**json.loads(data)}
                        except (ValueError, TypeError):
                            raise transport.nonsense(response, "a stream of JSON") from None
                        if event_id and event_id != request.headers.get("Last-Event-ID"):
                            request.headers["Last-Event-ID"] = event_id
                            attempts.reset()
                        kind = event.get("type")
                        if kind == "error":
                            failure = _refusals.from_fields(event)
                            if not (endless and failure.status == 503):
                                raise failure
                        elif kind == "done":
                            is_over = not endless
                        else:
                            is_over = kind in _LAST_EVENTS
                            yield {"id": event_id, **event} if endless else event
        except httpx.RequestError as cause:
            failure = transport.broken(cause)
        finally:
            await transport.io.release(response)
        if is_over:
            return
        if not resumable:
            raise failure
        await attempts.wait_or_raise(failure)


async def download(
    transport: Transport,
    request: Request,
    offset: int = 0,
    length: int | None = None,
    *,
    checksummed: bool = False,
) -> Chunks:
    """Resumes where it was cut, as long as the server can tell that the content is the same.

    If it is `checksummed`, its ETag is its SHA-256. The server cuts a damaged artifact short, but
    cannot check the range that then resumes it.
    """
    attempts = Attempts(transport)
    request.headers["Accept-Encoding"] = "identity"
    end = "" if length is None else offset + length - 1
    position, digest = offset, hashlib.sha256()
    while length != 0:
        is_range = position > 0 or length is not None
        if is_range:
            request.headers["Range"] = f"bytes={position}-{end}"
        response = await transport.open(request, attempts)
        try:
            if is_range and response.status_code != 206:
                if "If-Range" not in request.headers:
                    raise transport.nonsense(response, "the range that was asked for")
                raise ConflictError(
                    "the file changed during its download", status=409, code="FILE_CHANGED"
                )
            async with aclosing(transport.io.chunks(response)) as chunks:
                async for chunk in chunks:
                    position += len(chunk)
                    attempts.reset()
                    if checksummed:
                        digest.update(chunk)
                    yield chunk
            checksum = re.search("[0-9a-f]{64}", response.headers.get("etag", ""))
            if checksummed and checksum and checksum[0] != digest.hexdigest():
                raise ServerError(
                    "the download differs from its checksum", code="CHECKSUM_MISMATCH"
                )
            return
        except httpx.RequestError as cause:
            failure = transport.broken(cause)
        finally:
            await transport.io.release(response)
        if position > offset:
            if "etag" not in response.headers:
                raise failure
            request.headers["If-Range"] = response.headers["etag"]
        await attempts.wait_or_raise(failure)
