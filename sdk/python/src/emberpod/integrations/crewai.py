"""Tools for CrewAI."""

from typing import Any

from crewai.tools import BaseTool
from pydantic import PrivateAttr

from .._sandbox import Sandbox
from . import tools
from ._pydantic import arguments_class

__all__ = ["sandbox_tools"]


def _never_cache(*_: object) -> bool:
    """The same command gives another result once a file has changed."""
    return False


class _SandboxTool(BaseTool):
    _tool: tools.Tool = PrivateAttr()

    def _run(self, **arguments: Any) -> str:
        return str(self._tool.call(arguments))

    async def _arun(self, **arguments: Any) -> str:
        return str(await self._tool.acall(arguments))


def _adapt(tool: tools.Tool) -> BaseTool:
    adapted = _SandboxTool(
        name=tool.name,
        description=tool.description,
        args_schema=arguments_class(tool),
        cache_function=_never_cache,
    )
    adapted._tool = tool
    return adapted


def sandbox_tools(sandbox: Sandbox) -> list[BaseTool]:
    return [_adapt(tool) for tool in tools.sandbox_tools(sandbox)]
