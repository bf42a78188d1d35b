"""One sandbox."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from typing_extensions import Self, Unpack

from . import models
from ._api.access import Roles
from ._api.commands import Processes, command_events, exec_result, execute_fields
from ._api.computer import Computer
from ._api.files import Files
from ._api.git import Git
from ._api.mcp import Mcp
from ._api.network import SandboxEgress, Tunnels
from ._api.repl import Repl
from ._api.sandboxes import Sandboxes
from ._faces import Awaiting, Blocking, S, call, finish, series
from ._io import IO, AsyncIO, BlockingIO
from ._resource import Arguments, Items, Resource
from ._transport import Transport
from .errors import NotFoundError
from .options import Command, CommandOptions, SandboxOptions, Strings


class BaseSandbox(Resource[S]):
    """The calls of `Sandbox` and `AsyncSandbox`. `info` is what the server last said of it."""

    def __init__(self, transport: Transport, info: models.SandboxInfo) -> None:
        super().__init__(transport, cast(type[S], type(self)), info.sandbox_id)
        self.id = info.sandbox_id
        self.info = info

        self.files: Files[S] = self._part(Files)
        self.processes: Processes[S] = self._part(Processes)
        self.repl: Repl[S] = self._part(Repl)
        self.computer: Computer[S] = self._part(Computer)
        self.git: Git[S] = self._part(Git)
        self.mcp: Mcp[S] = self._part(Mcp)
        self.tunnels: Tunnels[S] = self._part(Tunnels)
        self.egress: SandboxEgress[S] = self._part(SandboxEgress)
        self.roles: Roles[S] = self._part(Roles)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    @call
    async def run(self, command: Command, **options: Unpack[CommandOptions]) -> models.ExecResult:
        """Runs a string in a shell, or a list as it is. It returns whatever the exit code."""
        fields = execute_fields(command, options)
        return exec_result(await self._send("POST /sandbox/{id}/execute", fields, keyed=True))

    @series
    def stream(
        self, command: Command, **options: Unpack[CommandOptions]
    ) -> Items[models.CommandEvent]:
        """As `run`, but gives output as it comes, and then the exit. It starts once iterated."""
        fields = {**execute_fields(command, options), "stream": True}
        return command_events(self, self._request("POST /sandbox/{id}/execute", fields, keyed=True))

    async def _change(self, route: str, arguments: Arguments) -> models.SandboxInfo:
        self.info = await self._get(models.SandboxInfo, route, arguments, keyed=True)
        return self.info

    @call
    async def refresh(self) -> models.SandboxInfo:
        self.info = await self._get(models.SandboxInfo, "GET /sandbox/{id}", {})
        return self.info

    @call
    async def extend(
        self, additional_seconds: int | None = None, *, remaining_seconds: int | None = None
    ) -> models.SandboxInfo:
        return await self._change("POST /sandbox/{id}/extend", locals())

    @call
    async def pause(self, *, wait: bool | None = None) -> models.SandboxInfo:
        """Saves its files, and ends its processes."""
        return await self._change("POST /sandbox/{id}/pause", locals())

    @call
    async def resume(
        self, *, timeout_seconds: int | None = None, wait: bool | None = None
    ) -> models.SandboxInfo:
        return await self._change("POST /sandbox/{id}/resume", locals())

    @call
    async def fork(
        self, count: int = 1, *, timeout_seconds: int | None = None, metadata: Strings | None = None
    ) -> list[S]:
        """New sandboxes with this one's files. They outlive it."""
        reply = await self._send("POST /sandbox/{id}/fork", locals(), keyed=True)
        forks = []
        for info in map(models.SandboxInfo, reply["sandboxes"]):
            transport = self._transport.twin() if self._transport.is_private else self._transport
            forks.append(self._sandbox_type(transport, info))
        return forks

    @call
    async def checkpoint(
        self,
        name: str,
        *,
        description: str | None = None,
        metadata: Strings | None = None,
        include_paths: Sequence[str] | None = None,
        exclude_paths: Sequence[str] | None = None,
        include_env: bool | None = None,
    ) -> models.Checkpoint:
        return await self._get(
            models.Checkpoint, "POST /sandbox/{id}/checkpoints", locals(), keyed=True
        )

    @call
    async def restore(
        self,
        checkpoint_id: str,
        *,
        exact: bool | None = None,
        overwrite: bool | None = None,
        restore_files: bool | None = None,
        restore_env: bool | None = None,
    ) -> models.Restored:
        """Puts a checkpoint's files back. `exact` also deletes those that it lacks."""
        return await self._get(models.Restored, "POST /sandbox/{id}/checkpoints/restore", locals())

    @call
    async def upload_artifact(
        self,
        path: str,
        *,
        content_type: str | None = None,
        expires_in: int | None = None,
        metadata: Strings | None = None,
    ) -> models.Artifact:
        """Keeps one of its files after its end."""
        return await self._get(
            models.Artifact, "POST /sandbox/{id}/artifacts/upload", locals(), keyed=True
        )

    @call
    async def inject_secrets(
        self, secrets: Sequence[str] | None = None, *, all: bool | None = None
    ) -> list[str]:
        """Gives later commands these secrets as variables, and returns their names."""
        return [*(await self._send("POST /sandbox/{id}/secrets/inject", locals()))["injected"]]

    @call
    async def usage(self) -> models.Usage:
        """The CPU, memory and disk that it uses now."""
        return await self._get(models.Usage, "GET /sandbox/{id}/usage", {})

    @call
    async def stop(self) -> None:
        """Ends it for good. It is no error if it has ended already."""
        try:
            await self._send("POST /sandbox/{id}/stop", {}, keyed=True)
        except NotFoundError as error:
            if error.code != "SANDBOX_NOT_FOUND":
                raise

    async def _leave(self) -> None:
        with self._transport.io.shield():
            try:
                await BaseSandbox.stop(self)
            finally:
                if self._transport.is_private:
                    await self._transport.io.close()


async def _alone(
    sandbox_type: type[S],
    io_type: type[IO[Any]],
    method: Callable[..., Any],
    *args: Any,
    **options: Any,
) -> S:
    """Calls a method of `Sandboxes` for a sandbox that has no client."""
    transport = Transport.from_environment(io_type)
    try:
        return cast(S, await method(Sandboxes(transport, sandbox_type), *args, **options))
    except BaseException:
        with transport.io.shield():
            await transport.io.close()
        raise


class Sandbox(BaseSandbox["Sandbox"], Blocking):
    """A sandbox, which `with` stops at the end of its block.

    `create` and `get` use EMBERPOD_URL and EMBERPOD_API_KEY, or else the local stack. For another
    server, or to share connections, go through a `Client`.
    """

    @classmethod
    def create(cls, **options: Unpack[SandboxOptions]) -> Sandbox:
        return finish(_alone(cls, BlockingIO, Sandboxes.create, **options))

    @classmethod
    def get(cls, sandbox_id: str) -> Sandbox:
        return finish(_alone(cls, BlockingIO, Sandboxes.get, sandbox_id))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        finish(self._leave())


class AsyncSandbox(BaseSandbox["AsyncSandbox"], Awaiting):
    """As `Sandbox`, for `await`, `async for` and `async with`."""

    @classmethod
    async def create(cls, **options: Unpack[SandboxOptions]) -> AsyncSandbox:
        return await _alone(cls, AsyncIO, Sandboxes.create, **options)

    @classmethod
    async def get(cls, sandbox_id: str) -> AsyncSandbox:
        return await _alone(cls, AsyncIO, Sandboxes.get, sandbox_id)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._leave()
