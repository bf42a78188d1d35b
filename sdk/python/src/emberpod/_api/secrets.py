"""An organization's secrets. No call gives a value back."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource

Scope = Literal["sandbox", "manual"]


class Secrets(Resource[S]):
    @call
    async def create(
        self,
        name: str,
        value: str,
        *,
        scope: Scope | None = None,
        hosts: Sequence[str] | None = None,
        allowed_sandbox_patterns: Sequence[str] | None = None,
        expires_at: datetime | str | None = None,
    ) -> models.Secret:
        return await self._get(models.Secret, "POST /secrets", locals())

    @call
    async def update(
        self,
        name: str,
        value: str,
        *,
        scope: Scope | None = None,
        hosts: Sequence[str] | None = None,
        allowed_sandbox_patterns: Sequence[str] | None = None,
        expires_at: datetime | str | None = None,
    ) -> models.Secret:
        return await self._get(models.Secret, "PUT /secrets/{name}", locals())

    @series
    def list(self, *, page_size: int | None = None) -> Items[models.Secret]:
        return self._list(models.Secret, "secrets", "GET /secrets", locals())

    @series
    def accesses(
        self,
        *,
        name: str | None = None,
        sandbox_id: str | None = None,
        reason: str | None = None,
        page_size: int | None = None,
    ) -> Items[models.SecretAccess]:
        return self._list(models.SecretAccess, "accesses", "GET /secret-access-log", locals())

    @call
    async def delete(self, name: str) -> None:
        await self._send("DELETE /secrets/{name}", locals())
