import contextlib
import functools
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("api", "scenario", "stack")

from driver import SDKS, Driver  # noqa: E402
from proxy import Proxy  # noqa: E402
from stack import Stack, running  # noqa: E402


@pytest.fixture(scope="session")
def stack():
    with running(Stack(REAPER_INTERVAL_MS=200)) as shared:
        yield shared


@pytest.fixture(scope="session")
def projects(tmp_path_factory):
    """Gives the project, outside the checkout, into which an SDK's package is installed."""

    @functools.cache
    def prepare(sdk):
        project = tmp_path_factory.mktemp(sdk)
        return project, subprocess.call([Path(__file__).parent / sdk / "prepare", project])

    def project_of(sdk):
        project, status = prepare(sdk)
        assert status == 0, f"{sdk}/prepare failed"
        return project

    return project_of


@pytest.fixture(scope="session")
def proxy(stack):
    with Proxy(stack.url) as running_proxy:
        yield running_proxy


@pytest.fixture(
    scope="session", params=[pytest.param(s, marks=pytest.mark.sdk(name=s)) for s in SDKS]
)
def sdk(request):
    return request.param


@pytest.fixture(scope="session")
def driver(sdk, projects, proxy, stack):
    with contextlib.closing(Driver(projects(sdk), proxy.url, stack.key)) as started:
        yield started


def pytest_addoption(parser):
    parser.addoption("--sdks", default="", help="the SDKs to test, with spaces between them")


def pytest_collection_modifyitems(config, items):
    def language_of(item):
        marker = item.get_closest_marker("sdk")
        return (marker.kwargs["name"] if marker else item.path.parent.name).removesuffix("-async")

    if chosen := config.getoption("sdks").split():
        items[:] = [item for item in items if language_of(item) in [*chosen, "sdks"]]
