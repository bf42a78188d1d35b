"""What an organization has used, and what it pays."""

from __future__ import annotations

from datetime import date
from typing import Literal

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource


class Usage(Resource[S]):
    @call
    async def current(self) -> models.CurrentUsage:
        return await self._get(models.CurrentUsage, "GET /usage/current", locals())

    @call
    async def history(
        self,
        *,
        granularity: Literal["hourly", "daily", "monthly"] | None = None,
        start_date: date | str | None = None,
        end_date: date | str | None = None,
    ) -> models.UsageHistory:
        return await self._get(models.UsageHistory, "GET /usage/history", locals())

    @call
    async def prices(self) -> models.PriceList:
        return await self._get(models.PriceList, "GET /usage/prices", locals())

    @call
    async def cost(self, sandbox_id: str) -> models.SandboxCost:
        return await self._get(models.SandboxCost, "GET /sandbox/{sandbox_id}/cost", locals())


class Billing(Resource[S]):
    @call
    async def subscription(self) -> models.BillingAccount:
        return await self._get(models.BillingAccount, "GET /billing/subscription", locals())

    @call
    async def upgrade(self, plan: str, *, success_url: str, cancel_url: str) -> str:
        """Gives the URL at which to pay."""
        return str((await self._send("POST /billing/upgrade", locals()))["url"])

    @call
    async def portal(self, return_url: str) -> str:
        """Gives the URL at which to manage the subscription."""
        return str((await self._send("POST /billing/portal", locals()))["url"])

    @series
    def invoices(self, *, page_size: int | None = None) -> Items[models.Invoice]:
        return self._list(models.Invoice, "invoices", "GET /billing/invoices", locals())
