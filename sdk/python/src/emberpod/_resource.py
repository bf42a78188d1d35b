"""Turns a method's arguments into a request.

A method names its route and passes `locals()`. Arguments fill the route's `{placeholders}`, and
the rest are the query of a GET, a DELETE or an upload, or else the JSON body. None is left out.
"""

from __future__ import annotations

import math
import os
import re
import uuid
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing
from datetime import date, datetime
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from . import _streams
from ._faces import S
from ._io import Content
from ._model import Model
from ._transport import Request, Transport
from .errors import ValidationError

T = TypeVar("T")
M = TypeVar("M", bound=Model)
Arguments = Mapping[str, Any]
Items = AsyncGenerator[M, None]

API = "/api/v1"


def _segment(name: str, value: object) -> str:
    if value is None or value == "":
        raise ValidationError(f"{name} is empty", code="VALIDATION_ERROR", details={"field": name})
    text = quote(str(value), safe="")
    return text.replace(".", "%2E") if text in (".", "..") else text


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value


def _fields(arguments: Arguments) -> dict[str, Any]:
    fields = {
        name: _plain(value)
        for name, value in arguments.items()
        if name != "self" and value is not None
    }
    if "timeout" in fields:
        fields["timeout"] = math.ceil(fields["timeout"] * 1000)
    if "page_size" in fields:
        fields["limit"] = fields.pop("page_size")
    return fields


def _query(fields: dict[str, Any]) -> dict[str, Any]:
    for name, value in fields.pop("metadata", {}).items():
        fields[f"metadata.{name}"] = value
    return {name: ",".join(v) if isinstance(v, list) else v for name, v in fields.items()}


def known(options: Arguments, kind: Any) -> Arguments:
    """The server ignores a misspelt field, so `**options` are held to their TypedDict here."""
    for name in options.keys() - kind.__annotations__.keys():
        raise TypeError(f"unexpected argument {name!r}: use {', '.join(kind.__annotations__)}")
    return options


class Resource(Generic[S]):
    def __init__(self, transport: Transport, sandbox_type: type[S], sandbox_id: str = "") -> None:
        self._transport = transport
        self._sandbox_class = sandbox_type
        self._sandbox_id = sandbox_id

    @property
    def _sandbox_type(self) -> type[S]:
        return self._sandbox_class

    def _part(self, kind: Callable[[Transport, type[S], str], T]) -> T:
        return kind(self._transport, self._sandbox_type, self._sandbox_id)

    def _request(
        self,
        route: str,
        arguments: Arguments,
        *,
        keyed: bool = False,
        content: Content | None = None,
    ) -> Request:
        """`keyed` is for the routes that take Idempotency-Key, and so can be retried."""
        method, template = route.split()
        fields = _fields(arguments)

        def fill(match: re.Match[str]) -> str:
            name = match[1]
            return _segment(name, self._sandbox_id if name == "id" else fields.pop(name, None))

        request = Request(method, API + re.sub(r"\{(\w+)\}", fill, template), content=content)
        if keyed:
            request.headers["Idempotency-Key"] = str(uuid.uuid4())
        if method in ("GET", "DELETE") or content is not None:
            request.query = _query(fields)
        else:
            request.json = fields
        return request

    async def _send(self, route: str, arguments: Arguments, *, keyed: bool = False) -> Any:
        return await self._transport.json(self._request(route, arguments, keyed=keyed))

    async def _get(
        self, model: type[M], route: str, arguments: Arguments, *, keyed: bool = False
    ) -> M:
        return model(await self._send(route, arguments, keyed=keyed))

    def _list(self, model: type[M], key: str, route: str, arguments: Arguments) -> Items[M]:
        # At once: under a debugger, `locals()` goes on changing.
        return self._items(model, key, self._request(route, arguments))

    async def _items(self, model: type[M], key: str, request: Request) -> Items[M]:
        async with aclosing(_streams.pages(self._transport, request, key)) as items:
            async for item in items:
                yield model(item)

    async def _events(
        self, models: Mapping[str, type[M]], request: Request, *, resumable: bool = True
    ) -> Items[M]:
        """Passes over types of event that a later server may add."""
        source = _streams.events(self._transport, request, resumable=resumable)
        async with aclosing(source) as events:
            async for event in events:
                if model := models.get(event["type"]):
                    yield model(event)
