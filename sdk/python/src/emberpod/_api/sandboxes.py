"""Creating and finding sandboxes, and the queue of creates that wait for room."""

from __future__ import annotations

import builtins
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import date
from typing import Literal

from typing_extensions import Unpack

from .. import _refusals, models
from .._faces import S, call, series
from .._resource import Items, Resource, known
from ..errors import EmberpodError
from ..options import (
    SandboxOptions,
    Strings,
)

_LONGEST_POLL_SECONDS = 2.0


class Sandboxes(Resource[S]):
    @call
    async def create(self, **options: Unpack[SandboxOptions]) -> S:
        """If the server queues it, this waits for its turn."""
        reply = await self._send("POST /sandbox/create", known(options, SandboxOptions), keyed=True)
        if reply.get("status") == "queued":
            reply = await self._await_turn(reply["request_id"])
        return self._sandbox_type(self._transport, models.SandboxInfo(reply))

    async def _await_turn(self, request_id: str) -> models.Json:
        queue, delay = self._part(Queue), 0.05
        try:
            while (request := await Queue.get(queue, request_id)).status == "queued":
                await self._transport.io.sleep(delay)
                delay = min(delay * 1.5, _LONGEST_POLL_SECONDS)
        except BaseException:
            # Or a sandbox would start later, for nobody.
            with self._transport.io.shield(), suppress(EmberpodError):
                await Queue.cancel(queue, request_id)
            raise
        response = request.response or {}
        if request.status != "completed":
            raise _refusals.from_fields(response.get("error", {}), request.response_status)
        return response

    @call
    async def get(self, sandbox_id: str) -> S:
        info = await self._get(models.SandboxInfo, "GET /sandbox/{sandbox_id}", locals())
        return self._sandbox_type(self._transport, info)

    @series
    async def list(
        self,
        *,
        status: Literal["creating", "running", "paused"] | None = None,
        include_paused: bool | None = None,
        metadata: Strings | None = None,
        template: str | None = None,
        created_from: date | str | None = None,
        order: Literal["newest", "oldest"] | None = None,
        after: str | None = None,
        page_size: int | None = None,
    ) -> AsyncGenerator[S, None]:
        found = self._list(models.SandboxInfo, "sandboxes", "GET /sandboxes", locals())
        async with aclosing(found):
            async for info in found:
                yield self._sandbox_type(self._transport, info)

    @call
    async def stop_all(self, *, metadata: Strings) -> builtins.list[str]:
        """Stops those that have all of `metadata`, and gives their ids."""
        return [*(await self._send("DELETE /sandboxes", locals()))["sandbox_ids"]]


class Queue(Resource[S]):
    @call
    async def get(self, request_id: str) -> models.QueuedRequest:
        return await self._get(models.QueuedRequest, "GET /requests/{request_id}", locals())

    @series
    def list(
        self, *, status: str | None = None, page_size: int | None = None
    ) -> Items[models.QueuedRequest]:
        return self._list(models.QueuedRequest, "requests", "GET /requests", locals())

    @call
    async def cancel(self, request_id: str) -> models.QueuedRequest:
        return await self._get(models.QueuedRequest, "DELETE /requests/{request_id}", locals())
