import asyncio
import inspect
import sys

import pytest

from accounts import organization
from stack import ROOT

sys.path.insert(0, str(ROOT / "sdk/python/src"))

import emberpod  # noqa: E402


@pytest.fixture
def key(stack):
    with organization(stack) as admin:
        yield admin.key


@pytest.fixture
def client(stack, key):
    with emberpod.Client(stack.url, key) as opened:
        yield opened


@pytest.fixture
def sb(client):
    with client.sandboxes.create() as sandbox:
        yield sandbox


@pytest.fixture
def done():
    """Gives the result of a call of either client."""
    with asyncio.Runner() as runner:
        yield lambda returned: runner.run(returned) if inspect.iscoroutine(returned) else returned


@pytest.fixture(params=[emberpod.Client, emberpod.AsyncClient], ids=["blocking", "async"])
def either(request, stack, key, done):
    """A sandbox of each client in turn."""
    client = request.param(stack.url, key)
    sandbox = done(client.sandboxes.create())
    yield sandbox
    done(sandbox.stop())
    done(client.close())
