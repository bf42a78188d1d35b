import os
import socket
import tempfile
import uuid
from pathlib import Path

import pytest

# Before an SDK is even imported.
if "HOSTS_FILE" not in os.environ or len(Path("/proc/net/route").read_text().splitlines()) > 1:
    pytest.exit("run these through `make test-e2b`, which leaves them only loopback")
for variable in list(os.environ):
    if variable.lower().endswith("_proxy") or variable.startswith("E2B_"):
        if variable != "E2B_SDKS":
            del os.environ[variable]

import e2b_code_interpreter  # noqa: E402

from accounts import Organization  # noqa: E402
from certificates import Identity  # noqa: E402
from replica import Replica  # noqa: E402
from sdk import DOMAIN, IS_CURRENT, Waiting  # noqa: E402
from stack import Stack, running  # noqa: E402

# The SDKs read whom to trust as they first connect.
certificates = tempfile.TemporaryDirectory(prefix="emberpod-e2b-")
authority = Identity.authority(Path(certificates.name))
os.environ["SSL_CERT_FILE"] = os.environ["NODE_EXTRA_CA_CERTS"] = str(authority.cert)


def pytest_configure(config):
    config.addinivalue_line("markers", "current_only: older SDKs lack what it tests")


def pytest_collection_modifyitems(items):
    items[:] = [each for each in items if IS_CURRENT or not each.get_closest_marker("current_only")]


@pytest.fixture(scope="session")
def stack():
    settings = {"WARM_POOL_PROFILES": '[{"size": 2}]', "METERING_INTERVAL_MS": 200}
    with running(Stack(**settings)) as shared:
        yield shared


@pytest.fixture(scope="session")
def second_gateway(stack):
    """With TLS, as older code interpreters demand, and so with HTTP/2."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    identity = authority.issue(f"IP:127.0.0.1,DNS:*.{DOMAIN}")
    settings = identity.settings() | {"TUNNEL_BASE_URL": f"https://*.{DOMAIN}:{port}"}
    gateway = Replica(stack, "api-gateway", listener, **settings)
    try:
        gateway.ready()
        yield f"https://127.0.0.1:{port}"
    finally:
        gateway.stop()


@pytest.fixture(scope="session", autouse=True)
def exports(stack, second_gateway):
    """What `emberpod env --e2b` prints. Older SDKs go to the gateway that has TLS."""
    lines = stack.cli("env", "--e2b").stdout.splitlines()
    printed = dict(line.removeprefix("export ").replace("'", "").split("=", 1) for line in lines)
    os.environ.update(printed, E2B_DOMAIN="e2b.invalid")
    if not IS_CURRENT:
        os.environ.update(E2B_API_URL=second_gateway, E2B_SANDBOX_URL=second_gateway)
    return printed


@pytest.fixture(scope="session", params=["sync", "async"])
def Sandbox(request):
    """The code interpreter's class, which adds its methods to those of e2b's."""
    if request.param == "sync":
        return e2b_code_interpreter.Sandbox
    return Waiting(e2b_code_interpreter.AsyncSandbox)


@pytest.fixture(scope="session")
def box(Sandbox):
    shared = Sandbox.create(timeout=900, envs={"OF_SANDBOX": "outer"})
    yield shared
    shared.kill()


@pytest.fixture
def create(Sandbox):
    made = []

    def create_one(*args, **options):
        made.append(Sandbox.create(*args, **options))
        return made[-1]

    yield create_one
    for sandbox in made:
        sandbox.kill()


@pytest.fixture
def folder(box):
    path = f"/home/user/{uuid.uuid4().hex}"
    box.files.make_dir(path)
    return path


@pytest.fixture
def org(stack):
    with Organization(stack).saved() as made:
        yield made
