"""Saved files of sandboxes. `Sandbox.checkpoint` makes one."""

from __future__ import annotations

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource


class Checkpoints(Resource[S]):
    @call
    async def get(self, checkpoint_id: str) -> models.Checkpoint:
        return await self._get(models.Checkpoint, "GET /checkpoints/{checkpoint_id}", locals())

    @series
    def list(
        self,
        *,
        sandbox_id: str | None = None,
        name: str | None = None,
        page_size: int | None = None,
    ) -> Items[models.Checkpoint]:
        return self._list(models.Checkpoint, "checkpoints", "GET /checkpoints", locals())

    @call
    async def clone(
        self, checkpoint_id: str, name: str, *, description: str | None = None
    ) -> models.Checkpoint:
        return await self._get(
            models.Checkpoint, "POST /checkpoints/{checkpoint_id}/clone", locals(), keyed=True
        )

    @series
    def diff(
        self, checkpoint_id: str, other_checkpoint_id: str, *, page_size: int | None = None
    ) -> Items[models.Change]:
        return self._list(
            models.Change,
            "changes",
            "GET /checkpoints/{checkpoint_id}/diff/{other_checkpoint_id}",
            locals(),
        )

    @call
    async def delete(self, checkpoint_id: str) -> None:
        await self._send("DELETE /checkpoints/{checkpoint_id}", locals())
