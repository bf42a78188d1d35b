"""Ways into a sandbox, and out of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource


class Tunnels(Resource[S]):
    @call
    async def create(
        self,
        port: int | None = None,
        *,
        all_ports: bool | None = None,
        public: bool | None = None,
        expires_in: int | None = None,
    ) -> models.Tunnel:
        return await self._get(models.Tunnel, "POST /sandbox/{id}/tunnels", locals())

    @series
    def list(self) -> Items[models.Tunnel]:
        return self._list(models.Tunnel, "tunnels", "GET /sandbox/{id}/tunnels", locals())

    @call
    async def delete(self, tunnel_id: str) -> None:
        await self._send("DELETE /sandbox/{id}/tunnels/{tunnel_id}", locals())


class SandboxEgress(Resource[S]):
    @call
    async def get(self) -> models.EgressPolicy:
        return await self._get(models.EgressPolicy, "GET /sandbox/{id}/egress", locals())

    @call
    async def set(
        self,
        *,
        default: Literal["allow", "deny"] | None = None,
        allow: Sequence[str] | None = None,
        deny: Sequence[str] | None = None,
    ) -> models.EgressPolicy:
        """Replaces the whole policy."""
        return await self._get(models.EgressPolicy, "PUT /sandbox/{id}/egress", locals())


class OrganizationEgress(Resource[S]):
    @call
    async def get(self) -> models.EgressPolicy:
        return await self._get(models.EgressPolicy, "GET /organization/egress", locals())

    @call
    async def set(
        self,
        *,
        default: Literal["allow", "deny"] | None = None,
        allow: Sequence[str] | None = None,
        deny: Sequence[str] | None = None,
    ) -> models.EgressPolicy:
        """Replaces the whole policy."""
        return await self._get(models.EgressPolicy, "PUT /organization/egress", locals())

    @call
    async def delete(self) -> models.EgressPolicy:
        return await self._get(models.EgressPolicy, "DELETE /organization/egress", locals())
