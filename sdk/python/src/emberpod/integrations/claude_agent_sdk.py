"""Tools for the Claude Agent SDK, as an MCP server in this process."""

from typing import Any

from claude_agent_sdk import McpSdkServerConfig, SdkMcpTool, create_sdk_mcp_server

from .._version import __version__
from . import tools
from ._bridge import AnySandbox

__all__ = ["sandbox_server"]


def _adapt(tool: tools.Tool) -> SdkMcpTool[Any]:
    async def handle(arguments: dict[str, Any]) -> dict[str, Any]:
        reply = await tool.acall(arguments)
        return {"content": [{"type": "text", "text": reply.text}], "is_error": reply.is_error}

    return SdkMcpTool(tool.name, tool.description, tool.schema, handle)


def sandbox_server(sandbox: AnySandbox) -> McpSdkServerConfig:
    """Give the agent `tools=[]` too: its own tools act on this machine."""
    adapted = [_adapt(tool) for tool in tools.sandbox_tools(sandbox)]
    return create_sdk_mcp_server("emberpod", __version__, adapted)
