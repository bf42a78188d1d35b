"""Frameworks call in both ways, whichever kind of sandbox they were given."""

from __future__ import annotations

from collections.abc import Coroutine
from typing import Any, TypeVar

import anyio.to_thread

from .._faces import finish
from .._sandbox import AsyncSandbox, Sandbox

T = TypeVar("T")
AnySandbox = Sandbox | AsyncSandbox


def blocking(sandbox: AnySandbox, steps: Coroutine[Any, Any, T]) -> T:
    if isinstance(sandbox, AsyncSandbox):
        steps.close()
        raise TypeError("this call blocks, so it needs a Sandbox and not an AsyncSandbox")
    return finish(steps)


async def awaiting(sandbox: AnySandbox, steps: Coroutine[Any, Any, T]) -> T:
    if isinstance(sandbox, AsyncSandbox):
        return await steps
    return await anyio.to_thread.run_sync(finish, steps, abandon_on_cancel=True)
