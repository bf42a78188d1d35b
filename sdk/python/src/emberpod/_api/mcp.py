"""MCP servers that run in a sandbox."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource
from ..options import (
    Command,
    Strings,
)


class Mcp(Resource[S]):
    @call
    async def start(
        self,
        name: str | None = None,
        *,
        preset: str | None = None,
        command: Command | None = None,
        args: Sequence[str] | None = None,
        working_dir: str | None = None,
        env: Strings | None = None,
        secrets: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> models.McpServer:
        return await self._get(models.McpServer, "POST /sandbox/{id}/mcp/servers", locals())

    @call
    async def get(self, server_name: str) -> models.McpServer:
        return await self._get(
            models.McpServer, "GET /sandbox/{id}/mcp/servers/{server_name}", locals()
        )

    @series
    def list(self) -> Items[models.McpServer]:
        return self._list(models.McpServer, "servers", "GET /sandbox/{id}/mcp/servers", locals())

    @call
    async def logs(
        self,
        server_name: str,
        *,
        stream: Literal["stdout", "stderr"] | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> models.McpLogs:
        return await self._get(
            models.McpLogs, "GET /sandbox/{id}/mcp/servers/{server_name}/logs", locals()
        )

    @series
    def tools(self, server_name: str) -> Items[models.McpTool]:
        return self._list(
            models.McpTool, "tools", "GET /sandbox/{id}/mcp/servers/{server_name}/tools", locals()
        )

    @call
    async def call_tool(
        self,
        server_name: str,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> models.ToolResult:
        return await self._get(
            models.ToolResult, "POST /sandbox/{id}/mcp/servers/{server_name}/tools/call", locals()
        )

    @call
    async def restart(self, server_name: str) -> models.McpServer:
        return await self._get(
            models.McpServer, "POST /sandbox/{id}/mcp/servers/{server_name}/restart", locals()
        )

    @call
    async def stop(self, server_name: str) -> None:
        await self._send("DELETE /sandbox/{id}/mcp/servers/{server_name}", locals())

    @series
    def presets(self) -> Items[models.McpPreset]:
        return self._list(models.McpPreset, "presets", "GET /mcp/presets", locals())
