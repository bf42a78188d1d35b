"""Tools and a code executor for AutoGen."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock, CodeExecutor, CodeResult
from autogen_core.tools import BaseTool
from pydantic import BaseModel

from .._sandbox import BaseSandbox
from . import tools
from ._actions import Excerpt
from ._bridge import AnySandbox, awaiting
from ._pydantic import arguments_class

__all__ = ["SandboxCodeExecutor", "sandbox_tools"]

T = TypeVar("T")

_INTERPRETERS = dict.fromkeys(["python", "python3", "py"], "python3") | dict.fromkeys(
    ["bash", "sh", "shell"], "bash"
)
# A file, since an argument has a limit of size and the block itself may read stdin.
_RUN_STDIN = (
    'file=$(mktemp) && cat >"$file" && PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" "$0" "$file"'
)


async def _cancellable(steps: Coroutine[Any, Any, T], token: CancellationToken) -> T:
    task = asyncio.ensure_future(steps)
    token.link_future(task)
    return await task


class _SandboxTool(BaseTool[BaseModel, Any]):
    def __init__(self, tool: tools.Tool) -> None:
        super().__init__(arguments_class(tool), str, tool.name, tool.description)
        self._tool = tool

    async def run(self, args: BaseModel, cancellation_token: CancellationToken) -> str:
        return str(await _cancellable(self._tool.acall(args.model_dump()), cancellation_token))


def sandbox_tools(sandbox: AnySandbox) -> list[BaseTool[BaseModel, Any]]:
    return [_SandboxTool(tool) for tool in tools.sandbox_tools(sandbox)]


class SandboxCodeExecutor(CodeExecutor):
    """Runs blocks of Python and shell, each in a new process, until one fails.

    The sandbox is the caller's to stop. `timeout` is in seconds, for each block.
    """

    def __init__(self, sandbox: AnySandbox, *, timeout: float = 120) -> None:
        self._sandbox = sandbox
        self._timeout = timeout

    async def execute_code_blocks(
        self, code_blocks: list[CodeBlock], cancellation_token: CancellationToken
    ) -> CodeResult:
        output = Excerpt()
        for block in code_blocks:
            interpreter = _INTERPRETERS.get(block.language.strip().lower())
            if not interpreter:
                return CodeResult(1, f"{output}cannot run {block.language!r}: use python or bash")
            command = ["sh", "-c", _RUN_STDIN, interpreter]
            steps = BaseSandbox.run(self._sandbox, command, stdin=block.code, timeout=self._timeout)
            result = await _cancellable(awaiting(self._sandbox, steps), cancellation_token)
            output.add(result.stdout + result.stderr)
            if result.outcome != "exited":
                output.add(f"[{result.outcome}]")
            if result.exit_code:
                return CodeResult(result.exit_code, str(output))
        return CodeResult(0, str(output))

    async def start(self) -> None:
        """The sandbox runs already."""

    async def stop(self) -> None:
        """The executor holds nothing."""

    async def restart(self) -> None:
        """Blocks share no state but files."""
