"""What the Java, Kotlin and C# SDKs promise beyond the scenario.

Their drivers know more than README.md lists. A call with `cancel_when` is cancelled once that file
exists, and then fails with the kind `cancelled`. `scoped` runs a `command`. Java's
`file.upload_path` gives the SDK a path in place of a stream.
"""

import base64
import contextlib
import hashlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from accounts import organization
from api import ok
from driver import JVM_AND_DOTNET, for_sdks
from stack import eventually

for_each = for_sdks(*JVM_AND_DOTNET)
CANCELLED = {"error": {"kind": "cancelled"}}


@pytest.fixture
def admin(stack, driver):
    """Of an organization with room for one sandbox, to which the driver is connected directly."""
    with organization(stack, sandboxes=1) as api:
        driver.call("connect", {"url": stack.url, "api_key": api.key})
        yield api


@pytest.fixture
def begin(driver):
    """Makes a call, and gives its future reply."""
    pool = ThreadPoolExecutor(1)
    yield lambda name, **args: pool.submit(driver.call, name, args)
    pool.shutdown(wait=False)


@pytest.fixture
def accept(driver):
    """Connects the driver to a bare socket. Gives the next connection, with its request read."""

    def next_request():
        connection, _ = listener.accept()
        connection.settimeout(30)
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += connection.recv(1) or pytest.fail("the request ended early")
        return connection, head.decode().lower()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        driver.call("connect", {"url": url, "api_key": "the-key"})
        yield next_request


def reply(connection, status, body, length=None, **headers):
    headers |= {"Content_Length": length or len(body), "Connection": "close"}
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    connection.sendall(f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode() + body)


@pytest.fixture
def box(admin, accept, begin):
    """The id of a handle whose calls go to the bare socket."""
    box = admin.create().id
    described = admin.get(f"/sandbox/{box}")
    found = begin("get", sandbox=box)
    with accept()[0] as connection:
        reply(connection, 200, described.content)
    assert "value" in found.result()
    return box


@pytest.mark.parametrize("waiting_for", ["head", "body", "event"])
@for_each
def test_cancelling_closes_the_connection(box, accept, begin, tmp_path, waiting_for):
    now = tmp_path / "now"
    name = "stream" if waiting_for == "event" else "run"
    call = begin(name, sandbox=box, command="true", cancel_when=str(now))
    with accept()[0] as connection:
        if waiting_for != "head":
            reply(connection, 200, b": heartbeat\n\n", 1000, X_Execution_ID="exe1")
        now.touch()
        assert call.result(30) == CANCELLED
        # A client that closes with the heartbeat unread resets the connection.
        with contextlib.suppress(ConnectionResetError):
            while connection.recv(4096):
                pass


@for_each
def test_a_cancelled_scope_stops_its_sandbox(admin, begin, tmp_path):
    def sandboxes():
        return [each["sandbox_id"] for each in ok(admin.get("/sandboxes"))["sandboxes"]]

    def runs_a_command(box):
        return admin.get(f"/sandbox/{box}/processes").json().get("processes")

    call = begin("scoped", command="sleep 600", cancel_when=str(tmp_path / "now"))
    eventually(lambda: any(map(runs_a_command, sandboxes())))
    (tmp_path / "now").touch()
    assert call.result(30) == CANCELLED
    assert sandboxes() == []


@pytest.mark.parametrize(
    "status, rest, code",
    [(206, b"world", None), (200, b"other", "FILE_CHANGED")],
)
@for_each
def test_a_resumed_artifact_is_right_or_absent(accept, begin, tmp_path, status, rest, code):
    etag = f'"{hashlib.sha256(b"helloworld").hexdigest()}"'
    target = tmp_path / "artifact"
    target.write_bytes(b"old")
    call = begin("artifact.download", artifact="a", local=str(target))
    with accept()[0] as connection:
        reply(connection, 200, b"hello", 10, ETag=etag)
        eventually(lambda: len(list(tmp_path.iterdir())) == 2)
    connection, head = accept()
    with connection:
        assert "range: bytes=5-\r\n" in head and f"if-range: {etag}\r\n" in head
        reply(
            connection, status, rest, **{"Content_Range": "bytes 5-9/10"} if status == 206 else {}
        )
    assert call.result(30).get("error", {}).get("code") == code
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == (b"old" if code else b"helloworld")


@for_each
def test_a_page_that_quotes_the_key_does_not_leak_it(accept, begin):
    call = begin("request", method="GET", path="/templates")
    with accept()[0] as connection:
        reply(connection, 400, b"Bad header: Bearer the-key")
    told = json.dumps(call.result(30))
    assert "Bad header" in told and "the-key" not in told


@pytest.mark.parametrize("name", ["file.write", "file.upload"])
@for_sdks("csharp")
def test_a_large_body_waits_for_consent(box, accept, begin, tmp_path, name):
    content, local = bytes(1 << 20), tmp_path / "large"
    local.write_bytes(content)
    encoded = base64.b64encode(content).decode()
    call = begin(name, sandbox=box, path="file", content=encoded, local=str(local))
    connection, head = accept()
    with connection:
        assert "expect: 100-continue\r\n" in head and f"content-length: {len(content)}\r\n" in head
        reply(connection, 413, b'{"error": {"code": "TOO_LARGE"}}')
        assert call.result(30)["error"]["code"] == "TOO_LARGE"


@for_sdks("csharp")
def test_an_unanswered_upload_is_not_repeated(box, accept, begin):
    """The server ignores `Expect`, takes the body and closes. A repeat would wait for ever."""
    call = begin("file.upload", sandbox=box, path="file", local=__file__)
    with accept()[0] as connection, connection.makefile("rb") as body:
        assert b"0\r\n" in body and body.readline() == b"\r\n"
    assert call.result(30)["error"]["kind"] == "connection"


@pytest.mark.parametrize("local", [__file__, "/proc/version"], ids=["plain", "of_size_0"])
@for_sdks("java")
def test_a_path_is_uploaded_whole(admin, driver, local):
    box = admin.create()
    driver.call("get", {"sandbox": box.id})
    driver.call("file.upload_path", {"sandbox": box.id, "path": "file", "local": local})
    assert box.read("file") == Path(local).read_bytes()
