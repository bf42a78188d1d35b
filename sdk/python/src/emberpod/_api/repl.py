"""Jupyter kernels in a sandbox."""

from __future__ import annotations

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource
from ..options import (
    Strings,
)

_EVENTS = dict.fromkeys(
    ["start", "output", "update_output", "clear_output", "result"], models.CellEvent
)


class Repl(Resource[S]):
    @property
    def sessions(self) -> ReplSessions[S]:
        return self._part(ReplSessions)

    @call
    async def run(
        self,
        code: str,
        *,
        language: str | None = None,
        cwd: str | None = None,
        timeout: float | None = None,
        env: Strings | None = None,
        interrupt_on_disconnect: bool | None = None,
    ) -> models.CellResult:
        """Runs a cell in the language's default session, which keeps its state."""
        return await self._get(
            models.CellResult, "POST /sandbox/{id}/repl/execute", locals(), keyed=True
        )

    @series
    def stream(
        self,
        code: str,
        *,
        language: str | None = None,
        cwd: str | None = None,
        timeout: float | None = None,
        env: Strings | None = None,
        interrupt_on_disconnect: bool | None = None,
    ) -> Items[models.CellEvent]:
        fields = {**locals(), "stream": True}
        request = self._request("POST /sandbox/{id}/repl/execute", fields, keyed=True)
        return self._events(_EVENTS, request)

    @series
    def languages(self) -> Items[models.ReplLanguage]:
        return self._list(
            models.ReplLanguage, "languages", "GET /sandbox/{id}/repl/languages", locals()
        )


class ReplSessions(Resource[S]):
    @call
    async def create(
        self,
        language: str | None = None,
        *,
        working_dir: str | None = None,
        env: Strings | None = None,
    ) -> models.ReplSession:
        return await self._get(
            models.ReplSession, "POST /sandbox/{id}/repl/sessions", locals(), keyed=True
        )

    @call
    async def get(self, session_id: str) -> models.ReplSession:
        return await self._get(
            models.ReplSession, "GET /sandbox/{id}/repl/sessions/{session_id}", locals()
        )

    @series
    def list(self) -> Items[models.ReplSession]:
        return self._list(
            models.ReplSession, "sessions", "GET /sandbox/{id}/repl/sessions", locals()
        )

    @call
    async def run(
        self,
        session_id: str,
        code: str,
        *,
        timeout: float | None = None,
        env: Strings | None = None,
        interrupt_on_disconnect: bool | None = None,
    ) -> models.CellResult:
        return await self._get(
            models.CellResult,
            "POST /sandbox/{id}/repl/sessions/{session_id}/execute",
            locals(),
            keyed=True,
        )

    @series
    def stream(
        self,
        session_id: str,
        code: str,
        *,
        timeout: float | None = None,
        env: Strings | None = None,
        interrupt_on_disconnect: bool | None = None,
    ) -> Items[models.CellEvent]:
        fields = {**locals(), "stream": True}
        route = "POST /sandbox/{id}/repl/sessions/{session_id}/execute"
        return self._events(_EVENTS, self._request(route, fields, keyed=True))

    @call
    async def interrupt(self, session_id: str) -> models.ReplSession:
        return await self._get(
            models.ReplSession, "POST /sandbox/{id}/repl/sessions/{session_id}/interrupt", locals()
        )

    @call
    async def restart(self, session_id: str) -> models.ReplSession:
        return await self._get(
            models.ReplSession, "POST /sandbox/{id}/repl/sessions/{session_id}/restart", locals()
        )

    @call
    async def delete(self, session_id: str) -> None:
        await self._send("DELETE /sandbox/{id}/repl/sessions/{session_id}", locals())
