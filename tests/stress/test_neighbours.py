"""Idle, slow and flooding clients stall no other organization."""

import collections
import contextlib
import json
import resource
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from footprint import descriptors
from neighbours import (
    PREFACE,
    assert_served,
    await_ping,
    many_streams,
    peak_below,
)

import ws_client
from accounts import organization
from api import ok
from raw_http import Http1, connect
from replica import Replica
from stack import eventually
from tunnels import Tunnel, start_server

HOUR_MS = 3_600_000


@pytest.fixture(scope="module", autouse=True)
def many_descriptors():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@pytest.fixture
def gateway(stack):
    """No timeout comes to its rescue."""
    patience = {f"HTTP_{name}_TIMEOUT_MS": HOUR_MS for name in ("HEAD", "STALL", "IDLE")}
    patience["WS_PING_MS"] = HOUR_MS
    replica = Replica(stack, "api-gateway", BUFFER_BUDGET_BYTES="64Mi", **patience)
    replica.key, replica.pid = stack.key, replica.process.pid
    yield replica.ready()
    replica.stop()


@pytest.fixture
def rude(stack):
    with organization(stack) as client:
        yield client


@pytest.fixture
def hold(gateway):
    """Opens a connection that sends these bytes and then nothing."""
    with contextlib.ExitStack() as connections:

        def open_one(data):
            connection = connections.enter_context(connect(gateway))
            connection.sendall(data.encode() if isinstance(data, str) else data)
            return connection

        yield open_one


def head(method, path, key, *headers):
    lines = [f"{method} /api/v1{path} HTTP/1.1", "Host: a", f"X-API-Key: {key}", *headers]
    return "\r\n".join([*lines, "", ""])


def test_ten_thousand_idle_connections(gateway, hold):
    before = descriptors(gateway.pid)
    starts = [b"", b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n"] * 2 + [PREFACE]
    with peak_below(gateway.pid, 1024):
        held = []
        for number in range(10_000):
            held.append(hold(starts[number % len(starts)]))
            if number % 100 == 99:
                await_ping(held[-1])  # A full backlog would cost a second each time.
        assert_served(gateway, gateway.key)
        assert descriptors(gateway.pid) >= before + 10_000
    for connection in held:
        connection.close()
    eventually(lambda: descriptors(gateway.pid) < before + 20, 60)


def test_slow_senders(gateway, rude, hold):
    box, long = rude.create(), "Content-Length: 1000000"
    with peak_below(gateway.pid, 128):
        for number in range(100):
            hold("GET /health HTTP/1.1\r\nA: " + "a" * 30_000)
            hold(head("POST", "/register", "", "Content-Length: 9") + "{")
            hold(head("POST", "/sandbox/create", rude.key, long) + " " * 30_000)
            hold(head("POST", f"{box.path}/execute", rude.key, "Transfer-Encoding: chunked") + "1")
            hold(head("PUT", f"{box.path}/files/upload?path={number}", rude.key, long) + "a")
        assert_served(gateway, gateway.key)
        assert box.output(["echo", "too"]) == "too\n"


def large_download(box):
    box.output("truncate -s 1G large")
    return f"{box.path}/files/download?path=large"


def long_output(box):
    started = box.api.post(
        f"{box.path}/processes", json={"command": "head -c 30M /dev/zero | tr -c a a"}
    )
    path = f"{box.path}/processes/{ok(started, 201)['process_id']}"
    eventually(lambda: ok(box.api.get(path))["outcome"], 60)
    return f"{path}/stream?from=oldest"


def cut_holders(gateway):
    lines = gateway.log.read_text().split("\n")[:-1]
    return [json.loads(line)["holder"] for line in lines if "a stream was cut off" in line]


def await_cuts(gateway):
    """Of 512 streams, three quarters of 64 MiB let 48 wait. A few may fail in other ways."""
    eventually(lambda: len(cut_holders(gateway)) >= 440, 120)


def download_request(rude):
    return head("GET", large_download(rude.create()), rude.key)


def tunnel_request(rude):
    box = rude.create()
    large_download(box)
    start_server(box, "python3 -m http.server 8000", 8000)
    return f"GET /large HTTP/1.1\r\nHost: {Tunnel(box, 8000, public=True).host}\r\n\r\n"


@pytest.mark.parametrize("source", [large_download, long_output])
def test_readers_that_take_nothing(stack, gateway, rude, hold, source):
    streams = many_streams("GET", source(rude.create()), rude.key)
    with peak_below(gateway.pid, 256), peak_below(stack.pid_of("exec-proxy"), 512):
        for _ in range(4):
            hold(streams)
        await_cuts(gateway)
        assert_served(gateway, gateway.key)


@pytest.mark.parametrize("request_of", [download_request, tunnel_request])
def test_http1_readers_that_take_nothing_are_charged_to_their_organization(stack, rude, request_of):
    """The kernel takes megabytes for each, so these are few, and the budget is small."""
    request = request_of(rude)
    gateway = Replica(
        stack, "api-gateway", BUFFER_BUDGET_BYTES="2Mi", HTTP_STALL_TIMEOUT_MS=HOUR_MS
    )
    with contextlib.ExitStack() as exits:
        exits.callback(gateway.stop)
        gateway.ready()
        for _ in range(56):
            connection = exits.enter_context(connect(gateway))
            connection.sendall(request.encode())
        # 48 may wait, and a few may fail in other ways.
        eventually(lambda: len(cut_holders(gateway)) >= 4, 120)
        assert set(cut_holders(gateway)) == {rude.org_id}


def test_websockets_that_take_nothing(gateway, rude):
    box = rude.create()
    large_download(box)
    gateway.api.key = rude.key
    with peak_below(gateway.pid, 256), contextlib.ExitStack() as sockets:
        for _ in range(4):
            connection = sockets.enter_context(
                ws_client.opened(gateway.api, max_queue=1, ping_interval=None)
            )
            for _ in range(128):
                connection.start("file.download", sandbox_id=box.id, path="large")
            sockets.callback(connection.socket.socket.shutdown, socket.SHUT_RDWR)
        await_cuts(gateway)
        assert_served(gateway, gateway.key)


def test_more_open_streams_than_a_gateway_has_room_for(gateway, rude, hold):
    streams = many_streams("POST", "/sandbox/create", rude.key)
    for _ in range(200):
        await_ping(hold(streams))
    assert_served(gateway, gateway.key)


@pytest.mark.parametrize(
    "per_minute, is_known, status",
    [(10**9, True, 200), (60, True, 429), (60, False, 429)],
    ids=["within its plan", "past its plan", "with wrong keys"],
)
def test_a_flood_of_requests(stack, gateway, per_minute, is_known, status):
    statuses, is_over = collections.Counter(), threading.Event()

    def flood(key):
        with Http1(gateway) as client:
            while not is_over.is_set():
                client.send(head("GET", "/sandboxes", key) * 5)
                statuses.update(client.reply().status_code for _ in range(5))

    with organization(stack, per_minute=per_minute) as rude, ThreadPoolExecutor(32) as threads:
        floods = [threads.submit(flood, rude.key if is_known else f"a{n}") for n in range(32)]
        try:
            eventually(lambda: statuses[status] > 100 or any(each.done() for each in floods), 60)
            assert_served(gateway, gateway.key)
        finally:
            is_over.set()
        for each in floods:
            each.result()
    assert set(statuses) <= {200, 401, 429, 503}, statuses
