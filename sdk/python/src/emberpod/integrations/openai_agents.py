"""Tools for the OpenAI Agents SDK."""

from agents import FunctionTool, Tool

from . import tools
from ._bridge import AnySandbox

__all__ = ["sandbox_tools"]


def _adapt(tool: tools.Tool) -> Tool:
    async def invoke(_context: object, arguments: str) -> str:
        return str(await tool.acall(arguments))

    return FunctionTool(tool.name, tool.description, tool.schema, invoke, strict_json_schema=False)


def sandbox_tools(sandbox: AnySandbox) -> list[Tool]:
    return [_adapt(tool) for tool in tools.sandbox_tools(sandbox)]
