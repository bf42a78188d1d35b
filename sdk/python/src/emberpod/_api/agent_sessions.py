"""Agent sessions: a budget, tools and a history, over one sandbox after another."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from typing_extensions import Unpack

from .. import models
from .._faces import S, call, series
from .._resource import Arguments, Items, Resource, known
from ..options import (
    Command,
    CommandOptions,
    SandboxOptions,
    SessionOptions,
)
from .commands import command_events, exec_result, execute_fields


class AgentSessions(Resource[S]):
    async def _session(
        self, route: str, arguments: Arguments, *, keyed: bool = False
    ) -> models.AgentSession:
        return models.AgentSession((await self._send(route, arguments, keyed=keyed))["session"])

    @call
    async def create(
        self, *, sandbox: SandboxOptions | None = None, **options: Unpack[SessionOptions]
    ) -> models.AgentSession:
        """It has no sandbox until `start`."""
        fields = {
            "sandbox": sandbox and known(sandbox, SandboxOptions),
            **known(options, SessionOptions),
        }
        return await self._session("POST /agent-sessions", fields, keyed=True)

    @call
    async def start_on(
        self, sandbox_id: str, **options: Unpack[SessionOptions]
    ) -> models.AgentSession:
        """Creates and starts a session on a sandbox that runs already."""
        fields = {"sandbox_id": sandbox_id, **known(options, SessionOptions)}
        return await self._session("POST /sandbox/{sandbox_id}/agent-sessions", fields, keyed=True)

    @call
    async def get(self, session_id: str) -> models.AgentSession:
        return await self._session("GET /agent-sessions/{session_id}", locals())

    @series
    def list(
        self,
        *,
        status: models.SessionStatus | None = None,
        search: str | None = None,
        sandbox_id: str | None = None,
        page_size: int | None = None,
    ) -> Items[models.AgentSession]:
        return self._list(models.AgentSession, "sessions", "GET /agent-sessions", locals())

    @call
    async def summary(self) -> models.AgentSessionSummary:
        """For admins."""
        return await self._get(
            models.AgentSessionSummary, "GET /admin/agent-sessions/summary", locals()
        )

    @call
    async def start(self, session_id: str) -> models.AgentSession:
        return await self._session("POST /agent-sessions/{session_id}/start", locals())

    @call
    async def pause(self, session_id: str) -> models.AgentSession:
        return await self._session("POST /agent-sessions/{session_id}/pause", locals())

    @call
    async def resume(self, session_id: str) -> models.AgentSession:
        return await self._session("POST /agent-sessions/{session_id}/resume", locals())

    @call
    async def stop(self, session_id: str) -> models.AgentSession:
        return await self._session("POST /agent-sessions/{session_id}/stop", locals())

    @call
    async def cancel(self, session_id: str) -> models.AgentSession:
        return await self._session("POST /agent-sessions/{session_id}/cancel", locals())

    @call
    async def rotate(self, session_id: str, *, wait: bool | None = None) -> models.AgentSession:
        """Moves it to a fresh sandbox."""
        return await self._session("POST /agent-sessions/{session_id}/rotate", locals())

    @call
    async def delete(self, session_id: str) -> None:
        await self._send("DELETE /agent-sessions/{session_id}", locals())

    @call
    async def run(
        self, session_id: str, command: Command, **options: Unpack[CommandOptions]
    ) -> models.ExecResult:
        fields = {"session_id": session_id, **execute_fields(command, options)}
        route = "POST /agent-sessions/{session_id}/execute"
        return exec_result(await self._send(route, fields, keyed=True))

    @series
    def stream(
        self, session_id: str, command: Command, **options: Unpack[CommandOptions]
    ) -> Items[models.CommandEvent]:
        fields = {"session_id": session_id, "stream": True, **execute_fields(command, options)}
        route = "POST /agent-sessions/{session_id}/execute"
        return command_events(self, self._request(route, fields, keyed=True))

    @call
    async def update_context(
        self,
        session_id: str,
        *,
        working_dir: str | None = None,
        custom_state: Mapping[str, Any] | None = None,
    ) -> models.AgentSession:
        return await self._session("PATCH /agent-sessions/{session_id}/context", locals())

    @call
    async def reattach(
        self, session_id: str, *, after_sequence: int | None = None
    ) -> models.AgentSessionAttachment:
        return await self._get(
            models.AgentSessionAttachment, "POST /agent-sessions/{session_id}/reattach", locals()
        )

    @series
    def events(
        self, session_id: str, *, after_sequence: int | None = None, page_size: int | None = None
    ) -> Items[models.AgentSessionEvent]:
        return self._list(
            models.AgentSessionEvent, "events", "GET /agent-sessions/{session_id}/events", locals()
        )

    @series
    def files(
        self,
        session_id: str,
        path: str | None = None,
        *,
        recursive: bool | None = None,
        depth: int | None = None,
        page_size: int | None = None,
    ) -> Items[models.Entry]:
        return self._list(models.Entry, "files", "GET /agent-sessions/{session_id}/files", locals())

    @call
    async def register_tool(
        self,
        session_id: str,
        name: str,
        command: Command,
        *,
        description: str | None = None,
        input_schema: Mapping[str, Any] | None = None,
        working_dir: str | None = None,
        timeout: float | None = None,
    ) -> models.AgentSessionTool:
        reply = await self._send("POST /agent-sessions/{session_id}/tools", locals())
        return models.AgentSessionTool(reply["tool"])

    @call
    async def tools(self, session_id: str) -> models.AgentSessionTools:
        return await self._get(
            models.AgentSessionTools, "GET /agent-sessions/{session_id}/tools", locals()
        )

    @call
    async def call_tool(
        self,
        session_id: str,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> models.ToolResult:
        return await self._get(
            models.ToolResult, "POST /agent-sessions/{session_id}/tools/call", locals(), keyed=True
        )

    @call
    async def remove_tool(self, session_id: str, name: str) -> None:
        await self._send("DELETE /agent-sessions/{session_id}/tools/{name}", locals())
