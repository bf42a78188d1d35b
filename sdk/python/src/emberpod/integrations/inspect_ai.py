"""The sandbox provider `emberpod` for Inspect AI, which finds it by its entry point."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any, Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel, ConfigDict

from .._client import AsyncClient
from .._sandbox import AsyncSandbox
from ..errors import EmberpodError

__all__ = ["EmberpodConfig", "EmberpodSandboxEnvironment"]

_MARK = {"started_by": "inspect"}
_LONGEST_TIMEOUT = 86_400
_ERRNOS = {
    "FILE_NOT_FOUND": errno.ENOENT,
    "PERMISSION_DENIED": errno.EACCES,
    "BLOCKED_BY_RULE": errno.EACCES,
    "IS_A_DIRECTORY": errno.EISDIR,
    "NOT_A_DIRECTORY": errno.ENOTDIR,
}


class EmberpodConfig(BaseModel):
    """Takes the options of `Sandbox.create`."""

    model_config = ConfigDict(extra="allow", frozen=True)

    timeout_seconds: int = 3600
    # Samples beyond the plan's limit wait their turn.
    queue: bool = True

    def __hash__(self) -> int:
        return hash(frozenset(self.model_dump()))


@contextmanager
def _as_inspect_expects(name: str) -> Iterator[None]:
    try:
        yield
    except EmberpodError as error:
        if number := _ERRNOS.get(error.code or ""):
            raise OSError(number, os.strerror(number), name) from error
        if error.code in ("SANDBOX_NOT_FOUND", "SANDBOX_NOT_RUNNING"):
            raise SandboxUnavailableError(error.message) from error
        raise


@sandboxenv(name="emberpod")
class EmberpodSandboxEnvironment(SandboxEnvironment):
    def __init__(self, sandbox: AsyncSandbox) -> None:
        super().__init__()
        self.sandbox = sandbox

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return EmberpodConfig(**config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if isinstance(config, str):
            config = EmberpodConfig.model_validate_json(Path(config).read_bytes())
        options = (config or EmberpodConfig()).model_dump()
        options["metadata"] = {"task": task_name, **options.get("metadata", {}), **_MARK}
        return {"default": cls(await AsyncSandbox.create(**options))}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls).sandbox._leave()

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        async with AsyncClient() as client:
            if id:
                await (await client.sandboxes.get(id)).stop()
            else:
                await client.sandboxes.stop_all(metadata=_MARK)

    async def _require(self, user: str | None) -> None:
        if user is None:
            return
        own = (await self.sandbox.run("id -u; id -un")).stdout.split()
        if user not in own:
            raise SandboxUserUnsupportedError(f"cannot act as {user}: a sandbox has one user")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        with _as_inspect_expects(cmd[0]):
            await self._require(user)
            result = await self.sandbox.run(
                cmd, stdin=input, working_dir=cwd, env=env, timeout=timeout or _LONGEST_TIMEOUT
            )
        output = result.stdout + result.stderr
        if result.outcome == "timed_out":
            raise SandboxTimeoutError(f"timed out after {timeout} s", output, reason="command")
        longest = max(len(result.stdout_bytes), len(result.stderr_bytes))
        if result.truncated or longest > SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE:
            raise OutputLimitExceededError(
                SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, output
            )
        # A shell exits with 126 too, but then it has had a process.
        if (
            result.exit_code == 126
            and not (await self.sandbox.processes.get(result.execution_id)).pid
        ):
            raise PermissionError(result.stderr.strip())
        return ExecResult(result.exit_code == 0, result.exit_code, result.stdout, result.stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with _as_inspect_expects(file):
            await self._require(user)
            await self.sandbox.files.write(file, contents)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...
    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...
    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        content = bytearray()
        with _as_inspect_expects(file):
            await self._require(user)
            async with aclosing(self.sandbox.files.stream(file)) as chunks:
                async for chunk in chunks:
                    content += chunk
                    if len(content) > SandboxEnvironmentLimits.MAX_READ_FILE_SIZE:
                        raise OutputLimitExceededError(
                            SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None
                        )
        return content.decode() if text else bytes(content)
