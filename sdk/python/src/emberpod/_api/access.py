"""Roles on a sandbox, the audit log, and security rules."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource
from ..options import (
    Command,
)

Target = Literal["command", "file"]
Action = Literal["block", "record", "off"]


class Roles(Resource[S]):
    @series
    def list(self) -> Items[models.Role]:
        return self._list(models.Role, "roles", "GET /sandbox/{id}/roles", locals())

    @call
    async def grant(self, user_id: str, role: Literal["viewer", "operator", "owner"]) -> None:
        await self._send("PUT /sandbox/{id}/roles/{user_id}", locals())

    @call
    async def revoke(self, user_id: str) -> None:
        await self._send("DELETE /sandbox/{id}/roles/{user_id}", locals())

    @call
    async def set_private(self, private: bool) -> None:
        await self._send("PUT /sandbox/{id}/private", locals())


class Audit(Resource[S]):
    @series
    def list(
        self,
        *,
        sandbox_id: str | None = None,
        user_id: str | None = None,
        action: str | None = None,
        outcome: Literal["success", "failure"] | None = None,
        start_time: datetime | str | None = None,
        end_time: datetime | str | None = None,
        page_size: int | None = None,
    ) -> Items[models.AuditEvent]:
        return self._list(models.AuditEvent, "events", "GET /audit", locals())

    @call
    async def summary(self, sandbox_id: str) -> models.AuditSummary:
        return await self._get(
            models.AuditSummary, "GET /sandbox/{sandbox_id}/audit/summary", locals()
        )


class Rules(Resource[S]):
    @call
    async def create(
        self, name: str, *, target: Target, pattern: str, action: Action
    ) -> models.Rule:
        return await self._get(models.Rule, "POST /security/rules", locals(), keyed=True)

    @call
    async def get(self, rule_id: str) -> models.Rule:
        return await self._get(models.Rule, "GET /security/rules/{rule_id}", locals())

    @series
    def list(self, *, page_size: int | None = None) -> Items[models.Rule]:
        return self._list(models.Rule, "rules", "GET /security/rules", locals())

    @call
    async def update(
        self,
        rule_id: str,
        *,
        name: str | None = None,
        target: Target | None = None,
        pattern: str | None = None,
        action: Action | None = None,
    ) -> models.Rule:
        return await self._get(models.Rule, "PATCH /security/rules/{rule_id}", locals())

    @call
    async def test(
        self, text: Command, *, target: Target | None = None, pattern: str | None = None
    ) -> models.RuleTrial:
        """Tries the organization's rules, or `pattern` alone, and runs nothing."""
        return await self._get(models.RuleTrial, "POST /security/rules/test", locals())

    @call
    async def delete(self, rule_id: str) -> None:
        await self._send("DELETE /security/rules/{rule_id}", locals())
