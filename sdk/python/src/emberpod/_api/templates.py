"""Named starting points for sandboxes."""

from __future__ import annotations

from typing_extensions import Unpack

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource, known
from ..options import (
    TemplateOptions,
)

_LOG_EVENTS = dict.fromkeys(["log", "end"], models.TemplateLogEvent)


class Templates(Resource[S]):
    @call
    async def create(self, name: str, **options: Unpack[TemplateOptions]) -> models.Template:
        """Returns while it still builds: see `wait`."""
        fields = {"name": name, **known(options, TemplateOptions)}
        return await self._get(models.Template, "POST /templates", fields, keyed=True)

    @call
    async def get(self, name: str) -> models.Template:
        return await self._get(models.Template, "GET /templates/{name}", locals())

    @series
    def list(self, *, page_size: int | None = None) -> Items[models.Template]:
        return self._list(models.Template, "templates", "GET /templates", locals())

    @call
    async def replace(self, name: str, **options: Unpack[TemplateOptions]) -> models.Template:
        fields = {"name": name, **known(options, TemplateOptions)}
        return await self._get(models.Template, "PUT /templates/{name}", fields, keyed=True)

    @call
    async def update(
        self, name: str, *, description: str | None = None, pool_size: int | None = None
    ) -> models.Template:
        return await self._get(models.Template, "PATCH /templates/{name}", locals(), keyed=True)

    @call
    async def rebuild(self, name: str) -> models.Template:
        return await self._get(
            models.Template, "POST /templates/{name}/rebuild", locals(), keyed=True
        )

    @call
    async def logs(self, name: str, *, offset: int | None = None) -> models.TemplateLog:
        return await self._get(models.TemplateLog, "GET /templates/{name}/logs", locals())

    @series
    def stream_logs(
        self, name: str, *, offset: int | None = None
    ) -> Items[models.TemplateLogEvent]:
        """Follows the latest build to its end."""
        request = self._request("GET /templates/{name}/logs", {**locals(), "follow": True})
        return self._events(_LOG_EVENTS, request)

    @call
    async def wait(self, name: str) -> models.Template:
        """Waits for the end of the latest build, whose `status` says how it went."""
        while True:
            template = await Templates.get(self, name)
            build = template.latest_build
            if not build or build.status not in ("queued", "building"):
                return template
            async for _ in Templates.stream_logs(self, name):
                pass

    @call
    async def delete(self, name: str) -> None:
        await self._send("DELETE /templates/{name}", locals(), keyed=True)
