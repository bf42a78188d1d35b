"""Tools for LangChain's agents and LangGraph's ToolNode."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from . import tools
from ._bridge import AnySandbox

__all__ = ["sandbox_tools"]


def _text(reply: tools.Reply) -> str:
    if reply.is_error:
        raise ToolException(reply.text)
    return reply.text


def _adapt(tool: tools.Tool) -> BaseTool:
    def call(**arguments: Any) -> str:
        return _text(tool.call(arguments))

    async def acall(**arguments: Any) -> str:
        return _text(await tool.acall(arguments))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.schema,
        func=call,
        coroutine=acall,
        handle_tool_error=True,
    )


def sandbox_tools(sandbox: AnySandbox) -> list[BaseTool]:
    return [_adapt(tool) for tool in tools.sandbox_tools(sandbox)]
