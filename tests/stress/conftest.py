import collections
import json
import shutil
import subprocess

import pytest

pytest.register_assert_rewrite("api", "mixed_load", "neighbours", "openapi", "stack")

from stack import Stack, running  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--examples", type=int, default=1, help="for each route, good and bad")
    parser.addoption("--seed", type=int, default=1, help="of those examples")
    parser.addoption("--minutes", type=float, default=0, help="of the soak; 0 is a few rounds")


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    """Generated requests name any host, so there must be no way to one."""
    ip = shutil.which("ip", path="/usr/sbin:/usr/bin")
    links = json.loads(subprocess.check_output([ip, "-json", "link", "show", "up"]))
    names = [link["ifname"] for link in links if link]
    assert names == ["lo"], "run these tests through tests/stress/isolated"


@pytest.fixture(scope="session")
def stack(only_loopback):
    with running(Stack(WARM_POOL_PROFILES='[{"size": 2}]')) as shared:
        yield shared


def pytest_terminal_summary(terminalreporter):
    """Shows how many generated requests got past validation."""
    statuses = collections.Counter()
    for report in terminalreporter.getreports("passed"):
        statuses.update(dict(report.user_properties).get("statuses", {}))
    if statuses:
        terminalreporter.line(f"{statuses.total()} generated requests: {sorted(statuses.items())}")
