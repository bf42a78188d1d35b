"""Frameworks call in both ways, whichever kind of sandbox they were given."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import anyio
import anyio.to_thread

from .._faces import finish
from .._sandbox import AsyncSandbox, Sandbox

T = TypeVar("T")
AnySandbox = Sandbox | AsyncSandbox

_thread_locks: WeakKeyDictionary[Sandbox, threading.Lock] = WeakKeyDictionary()
_task_locks: WeakKeyDictionary[AsyncSandbox, anyio.Lock] = WeakKeyDictionary()


@asynccontextmanager
async def in_turn(sandbox: AnySandbox) -> AsyncIterator[None]:
    """Frameworks run the calls of one reply at once, and two edits of a file would lose one."""
    if isinstance(sandbox, AsyncSandbox):
        async with _task_locks.setdefault(sandbox, anyio.Lock()):
            yield
    else:
        with _thread_locks.setdefault(sandbox, threading.Lock()):
            yield


def blocking(sandbox: AnySandbox, steps: Coroutine[Any, Any, T]) -> T:
    if isinstance(sandbox, AsyncSandbox):
        steps.close()
        raise TypeError("this call blocks, so it needs a Sandbox and not an AsyncSandbox")
    return finish(steps)


async def awaiting(sandbox: AnySandbox, steps: Coroutine[Any, Any, T]) -> T:
    if isinstance(sandbox, AsyncSandbox):
        return await steps
    return await anyio.to_thread.run_sync(finish, steps, abandon_on_cancel=True)
