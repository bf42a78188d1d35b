"""An organization's webhooks."""

from __future__ import annotations

from typing import Literal

from typing_extensions import Unpack

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource, known
from ..options import (
    WebhookOptions,
)


class Webhooks(Resource[S]):
    @call
    async def create(self, url: str, **options: Unpack[WebhookOptions]) -> models.Webhook:
        """Only this reply has `signing_secret`."""
        fields = {"url": url, **known(options, WebhookOptions)}
        return await self._get(models.Webhook, "POST /webhooks", fields)

    @call
    async def get(self, webhook_id: str) -> models.Webhook:
        return await self._get(models.Webhook, "GET /webhooks/{webhook_id}", locals())

    @series
    def list(self, *, page_size: int | None = None) -> Items[models.Webhook]:
        return self._list(models.Webhook, "webhooks", "GET /webhooks", locals())

    @call
    async def update(
        self, webhook_id: str, *, url: str | None = None, **options: Unpack[WebhookOptions]
    ) -> models.Webhook:
        fields = {"webhook_id": webhook_id, "url": url, **known(options, WebhookOptions)}
        return await self._get(models.Webhook, "PATCH /webhooks/{webhook_id}", fields)

    @call
    async def test(self, webhook_id: str) -> models.WebhookDelivery:
        reply = await self._send("POST /webhooks/{webhook_id}/test", locals())
        return models.WebhookDelivery(reply["delivery"])

    @call
    async def delete(self, webhook_id: str) -> None:
        await self._send("DELETE /webhooks/{webhook_id}", locals(), keyed=True)

    @series
    def deliveries(
        self,
        webhook_id: str,
        *,
        status: Literal["pending", "success", "failed"] | None = None,
        page_size: int | None = None,
    ) -> Items[models.WebhookDelivery]:
        return self._list(
            models.WebhookDelivery, "deliveries", "GET /webhooks/{webhook_id}/deliveries", locals()
        )

    @call
    async def get_delivery(self, webhook_id: str, delivery_id: str) -> models.WebhookDelivery:
        return await self._get(
            models.WebhookDelivery, "GET /webhooks/{webhook_id}/deliveries/{delivery_id}", locals()
        )

    @call
    async def retry_delivery(self, webhook_id: str, delivery_id: str) -> models.WebhookDelivery:
        return await self._get(
            models.WebhookDelivery,
            "POST /webhooks/{webhook_id}/deliveries/{delivery_id}/retry",
            locals(),
        )
