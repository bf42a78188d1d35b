"""One client cannot take what the others need."""

import contextlib
import socket

import h2.settings
import pytest

from accounts import member, organization
from api import ok, refused
from raw_http import Http1, Http2, connect
from stack import Stack, running


@pytest.fixture(scope="module")
def stack():
    settings = {
        "BUFFER_BUDGET_BYTES": "4Mi",
        "ANONYMOUS_REQUESTS_PER_MINUTE": 3,
        "HTTP_STALL_TIMEOUT_MS": 1000,
        "WARM_POOL_PROFILES": '[{"size": 2}]',
    }
    with running(Stack(**settings)) as own:
        yield own


def sends_until_cut(connection, pieces):
    """True if the server hung up on us before we ran out."""
    try:
        for piece in pieces:
            connection.sendall(piece)
    except (ConnectionResetError, BrokenPipeError):
        return True
    return False


def test_pipelined_requests_that_nobody_reads_end_the_connection(stack):
    with connect(stack) as connection:
        requests = b"HEAD /ready HTTP/1.1\r\nHost: a\r\n\r\n" * 1000
        assert sends_until_cut(connection, [requests] * 1000)


def test_http2_requests_that_nobody_reads_end_the_connection(stack):
    def frames(first):
        # HEADERS that end their stream: GET, http, /, and the authority "a".
        head, block = b"\0\0\6\1\5", b"\x82\x86\x84\x01\x01a"
        return b"".join(head + n.to_bytes(4) + block for n in range(first, first + 2000, 2))

    with Http2(stack) as client:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.until(lambda: True)
        assert sends_until_cut(client.socket, map(frames, range(1, 6_000_000, 2000)))


def test_a_refused_http2_body_is_dropped_while_the_reply_waits(stack):
    with Http2(stack) as client:
        client.h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: 0})
        client.key = "wrong"
        stream = client.start("POST", "/sandbox/create")
        # More than a stream's window, which opens only as the bytes are let go.
        client.upload(stream, 400_000)
        assert client.heads[stream][b":status"] == b"401"


def test_a_greedy_organization_leaves_room_for_another(stack, sandbox):
    with organization(stack) as greedy, contextlib.ExitStack() as connections:
        own = greedy.create()
        padded = {"command": "sleep 600", "stream": True, "padding": "x" * 100_000}
        for _ in range(60):
            client = connections.enter_context(Http1(stack))
            client.key = greedy.key
            client.send(client.post(f"{own.path}/execute", padded))
            if client.reply(has_body=False).status_code == 503:
                break
        else:
            pytest.fail("the budget never ran out")

        result = sandbox.run("seq 10000")
        assert (result["truncated"], len(result["stdout"])) == (False, 48894)
        ok(sandbox.write({"file": bytes(50_000)}))


def test_parsed_json_counts_against_the_budget(sandbox):
    error = refused(sandbox.execute("true", padding=[0] * 90_000), 503, "SERVICE_UNAVAILABLE")
    assert "BUFFER_BUDGET_BYTES" in error["message"]


def test_registration_has_a_rate_limit(api):
    statuses = [api.post("/register", json={}).status_code for _ in range(6)]
    assert statuses[:3] == [400] * 3 and statuses[-1] == 429


def test_a_replay_is_for_the_user_who_made_the_first_call(stack):
    with organization(stack) as org, member(stack, org.org_id) as colleague:
        request = {"json": {"private": True}, "headers": {"Idempotency-Key": "shared"}}
        ok(org.post("/sandbox/create", **request), 201)
        refused(colleague.post("/sandbox/create", **request), 409, "IDEMPOTENCY_KEY_REUSED")


def test_a_gateway_makes_do_with_the_connections_that_postgres_allows(stack, new_replica):
    stack.sql("CREATE ROLE few LOGIN PASSWORD 'few' CONNECTION LIMIT 1")
    stack.sql("GRANT ALL ON SCHEMA public TO few; GRANT ALL ON ALL TABLES IN SCHEMA public TO few")
    separator = "&" if "?" in stack.database_url else "?"
    url = f"{stack.database_url}{separator}user=few&password=few"
    gateway = new_replica(stack, "api-gateway", DATABASE_URL=url)

    gateway.key = stack.key
    with Http2(gateway) as client:
        streams = [client.start("GET", "/sandboxes") for _ in range(40)]
        assert [client.reply(stream).status_code for stream in streams] == [200] * 40
    assert "refused a further connection" in gateway.log.read_text()
