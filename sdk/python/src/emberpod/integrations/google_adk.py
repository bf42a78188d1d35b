"""Tools for Google's Agent Development Kit."""

from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai.types import FunctionDeclaration

from . import tools
from ._bridge import AnySandbox

__all__ = ["sandbox_tools"]


class _SandboxTool(BaseTool):
    def __init__(self, tool: tools.Tool) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self._tool = tool

    def _get_declaration(self) -> FunctionDeclaration:
        return FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._tool.schema
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> dict[str, str]:
        reply = await self._tool.acall(args)
        return {"error" if reply.is_error else "output": reply.text}


def sandbox_tools(sandbox: AnySandbox) -> list[BaseTool]:
    return [_SandboxTool(tool) for tool in tools.sandbox_tools(sandbox)]
