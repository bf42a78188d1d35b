"""Function calling with the `openai` package: Chat Completions and Responses."""

from openai.types.chat import ChatCompletionFunctionToolParam
from openai.types.responses import FunctionToolParam

from . import tools
from ._bridge import AnySandbox

__all__ = ["SandboxToolkit"]


class SandboxToolkit:
    def __init__(self, sandbox: AnySandbox) -> None:
        self._tools = {tool.name: tool for tool in tools.sandbox_tools(sandbox)}

    def chat_tools(self) -> list[ChatCompletionFunctionToolParam]:
        return [
            {
                "type": "function",
                "function": {
                    "name": name,
                    "description": tool.description,
                    "parameters": tool.schema,
                },
            }
            for name, tool in self._tools.items()
        ]

    def response_tools(self) -> list[FunctionToolParam]:
        return [
            {
                "type": "function",
                "name": name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": False,
            }
            for name, tool in self._tools.items()
        ]

    def call(self, name: str, arguments: str) -> str:
        """Carries out a model's call, and gives the text to answer it with."""
        tool = self._tools.get(name)
        return str(tool.call(arguments)) if tool else self._unknown(name)

    async def acall(self, name: str, arguments: str) -> str:
        tool = self._tools.get(name)
        return str(await tool.acall(arguments)) if tool else self._unknown(name)

    def _unknown(self, name: str) -> str:
        return f"Error: there is no tool {name}, only {', '.join(self._tools)}"
