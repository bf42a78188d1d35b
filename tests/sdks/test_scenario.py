"""One scenario for every SDK."""

import random
import socket

import pytest

from accounts import organization
from scenario import CASES, matches, play


@pytest.fixture(scope="session")
def shared(stack):
    """Kernels and desktops are slow to start, so one sandbox serves every SDK."""
    sandbox = stack.api.create(timeout_seconds=3600)
    yield sandbox
    sandbox.stop()


@pytest.fixture(scope="session")
def closed_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.mark.parametrize("case", CASES)
def test_case(driver, case, proxy, stack, shared, closed_url, tmp_path):
    (tmp_path / "big").write_bytes(random.Random(1).randbytes(3_000_000))
    with organization(stack, **CASES[case].get("plan", {})) as admin:
        names = {
            "url": proxy.url,
            "closed_url": closed_url,
            "key": admin.key,
            "shared_key": stack.key,
            "shared": shared.id,
            "dir": str(tmp_path),
        }
        opening = [
            {"call": "connect", "args": {"api_key": "<key>"}},
            {"call": "create", "save": {"box": "sandbox_id"}},
        ]
        play(opening + CASES[case]["steps"], driver, proxy, names)


@pytest.mark.parametrize(
    "actual, expected",
    [
        ({"a": 1}, {"a": 2}),
        ({}, {"a": 0}),
        (None, {"a": None}),
        ([1, 2], [1]),
        ([1, 1], {"$any_order": [1]}),
        ("é1\né1\né2\n", {"$counts_to": 2}),
        (None, {"$contains": ""}),
    ],
)
def test_a_wrong_value_does_not_match(actual, expected):
    assert not matches(actual, expected)
