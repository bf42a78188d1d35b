"""Commands, background processes and terminals."""

from __future__ import annotations

import base64
import codecs
from contextlib import aclosing
from typing import Any, Literal, cast

from .. import _local_files, models
from .._faces import S, call, series
from .._resource import Items, Resource, known
from .._transport import Request
from ..options import (
    Command,
    CommandOptions,
    Pty,
    Strings,
)

_EVENTS: dict[str, type[models.CommandEvent]] = {
    "stdout": models.OutputEvent,
    "stderr": models.OutputEvent,
    "exit": models.ExitEvent,
    "attached": models.AttachedEvent,
}


def execute_fields(command: Command, options: CommandOptions) -> dict[str, Any]:
    """Output travels as base64 and is decoded here, so that callers have both text and bytes."""
    fields = {"command": command, "encoding": "base64", **known(options, CommandOptions)}
    if isinstance(options.get("stdin"), bytes | bytearray):
        fields["stdin_base64"] = base64.b64encode(cast(bytes, fields.pop("stdin"))).decode()
    return fields


def exec_result(reply: models.Json) -> models.ExecResult:
    stdout, stderr = base64.b64decode(reply["stdout"]), base64.b64decode(reply["stderr"])
    text = {"stdout": stdout.decode(errors="replace"), "stderr": stderr.decode(errors="replace")}
    return models.ExecResult(reply | text, (stdout, stderr))


async def command_events(resource: Resource[S], request: Request) -> Items[models.CommandEvent]:
    decoder = codecs.getincrementaldecoder("utf-8")
    decoders = {"stdout": decoder("replace"), "stderr": decoder("replace")}
    async with aclosing(resource._events(_EVENTS, request)) as events:
        async for event in events:
            if isinstance(event, models.OutputEvent):
                event.data_bytes = base64.b64decode(event.data)
                event.data = decoders[event.type].decode(event.data_bytes)
            elif isinstance(event, models.ExitEvent):
                for name, unfinished in decoders.items():
                    if rest := unfinished.decode(b"", final=True):
                        yield models.OutputEvent({"type": name, "data": rest, "data_bytes": ""})
            yield event


class Processes(Resource[S]):
    @call
    async def start(
        self,
        command: Command | None = None,
        *,
        name: str | None = None,
        working_dir: str | None = None,
        env: Strings | None = None,
        timeout_seconds: int | None = None,
        stdin_open: bool | None = None,
        pty: Pty | None = None,
    ) -> models.Process:
        """With `pty={}` it runs on a terminal, and without a command it is then a shell."""
        return await self._get(models.Process, "POST /sandbox/{id}/processes", locals(), keyed=True)

    @call
    async def get(self, process_id: str) -> models.Process:
        return await self._get(models.Process, "GET /sandbox/{id}/processes/{process_id}", locals())

    @series
    def list(
        self,
        *,
        status: models.ProcessStatus | None = None,
        name: str | None = None,
        background: bool | None = None,
        page_size: int | None = None,
    ) -> Items[models.Process]:
        return self._list(models.Process, "processes", "GET /sandbox/{id}/processes", locals())

    @call
    async def logs(
        self,
        process_id: str,
        *,
        stream: Literal["stdout", "stderr"] | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> models.Logs:
        """A range of what it has written so far, in bytes."""
        return await self._get(
            models.Logs, "GET /sandbox/{id}/processes/{process_id}/logs", locals()
        )

    @series
    def stream(
        self,
        process_id: str,
        *,
        start: Literal["oldest", "now"] | None = None,
        stdout_offset: int | None = None,
        stderr_offset: int | None = None,
    ) -> Items[models.CommandEvent]:
        """Its output, from the beginning unless told otherwise, and then its exit."""
        fields = {**locals(), "encoding": "base64"}
        fields["from"] = fields.pop("start")
        route = "GET /sandbox/{id}/processes/{process_id}/stream"
        return command_events(self, self._request(route, fields))

    @call
    async def wait(self, process_id: str) -> models.Process:
        """Waits for its end."""
        async for _ in Processes.stream(self, process_id, start="now"):
            pass
        return await Processes.get(self, process_id)

    @call
    async def stdin(
        self,
        process_id: str,
        data: str | bytes = b"",
        *,
        close: bool | None = None,
        offset: int | None = None,
    ) -> models.Process:
        """Returns once the process has taken `data`. `close` gives it an end of file."""
        request = self._request(
            "POST /sandbox/{id}/processes/{process_id}/stdin",
            {"process_id": process_id, "close": close, "offset": offset},
            content=_local_files.as_bytes(data),
        )
        return models.Process(await self._transport.json(request))

    @call
    async def signal(
        self, process_id: str, signal: str | int, *, target: Literal["job", "process"] | None = None
    ) -> models.Process:
        return await self._get(
            models.Process, "POST /sandbox/{id}/processes/{process_id}/signal", locals()
        )

    @call
    async def resize(self, process_id: str, *, cols: int, rows: int) -> models.Process:
        return await self._get(
            models.Process, "POST /sandbox/{id}/processes/{process_id}/resize", locals()
        )

    @call
    async def kill(self, process_id: str) -> models.Process:
        """Kills it and all its descendants, and waits until they are gone."""
        return await self._get(
            models.Process, "DELETE /sandbox/{id}/processes/{process_id}", locals()
        )
