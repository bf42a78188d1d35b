"""Each limit and timeout, on a stack where they are small."""

import base64
import itertools
import select
import socket

import h2.events
import pytest

from accounts import organization
from api import Api, joined, ok, read_events, refused
from raw_http import Http1, Http2
from stack import Stack, eventually

MAX_BODY = 900_000


@pytest.fixture(scope="module")
def stack():
    small = Stack(
        MAX_HEADER_BYTES=4096,
        MAX_BODY_BYTES=MAX_BODY,
        BUFFER_BUDGET_BYTES="1400Ki",
        MAX_OUTPUT_BYTES=1000,
        MAX_FILE_READ_BYTES=2000,
        MAX_SANDBOXES_PER_ORG=2,
        OUTPUT_LOG_BYTES="128Ki",
        SLOW_READER_TIMEOUT_MS=600,
        HTTP_HEAD_TIMEOUT_MS=500,
        HTTP_STALL_TIMEOUT_MS=1500,
        HTTP_IDLE_TIMEOUT_MS=1000,
        HEARTBEAT_MS=400,
        REGISTRATION_OPEN="false",
    )
    try:
        small.up().api.headers["Connection"] = "close"  # So that none meets the idle timeout.
        yield small
    finally:
        small.destroy()


@pytest.fixture
def client(stack):
    with Http1(stack) as connection:
        yield connection


def is_readable(client, seconds):
    return bool(select.select([client.socket], [], [], seconds)[0])


def test_registration_can_be_closed(api):
    response = api.post("/register", json={"email": "a@example.com", "organization_name": "A"})
    assert "REGISTRATION_OPEN" in refused(response, 403, "FORBIDDEN")["message"]


@pytest.mark.parametrize("plan, allowed", [("NULL", 2), (3, 2), (1, 1), (0, 0)])
def test_the_operators_cap_holds_every_plan(stack, plan, allowed):
    with organization(stack, sandboxes=plan) as org:
        for _ in range(allowed):
            org.create()
        error = refused(org.post("/sandbox/create"), 429, "CONCURRENT_LIMIT_EXCEEDED")
        assert error["details"] == {"current": allowed, "limit": allowed}


@pytest.mark.parametrize("http2", [False, True])
@pytest.mark.parametrize(
    "query, headers",
    [("", {"a": "x" * 5000}), ("x" * 5000, {}), ("", {f"a{n}": "b" for n in range(101)})],
    ids=["long header", "long target", "many headers"],
)
def test_a_large_head(stack, http2, query, headers):
    with Api(stack.url, stack.key, http2=http2) as api:
        error = refused(api.get(f"/sandboxes?{query}", headers=headers), 431, "HEADERS_TOO_LARGE")
        assert "MAX_HEADER_BYTES" in error["message"]
        ok(api.get("/sandboxes", headers={"a": "x" * 3000}))


@pytest.mark.parametrize(
    "path, limit, name",
    [("/sandbox/create", MAX_BODY, "MAX_BODY_BYTES"), ("/register", 16384, "without a key")],
)
@pytest.mark.parametrize("form", ["length", "expect", "chunks", "http2 length", "http2"])
def test_a_large_body_is_refused_before_its_end(stack, path, limit, name, form):
    with (Http2 if "http2" in form else Http1)(stack) as client:
        if form == "http2":
            client.upload(stream := client.start("POST", path), limit + 1)
        elif form == "http2 length":
            stream = client.start("POST", path, ("content-length", str(limit + 1)))
        elif form == "chunks":
            head = client.head("POST", path, "Transfer-Encoding: chunked")
            client.send(f"{head}ffffff\r\n" + " " * (limit + 1))
        else:
            expect = ["Expect: 100-continue"] * (form == "expect")
            client.send(client.head("POST", path, f"Content-Length: {limit + 1}", *expect))
        reply = client.reply(stream) if "http2" in form else client.reply()
    error = refused(reply, 413, "PAYLOAD_TOO_LARGE")
    assert error["details"] == {"limit": limit} and name in error["message"]


@pytest.mark.parametrize("http2", [False, True])
def test_a_client_that_reads_only_after_uploading_gets_the_refusal(stack, http2):
    with Api(stack.url, stack.key, http2=http2) as api:
        refused(api.post("/sandbox/create", content=bytes(8 << 20)), 413, "PAYLOAD_TOO_LARGE")
        refused(api.post("/sandbox/a/stop", content=b" " * MAX_BODY), 404, "SANDBOX_NOT_FOUND")


def test_the_budget_refuses_large_bodies_while_it_is_spent(stack, api):
    def post(size):
        return api.post("/sandbox/a/stop", content=b" " * size)

    with Http2(stack) as holder:
        holder.upload(holder.start("POST", "/sandbox/a/stop"), 850_000)
        response = post(600_000)
        assert "BUFFER_BUDGET_BYTES" in refused(response, 503, "SERVICE_UNAVAILABLE")["message"]
        assert response.headers["retry-after"]
        refused(post(10_000), 404, "SANDBOX_NOT_FOUND")
    eventually(lambda: post(600_000).status_code == 404)


def test_a_refused_upload_holds_none_of_the_budget(stack, api):
    with Http2(stack) as client:
        client.upload(stream := client.start("POST", "/sandbox/a/stop"), MAX_BODY + 1)
        refused(client.reply(stream), 413, "PAYLOAD_TOO_LARGE")
        refused(api.post("/sandbox/a/stop", content=b" " * 600_000), 404, "SANDBOX_NOT_FOUND")


def test_buffered_output_is_cut_between_characters(sandbox):
    whole = sandbox.run(["printf", "x" * 1000])
    assert (whole["stdout"], whole["truncated"]) == ("x" * 1000, False)
    command = ["printf", "€" * 400]
    text, exact = sandbox.run(command), sandbox.run(command, encoding="base64")
    assert (text["stdout"], text["truncated"]) == ("€" * 333 + "[truncated]", True)
    assert base64.b64decode(exact["stdout"], validate=True) == ("€" * 400).encode()[:1000]
    assert exact["truncated"] is True
    assert joined(sandbox.events(command)) == "€" * 400


def test_a_file_at_and_over_the_limit(api, sandbox):
    ok(sandbox.write({"at": bytes(2000), "over": bytes(2001)}))
    assert sandbox.read("at") == bytes(2000)
    error = refused(api.get(f"{sandbox.path}/files?path=over"), 413, "FILE_TOO_LARGE")
    assert "MAX_FILE_READ_BYTES" in error["message"]


def test_output_older_than_the_log_is_said_to_be_dropped(sandbox):
    resume = {"X-Execution-ID": sandbox.run("seq 200000")["execution_id"]}
    refused(sandbox.execute("seq 200000", resume, stream=True), 410, "OUTPUT_DROPPED")
    assert sandbox.run("seq 200000", headers=resume)["truncated"] is True


@pytest.mark.parametrize("http2", [False, True])
def test_a_quiet_command_sends_heartbeats_and_outlasts_every_timeout(stack, sandbox, http2):
    body = {"command": "until [ -e go ]; do sleep .05; done; echo end", "stream": True}
    with (
        Api(stack.url, stack.key, http2=http2) as api,
        api.stream("POST", f"{sandbox.path}/execute", json=body) as response,
    ):
        lines = filter(None, response.iter_lines())
        assert all(line.startswith(":") for line in itertools.islice(lines, 5))
        ok(sandbox.write({"go": b""}))
        assert joined(read_events(lines)) == "end\n"


@pytest.mark.parametrize("start", ["GET /health HTTP/1.1\r\nA: ", "{head}"], ids=["head", "body"])
def test_a_trickle_is_timed_out(client, start):
    client.send(start.format(head=client.head("POST", "/sandbox/create", "Content-Length: 9999")))
    while not is_readable(client, 0.1):
        client.send(" ")
    refused(client.reply(), 408, "REQUEST_TIMEOUT")
    assert client.is_closed()


def test_idle_connections_are_closed(stack, client):
    with Http1(stack) as silent, Http2(stack) as http2:
        client.send(client.head("GET", "/sandboxes"))
        ok(client.reply())
        refused(http2.reply(http2.post("/nowhere", {})), 404, "ROUTE_NOT_FOUND")
        assert http2.await_event(h2.events.ConnectionTerminated).error_code == 0
        assert http2.socket.recv(1) == b""
        assert client.is_closed() and silent.is_closed()


def test_a_stalled_http2_body_is_timed_out(stack):
    with Http2(stack) as client:
        refused(client.reply(client.start("POST", "/sandbox/create")), 408, "REQUEST_TIMEOUT")


@pytest.mark.parametrize("kind", [Http1, Http2])
def test_a_reader_that_never_reads_is_dropped_and_holds_nothing_up(stack, sandbox, kind):
    fields = {"command": "seq 3000000; touch finished", "stream": True}
    with kind(stack) as client:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        request = client.post(f"{sandbox.path}/execute", fields)
        if kind is Http1:
            client.send(request.replace("Host: a", "Host: a\r\nX-Request-Id: unread"))
            eventually(lambda: "unread" in (e.get("request_id") for e in stack.log("api-gateway")))
            assert b'"exit"' not in client.reader.read()
        else:
            assert client.await_event(h2.events.StreamReset).stream_id == request
        eventually(lambda: sandbox.run("test -e finished")["exit_code"] == 0)
