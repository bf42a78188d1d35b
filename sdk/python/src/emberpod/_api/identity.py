"""Logins, users, invitations and keys. A login's token serves as a `Client`'s key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .. import models
from .._faces import S, call, series
from .._resource import Items, Resource

UserRole = Literal["admin", "member"]


class Auth(Resource[S]):
    @call
    async def me(self) -> models.Caller:
        return await self._get(models.Caller, "GET /auth/me", locals())

    @call
    async def register(
        self,
        email: str,
        organization_name: str,
        *,
        first_name: str | None = None,
        last_name: str | None = None,
    ) -> models.Account:
        """Makes an organization, and gives its admin's API key."""
        return await self._get(models.Account, "POST /register", locals())

    @call
    async def sign_up(
        self,
        email: str,
        organization_name: str,
        *,
        password: str | None = None,
        identity_proof: str | None = None,
        first_name: str | None = None,
        last_name: str | None = None,
    ) -> models.Login:
        """Makes an organization, and logs its admin in."""
        return await self._get(models.Login, "POST /auth/register", locals())

    @call
    async def login(
        self, email: str, password: str, *, identity_proof: str | None = None
    ) -> models.Login:
        return await self._get(models.Login, "POST /auth/login", locals())

    @call
    async def set_password(
        self, password: str, *, current_password: str | None = None
    ) -> models.Login:
        return await self._get(models.Login, "POST /auth/password", locals())

    @call
    async def logout(self) -> None:
        await self._send("POST /auth/logout", locals())

    @call
    async def ticket(
        self,
        *,
        sandbox_id: str | None = None,
        origin: str | None = None,
        expires_in: int | None = None,
    ) -> models.Ticket:
        """Lets a browser open the WebSocket without a key."""
        return await self._get(models.Ticket, "POST /ws/tickets", locals())


class Users(Resource[S]):
    @series
    def list(self, *, page_size: int | None = None) -> Items[models.User]:
        return self._list(models.User, "users", "GET /users", locals())

    @call
    async def update(self, user_id: str, *, role: UserRole) -> models.User:
        return await self._get(models.User, "PUT /users/{user_id}", locals())

    @call
    async def delete(self, user_id: str) -> None:
        await self._send("DELETE /users/{user_id}", locals())


class Invitations(Resource[S]):
    @call
    async def create(
        self, email: str, *, role: UserRole | None = None, expires_in_days: int | None = None
    ) -> models.NewInvitation:
        return await self._get(models.NewInvitation, "POST /invitations", locals())

    @series
    def list(self, *, page_size: int | None = None) -> Items[models.Invitation]:
        return self._list(models.Invitation, "invitations", "GET /invitations", locals())

    @call
    async def accept(
        self,
        token: str,
        *,
        password: str | None = None,
        identity_proof: str | None = None,
        first_name: str | None = None,
        last_name: str | None = None,
    ) -> models.Login:
        return await self._get(models.Login, "POST /invitations/accept", locals())

    @call
    async def revoke(self, invitation_id: str) -> None:
        await self._send("DELETE /invitations/{invitation_id}", locals())


class ApiKeys(Resource[S]):
    @call
    async def create(
        self, name: str, *, scopes: Sequence[str] | None = None, expires_in: int | None = None
    ) -> models.NewApiKey:
        return await self._get(models.NewApiKey, "POST /api-keys", locals())

    @series
    def list(self, *, page_size: int | None = None) -> Items[models.ApiKey]:
        return self._list(models.ApiKey, "api_keys", "GET /api-keys", locals())

    @call
    async def revoke(self, key_id: str) -> None:
        await self._send("DELETE /api-keys/{key_id}", locals())
