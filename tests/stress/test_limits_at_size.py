"""Each limit at its default, with input far past it, while the services' memory is capped.

A refusal is prompt if it comes while the client has yet to finish sending.
"""

import base64
import collections
import contextlib
import itertools
import select

import pytest
from footprint import status_kib
from neighbours import MIB, assert_served, peak_below

from accounts import organization
from api import at_once, ok, refused
from host import agent_of
from raw_http import Http1
from stack import Stack, running

GIB = 1 << 30
SPACES = b" " * MIB
# What the chart gives a gateway.
GATEWAY_MIB = 1024


@pytest.fixture(scope="module")
def stack():
    """Its own, since a process keeps much of the heap that an earlier flood made."""
    with running(Stack(WARM_POOL_PROFILES='[{"size": 2}]')) as own:
        yield own


@pytest.fixture(scope="module")
def owner(stack):
    with organization(stack) as client:
        yield client


@pytest.fixture(scope="module")
def box(owner):
    return owner.create()


@pytest.fixture
def capped(stack, box):
    """Caps the gateway at so many MiB, and the exec proxy at a few. The agent stays as small."""

    def cap(gateway):
        caps.enter_context(peak_below(stack.pid_of("api-gateway"), gateway))
        caps.enter_context(peak_below(stack.pid_of("exec-proxy"), 64))

    with contextlib.ExitStack() as caps:
        yield cap
    assert status_kib(agent_of(stack, stack.pod_of(box)), "VmHWM") < 64 * 1024


def send_until_answered(stack, key, method, path, headers, pieces):
    """Gives the reply, and whether it came before the pieces ran out."""
    with Http1(stack) as client:
        client.key = key
        start = client.head(method, path, *headers or ())
        client.send(start if headers else start.removesuffix("\r\n") + "A: ")
        for piece in pieces:
            if select.select([client.socket], [], [], 0)[0]:
                return client.reply(), True
            client.send(piece)
        return client.reply(), False


def chunks(count):
    return itertools.repeat(b"100000\r\n" + SPACES + b"\r\n", count)


CHUNKED = ["Transfer-Encoding: chunked"]
HUGE = [f"Content-Length: {11 * GIB}"]


@pytest.mark.parametrize(
    "method, path, headers, status, word, cap",
    [
        ("GET", "/sandboxes", None, 431, "MAX_HEADER_BYTES", 64),
        ("POST", "/register", CHUNKED, 413, "16384", 64),
        ("POST", "/sandbox/create", HUGE, 413, "MAX_BODY_BYTES", 64),
        ("POST", "/sandbox/create", CHUNKED, 413, "MAX_BODY_BYTES", 160),
        ("PUT", "{box}/files/upload?path=huge", HUGE, 413, "ephemeral_storage", 64),
    ],
    ids=["head", "anonymous body", "stated body", "endless body", "file"],
)
def test_endless_input(stack, box, capped, method, path, headers, status, word, cap):
    capped(cap)
    pieces = chunks(1024) if headers == CHUNKED else itertools.repeat(SPACES, 1024)
    path = path.format(box=box.path)
    reply, is_early = send_until_answered(stack, box.api.key, method, path, headers, pieces)
    assert word in ok(reply, status)["error"]["message"] and is_early


def test_an_endless_upload(stack, owner, capped):
    capped(64)
    box = owner.create(ephemeral_storage="64Mi")
    path = f"{box.path}/files/upload?path=endless"
    reply, is_early = send_until_answered(stack, owner.key, "PUT", path, CHUNKED, chunks(1024))
    assert "ephemeral_storage" in ok(reply, 413)["error"]["message"] and is_early
    assert box.output("ls -A") == ""
    box.stop()


@pytest.mark.parametrize("unit, word", [(b"[", "64 levels"), (b"0,", "100000 values")])
def test_the_largest_body_of_tiny_values(owner, capped, unit, word):
    capped(160)
    body = b'{"a":[' + unit * (71 * MIB // len(unit))
    error = refused(owner.post("/sandbox/create", content=body), 400, "VALIDATION_ERROR")
    assert word in error["message"]


def test_endless_output(box, capped):
    capped(128)
    result = box.run("yes | head -c 100M; yes | head -c 20M >&2")
    assert result["truncated"]
    assert result["stdout"] == result["stderr"] == "y\n" * (5 * MIB) + "[truncated]"


def test_output_kept_for_resuming(box, capped):
    """Of one command, and then of the sandbox."""
    capped(128)

    def resume(execution_id):
        with box.stream("true", {"X-Execution-ID": execution_id}) as reply:
            return reply.status_code

    def write(mebibytes):
        return box.run(f"head -c {mebibytes}M /dev/zero", encoding="base64")["execution_id"]

    assert resume(write(65)) == 410
    first = write(60)
    assert resume(first) == 200
    *_, last = [write(60) for _ in range(4)]
    assert (resume(first), resume(last)) == (410, 200)


def test_large_files(box, capped):
    capped(128)
    box.output("truncate -s 5G sparse")
    read = box.api.get(f"{box.path}/files", params={"path": "sparse"})
    assert "MAX_FILE_READ_BYTES" in refused(read, 413, "FILE_TOO_LARGE")["message"]
    kept = box.api.post(f"{box.path}/artifacts/upload", json={"path": "sparse"})
    assert "MAX_ARTIFACT_BYTES" in refused(kept, 413, "FILE_TOO_LARGE")["message"]


def test_many_of_the_largest_bodies_at_once(stack):
    """Each would be accepted alone. Together they are more than the gateway's memory."""
    content = base64.b64encode(bytes(50 * MIB))
    body = memoryview(b'{"files": [{"path": "large", "content": "%b"}]}' % content)
    headers = [f"Content-Length: {len(body)}"]

    def write(number):
        box = boxes[number % len(boxes)]
        pieces = (body[start : start + MIB] for start in range(0, len(body), MIB))
        path = f"{box.path}/files"
        return send_until_answered(stack, box.api.key, "POST", path, headers, pieces)[0]

    with contextlib.ExitStack() as exits:
        boxes = [exits.enter_context(organization(stack)).create() for _ in range(2)]
        exits.enter_context(peak_below(stack.pid_of("api-gateway"), GATEWAY_MIB))
        exits.enter_context(peak_below(stack.pid_of("exec-proxy"), 256))
        replies = at_once(17, lambda n: write(n) if n < 16 else assert_served(stack, stack.key))
        statuses = collections.Counter(reply.status_code for reply in replies[:16])
        assert statuses[503] and set(statuses) <= {200, 503}, statuses
        for reply in replies[:16]:
            assert reply.is_success or "BUFFER_BUDGET_BYTES" in reply.text
        ok(write(0))


def test_many_of_the_largest_replies_at_once(stack, box):
    box.output("truncate -s 50M largest")

    with peak_below(stack.pid_of("api-gateway"), GATEWAY_MIB), contextlib.ExitStack() as held:
        clients = [held.enter_context(Http1(stack)) for _ in range(16)]
        for client in clients:
            client.key = box.api.key
            client.send(client.head("GET", f"{box.path}/files?path=largest"))
        statuses = {client.reply(has_body=False).status_code for client in clients}
        assert 503 in statuses and statuses <= {200, 503}
        assert_served(stack, stack.key)
