"""The Python SDKs of this run, and ways to use the sync and the async ones alike."""

import asyncio
import inspect
import os
import threading
from pathlib import Path

import httpx
import pytest

from stack import ROOT

VERSION = os.environ["E2B_SDKS"]
IS_CURRENT = VERSION == "current"
INSTALLED = ROOT / "build/e2b" / VERSION
DOMAIN = "sandboxes.test"
FILES_ONLY = {"mode": "filesystem"} if IS_CURRENT else {"keep_memory": False}
INTERPRETER_PORT = 49999

# These are not collected for an SDK that lacks what they test.
current_only = pytest.mark.current_only


class Waiting:
    """An object of the async SDK, whose methods are awaited on a loop in another thread."""

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    WRAPPED = {"Commands", "Filesystem", "Pty", "Git"}

    def __init__(self, target):
        self.target = target

    @classmethod
    def finish(cls, function, *args, **options):
        async def result():
            value = function(*args, **options)
            return await value if inspect.isawaitable(value) else value

        return asyncio.run_coroutine_threadsafe(result(), cls.loop).result()

    @classmethod
    def wrap(cls, value):
        if isinstance(value, list):
            return [cls.wrap(each) for each in value]
        name = type(value).__name__
        return cls(value) if name.startswith("Async") or name in cls.WRAPPED else value

    def __getattr__(self, name):
        member = getattr(self.target, name)
        if callable(member):
            return lambda *args, **options: self.wrap(self.finish(member, *args, **options))
        return self.wrap(member)

    def __iter__(self):
        pieces = aiter(self.target)
        while (piece := self.finish(anext, pieces, None)) is not None:
            yield piece


def is_async(sdk_object):
    return isinstance(sdk_object, Waiting)


def resolve(sandbox, port):
    """Makes the host name of a sandbox's port lead to loopback, and gives its URL."""
    host = sandbox.get_host(port)
    with Path(os.environ["HOSTS_FILE"]).open("a") as hosts:
        print("127.0.0.1", host.split(":")[0], file=hosts)
    return f"{httpx.URL(os.environ['E2B_API_URL']).scheme}://{host}"


def all_of(paginator):
    items = []
    while paginator.has_next:
        items += paginator.next_items()
    return items


def unsupported(what):
    return pytest.raises(Exception, match=f"Emberpod does not support .*{what}")


def e2b_key(client):
    """An organization's key, in the form that every SDK takes."""
    return "e2b_" + client.key.encode().hex()
