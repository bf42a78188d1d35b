"""The clients, which hold a server, a key and a pool of connections."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import Any

import httpx
from typing_extensions import Self

from . import _streams, models
from ._api.access import Audit, Rules
from ._api.agent_sessions import AgentSessions
from ._api.artifacts import Artifacts
from ._api.billing import Billing, Usage
from ._api.checkpoints import Checkpoints
from ._api.identity import ApiKeys, Auth, Invitations, Users
from ._api.network import OrganizationEgress
from ._api.sandboxes import Queue, Sandboxes
from ._api.secrets import Secrets
from ._api.templates import Templates
from ._api.webhooks import Webhooks
from ._faces import S, call, series
from ._io import AsyncIO, BlockingIO
from ._resource import API, Items, Resource
from ._sandbox import AsyncSandbox, Sandbox
from ._settings import find_server
from ._transport import DEFAULT_RETRIES, Request, Transport


class BaseClient(Resource[S]):
    def __init__(self, transport: Transport, sandbox_type: type[S]) -> None:
        super().__init__(transport, sandbox_type)
        self.url = transport.url

        self.sandboxes: Sandboxes[S] = self._part(Sandboxes)
        self.queue: Queue[S] = self._part(Queue)
        self.checkpoints: Checkpoints[S] = self._part(Checkpoints)
        self.templates: Templates[S] = self._part(Templates)
        self.artifacts: Artifacts[S] = self._part(Artifacts)
        self.secrets: Secrets[S] = self._part(Secrets)
        self.egress: OrganizationEgress[S] = self._part(OrganizationEgress)
        self.agent_sessions: AgentSessions[S] = self._part(AgentSessions)
        self.webhooks: Webhooks[S] = self._part(Webhooks)
        self.usage: Usage[S] = self._part(Usage)
        self.billing: Billing[S] = self._part(Billing)
        self.auth: Auth[S] = self._part(Auth)
        self.users: Users[S] = self._part(Users)
        self.invitations: Invitations[S] = self._part(Invitations)
        self.api_keys: ApiKeys[S] = self._part(ApiKeys)
        self.audit: Audit[S] = self._part(Audit)
        self.rules: Rules[S] = self._part(Rules)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"

    @series
    async def events(
        self,
        *,
        types: str | Sequence[str] | None = None,
        sandbox_id: str | None = None,
        last_event_id: str | None = None,
    ) -> Items[models.Event]:
        """The organization's events, without end: after `last_event_id`, or from now on."""
        request = self._request("GET /events", locals())
        async with aclosing(_streams.events(self._transport, request, endless=True)) as events:
            async for event in events:
                if event["type"] != "position":
                    yield models.Event(event)

    @call
    async def health(self) -> models.Health:
        return models.Health(await self._transport.json(Request("GET", "/health")))

    @call
    async def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        params: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        """Calls any route under /api/v1, and gives its JSON. A key lets a failure be retried."""
        request = Request(
            method.strip().upper(), re.sub(r"^/*(api/v1/)?", f"{API}/", path, count=1), json=json
        )
        request.query = {name: value for name, value in (params or {}).items() if value is not None}
        if idempotency_key:
            request.headers["Idempotency-Key"] = idempotency_key
        return await self._transport.json(request)

    @call
    async def close(self) -> None:
        """Closes its connections, unless they are an `http_client`'s. Sandboxes run on."""
        with self._transport.io.shield():
            await self._transport.io.close()


class Client(BaseClient[Sandbox]):
    """A blocking client, which threads may share.

    `url` and `api_key` default to EMBERPOD_URL and EMBERPOD_API_KEY, or else to the local stack's.
    An `anonymous` client sends no key, to register or to log in. An `http_client` brings its own
    certificates, proxy and timeouts.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        max_retries: int = DEFAULT_RETRIES,
        anonymous: bool = False,
        http_client: httpx.Client | None = None,
    ) -> None:
        url, key = find_server(url, api_key, anonymous)
        super().__init__(Transport(url, key, max_retries, BlockingIO(url, http_client)), Sandbox)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(BaseClient[AsyncSandbox]):
    """As `Client`, for one event loop."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        max_retries: int = DEFAULT_RETRIES,
        anonymous: bool = False,
        http_client: httpx.AsyncClient | None = None,
    ) -> None:
        url, key = find_server(url, api_key, anonymous)
        super().__init__(Transport(url, key, max_retries, AsyncIO(url, http_client)), AsyncSandbox)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
