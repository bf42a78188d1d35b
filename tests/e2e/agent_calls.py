"""What the tests that call an agent over its socket share."""

import contextlib
import os

import pytest

from agent_client import Agent, Refused

KIB, MIB = 1 << 10, 1 << 20


@pytest.fixture
def new_agent():
    with contextlib.ExitStack() as agents:
        yield lambda *options, **settings: agents.enter_context(
            contextlib.closing(Agent(*options, **settings))
        )


@pytest.fixture
def agent(new_agent):
    return new_agent()


@pytest.fixture
def box(agent):
    return agent.link().bind()


@contextlib.contextmanager
def refused(code, *words):
    with pytest.raises(Refused) as caught:
        yield
    assert caught.value.code == code, caught.value
    assert all(word in caught.value.message for word in words), caught.value


def count_processes(box, name):
    return box.run("cat /proc/[0-9]*/comm").stdout.decode().split().count(name)


def descendants(pid):
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children") as children:
                found += children.read().split()
    return found + [below for child in found for below in descendants(child)]


def numbers(count):
    return "".join(f"{n}\n" for n in range(1, count + 1)).encode()


def after(flag):
    return f"until [ -e {flag} ]; do sleep 0.02; done"


def assert_hangs_up(wire):
    with pytest.raises(ConnectionError):
        while True:
            wire.receive()
