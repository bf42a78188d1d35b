"""A node that runs commands, and a checkpointer that saves files beside a graph's state."""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.memory import InMemorySaver
from typing_extensions import Unpack

from .._api.checkpoints import Checkpoints
from .._sandbox import BaseSandbox
from ..errors import NotFoundError
from ..options import CommandOptions
from ._bridge import AnySandbox, awaiting, blocking

__all__ = ["SandboxCheckpointer", "SandboxNode"]

_KEY = "emberpod_checkpoint_id"


class SandboxNode(Runnable[Any, dict[str, Any]]):
    """Runs the command in the state's `input_key`, and puts its result, a dict, in `output_key`."""

    def __init__(
        self,
        sandbox: AnySandbox,
        *,
        input_key: str = "command",
        output_key: str = "result",
        **options: Unpack[CommandOptions],
    ) -> None:
        self.name = "sandbox"
        self._sandbox = sandbox
        self._input_key = input_key
        self._output_key = output_key
        self._options = options

    async def _run(self, state: Any) -> dict[str, Any]:
        key = self._input_key
        command = state[key] if isinstance(state, Mapping) else getattr(state, key)
        result = await BaseSandbox.run(self._sandbox, command, **self._options)
        return {self._output_key: result.raw}

    def invoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        return blocking(self._sandbox, self._run(input))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        return await awaiting(self._sandbox, self._run(input))


class SandboxCheckpointer(BaseCheckpointSaver[Any]):
    """Checkpoints the sandbox's files with each step of a graph.

    The graph's state goes to `saver`, by default in memory, and never into the sandbox, whose code
    could change it. Run the graph with `durability="sync"`.
    """

    def __init__(self, sandbox: AnySandbox, saver: BaseCheckpointSaver[Any] | None = None) -> None:
        self._sandbox = sandbox
        self._saver = InMemorySaver() if saver is None else saver
        super().__init__(serde=self._saver.serde)

    def restore(self, config: RunnableConfig) -> None:
        """Makes the files what they were at that step, or at the thread's last."""
        blocking(self._sandbox, self._restore(self.get_tuple(config)))

    async def arestore(self, config: RunnableConfig) -> None:
        await awaiting(self._sandbox, self._restore(await self.aget_tuple(config)))

    async def _restore(self, saved: CheckpointTuple | None) -> None:
        if not saved or _KEY not in saved.metadata:
            raise LookupError("no files were saved for this thread and step")
        await BaseSandbox.restore(self._sandbox, str(saved.metadata.get(_KEY)), exact=True)

    async def _save(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata
    ) -> CheckpointMetadata:
        # Without a runtime, the caller is no running graph.
        settings = config["configurable"]
        is_late = settings.get("__pregel_durability", "async") == "async"
        if is_late and "__pregel_runtime" in settings:
            raise ValueError('pass durability="sync", or a step changes files while they are saved')
        saved = await BaseSandbox.checkpoint(self._sandbox, f"langgraph-{checkpoint['id']}")
        return cast(CheckpointMetadata, {**metadata, _KEY: saved.id})

    async def _delete(self, steps: Iterable[CheckpointTuple]) -> None:
        checkpoints = Checkpoints(self._sandbox._transport, type(self._sandbox))
        for checkpoint_id in filter(None, (step.metadata.get(_KEY) for step in steps)):
            with suppress(NotFoundError):
                await Checkpoints.delete(checkpoints, str(checkpoint_id))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        metadata = blocking(self._sandbox, self._save(config, checkpoint, metadata))
        return self._saver.put(config, checkpoint, metadata, new_versions)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        metadata = await awaiting(self._sandbox, self._save(config, checkpoint, metadata))
        return await self._saver.aput(config, checkpoint, metadata, new_versions)

    def delete_thread(self, thread_id: str) -> None:
        steps = self.list({"configurable": {"thread_id": thread_id}})
        blocking(self._sandbox, self._delete(steps))
        self._saver.delete_thread(thread_id)

    async def adelete_thread(self, thread_id: str) -> None:
        steps = [step async for step in self.alist({"configurable": {"thread_id": thread_id}})]
        await awaiting(self._sandbox, self._delete(steps))
        await self._saver.adelete_thread(thread_id)

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> SandboxCheckpointer:
        twin = copy.copy(self)
        twin._saver = self._saver.with_allowlist(extra_allowlist)
        twin.serde = twin._saver.serde
        return twin

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._saver.get_next_version(current, channel)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._saver.get_tuple(config)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._saver.aget_tuple(config)

    def list(self, config: RunnableConfig | None, **filters: Any) -> Iterator[CheckpointTuple]:
        return self._saver.list(config, **filters)

    async def alist(
        self, config: RunnableConfig | None, **filters: Any
    ) -> AsyncIterator[CheckpointTuple]:
        async for step in self._saver.alist(config, **filters):
            yield step

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        self._saver.put_writes(config, writes, task_id, task_path)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await self._saver.aput_writes(config, writes, task_id, task_path)
