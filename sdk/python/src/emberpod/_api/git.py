"""Git in a sandbox. `secret` names a stored secret that holds a token."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .. import models
from .._faces import S, call
from .._resource import Resource


class Git(Resource[S]):
    @call
    async def clone(
        self,
        url: str,
        path: str | None = None,
        *,
        branch: str | None = None,
        depth: int | None = None,
        submodules: bool | None = None,
        secret: str | None = None,
        username: str | None = None,
        timeout: float | None = None,
    ) -> models.GitCloned:
        return await self._get(models.GitCloned, "POST /sandbox/{id}/git/clone", locals())

    @call
    async def commit(
        self,
        message: str,
        *,
        path: str | None = None,
        files: Sequence[str] | None = None,
        branch: str | None = None,
        author_name: str | None = None,
        author_email: str | None = None,
        hooks: bool | None = None,
        timeout: float | None = None,
    ) -> models.GitCommitted:
        return await self._get(models.GitCommitted, "POST /sandbox/{id}/git/commit", locals())

    @call
    async def push(
        self,
        *,
        path: str | None = None,
        remote: str | None = None,
        url: str | None = None,
        branch: str | None = None,
        force: bool | None = None,
        hooks: bool | None = None,
        secret: str | None = None,
        username: str | None = None,
        timeout: float | None = None,
    ) -> models.GitPushed:
        return await self._get(models.GitPushed, "POST /sandbox/{id}/git/push", locals())

    @call
    async def pull_request(
        self,
        title: str,
        *,
        path: str | None = None,
        body: str | None = None,
        head: str | None = None,
        head_owner: str | None = None,
        base: str | None = None,
        draft: bool | None = None,
        remote: str | None = None,
        url: str | None = None,
        provider: Literal["github", "gitlab"] | None = None,
        api_url: str | None = None,
        secret: str | None = None,
        timeout: float | None = None,
    ) -> models.PullRequest:
        return await self._get(models.PullRequest, "POST /sandbox/{id}/git/pull-request", locals())
