"""Making and ending tunnels, and who may use them."""

import contextlib
import hashlib
import json
import signal
import socket
import subprocess
from datetime import datetime

import httpx
import pytest

import tunnel_app
from api import Sandbox, at_once, ok, refused
from host import agent_of, await_stores, freeze, frozen, kill, killed, locked
from replica import Replica
from stack import BIN, eventually
from tunnels import UPGRADE, Tunnel, read_head, seen_headers, start_app

LINK = {"Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "cross-site"}
SIBLING = "http://sibling.localhost"


@pytest.fixture(scope="module")
def box(stack):
    sandbox = start_app(stack.api.create())
    yield sandbox
    sandbox.stop()


@pytest.fixture(scope="module")
def private(box):
    return Tunnel(box)


@pytest.fixture(scope="module")
def other_gateway(stack):
    """As if behind TLS, with low limits and short timeouts."""
    replica = Replica(
        stack,
        "api-gateway",
        TUNNEL_BASE_URL=" HTTPS://*.Localhost.:443/ ",
        MAX_TUNNELS_PER_SANDBOX=3,
        MAX_TUNNEL_CONNECTIONS=4,
        HEARTBEAT_MS=600,
        HTTP_STALL_TIMEOUT_MS=1000,
    )
    try:
        yield replica.ready()
    finally:
        replica.stop()


def listed(sandbox):
    return ok(sandbox.api.get(f"{sandbox.path}/tunnels"))["tunnels"]


def test_a_tunnel_is_made_listed_and_deleted_and_its_token_is_never_kept(stack, sandbox):
    path, key = f"{sandbox.path}/tunnels", {"Idempotency-Key": sandbox.id}
    made = ok(sandbox.api.post(path, json={"port": 80}, headers=key), 201)
    token, origin = made.pop("token"), f"http://{made['id']}.localhost:{httpx.URL(stack.url).port}"
    assert made["url"] == f"{origin}/?emberpod_token={token}"
    assert (made["sandbox_id"], made["port"], made["public"]) == (sandbox.id, 80, False)
    start, end = (datetime.fromisoformat(made[name]) for name in ("created_at", "expires_at"))
    assert (end - start).total_seconds() == 3600

    public = Tunnel(sandbox, public=True)
    assert public.token is None and public.url == f"{public.origin}/"
    assert listed(sandbox) == [made | {"url": f"{origin}/"}, public.created]
    assert ok(public.delete()) == {"success": True, "id": public.id}
    refused(public.delete(), 404, "TUNNEL_NOT_FOUND")
    refused(public.get(), 404, "TUNNEL_NOT_FOUND")
    assert [each["id"] for each in listed(sandbox)] == [made["id"]]

    kept = {
        table: stack.sql(f"SELECT * FROM {table} WHERE sandbox_id = '{sandbox.id}'")
        for table in ("tunnels", "events", "idempotency_keys")
    }
    assert token not in json.dumps(kept)
    assert kept["tunnels"][0]["token_hash"] == hashlib.sha256(token.encode()).hexdigest()
    assert {
        (event["action"], event["details"]["tunnel_id"])
        for event in kept["events"]
        if event["action"].startswith("tunnel.") and event["outcome"] == "success"
    } == {("tunnel.create", made["id"]), ("tunnel.create", public.id), ("tunnel.delete", public.id)}


def test_a_tunnel_is_deleted_only_through_its_own_sandbox(sandbox, private):
    for tunnel_id in (private.id, "%00", "x" * 100):
        refused(sandbox.api.delete(f"{sandbox.path}/tunnels/{tunnel_id}"), 404, "TUNNEL_NOT_FOUND")
    ok(private.get(headers={"X-Emberpod-Token": private.token}))


@pytest.mark.parametrize(
    ("fields", "name"),
    [({}, "port"), ({"port": 65536}, "port"), ({"port": 1, "expires_in": 0}, "expires_in")],
)
def test_a_bad_field_is_named(box, fields, name):
    error = refused(box.api.post(f"{box.path}/tunnels", json=fields), 400, "VALIDATION_ERROR")
    assert error["details"]["field"] == name


def test_a_private_tunnel_wants_its_own_token(stack, box, private):
    wrong = Tunnel(box).token
    for options in (
        {},
        {"params": {"emberpod_token": wrong}},
        {"headers": {"X-Emberpod-Token": wrong}},
        {"headers": {"X-Emberpod-Token": ""}},
        {"headers": {"Cookie": f"emberpod_token={wrong}; emberpod_token"}},
        {"headers": {"Authorization": f"ApiKey {stack.key}"}},
    ):
        response = private.get(**options)
        refused(response, 401, "UNAUTHORIZED")
        assert "set-cookie" not in response.headers
    with private.raw("GET /socket HTTP/1.1", *UPGRADE) as (_, reader):
        assert read_head(reader)[0] == 401


@pytest.mark.parametrize("http2", [False, True])
@pytest.mark.parametrize("way", ["query", "header", "cookie"])
def test_the_token_reaches_neither_the_sandbox_nor_a_log(stack, private, way, http2):
    pair = f"emberpod_token={private.token}"
    headers = [
        ("Authorization", "Bearer the-apps-own"),
        ("Referer", f"{private.origin}/from?{pair}&a=1"),
        ("Cookie", "emberpod_token=planted; a=1"),
        ("Cookie", f"{pair};b=x=y" if way == "cookie" else "b=x=y"),
        *([("X-Emberpod-Token", private.token)] if way == "header" else []),
    ]
    with private.client(http2=http2) as client:
        response = client.get(f"/?a&{pair}&b=" if way == "query" else "/?a&b=", headers=headers)

    seen = seen_headers(response)
    assert private.token not in response.text and response.json()["target"] == "/?a&b="
    assert seen.get_list("cookie") == ["a=1; b=x=y"]
    assert seen["authorization"] == "Bearer the-apps-own"
    assert seen["referer"] == f"{private.origin}/from?a=1"
    cookies = [f"{pair}; Path=/; HttpOnly; SameSite=Lax"] if way == "query" else []
    assert response.headers.get_list("set-cookie") == cookies
    eventually(lambda: response.headers["x-request-id"] in stack.log_text("api-gateway"))
    assert private.token not in stack.log_text("api-gateway")


@pytest.mark.parametrize(
    ("target", "location"),
    [("/?{}", "/"), ("/a/b?x=1&{}&y", "/a/b?x=1&y"), ("//example.com/?{}", "/.//example.com/")],
)
def test_a_browser_is_sent_on_without_the_token(private, target, location):
    line = f"GET {target.format(f'emberpod_token={private.token}')} HTTP/1.1"
    without_tls = {"Accept": "text/html,*/*", "Upgrade-Insecure-Requests": "1"}
    for signs in (LINK, without_tls):
        with private.raw(line, *(f"{name}: {value}" for name, value in signs.items())) as (_, got):
            status, headers = read_head(got)
        assert (status, headers["location"]) == (307, location)
        assert private.token in headers["set-cookie"] and headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", LINK, 200),
        ("POST", LINK, 403),
        ("GET", LINK | {"Sec-Fetch-Dest": "iframe", "Sec-Fetch-Site": "same-site"}, 403),
        ("GET", {"Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Site": "same-site"}, 403),
        ("POST", {"Sec-Fetch-Site": "same-origin", "Origin": "null"}, 200),
        ("POST", {"Origin": "null"}, 403),
        ("GET", {"Origin": SIBLING, "Accept": "text/html"}, 403),
        ("GET", {"Referer": f"{SIBLING}/"}, 403),
        ("POST", {"Origin": "{}"}, 200),
        ("POST", {"Origin": "{}.example"}, 403),
        ("GET", {"Referer": "{}/page"}, 200),
    ],
)
def test_the_cookie_counts_only_for_the_tunnels_own_pages(private, method, headers, status):
    headers = {name: value.format(private.origin) for name, value in headers.items()}
    with private.client() as client:
        cookie = {"Cookie": f"emberpod_token={private.token}"}
        assert client.request(method, "/", headers=headers | cookie).status_code == status
        ok(client.request(method, "/", headers=headers | {"X-Emberpod-Token": private.token}))


def test_a_private_reply_cannot_offer_itself_to_other_origins(private):
    reply = "HTTP/1.0 200 OK\r\nCross-Origin-Resource-Policy: cross-origin\r\n\r\n"
    cookie = {"Cookie": f"emberpod_token={private.token}"}
    got = private.get("/raw", params={"reply": reply}, headers=cookie).headers
    assert got["cross-origin-resource-policy"] == "same-origin" and "cookie" in got["vary"]


def test_behind_tls_the_cookie_is_one_that_no_other_host_can_set(sandbox, other_gateway):
    tunnel = Tunnel(start_app(Sandbox(other_gateway.api, sandbox.created)))
    assert tunnel.origin == f"https://{tunnel.id}.localhost"
    response = tunnel.get(params={"emberpod_token": tunnel.token})
    seen, cookie = seen_headers(response), response.headers["set-cookie"]
    assert (seen["x-forwarded-proto"], seen["x-forwarded-port"]) == ("https", "443")
    assert cookie.startswith("__Host-") and cookie.endswith("; Secure")
    assert "cookie" not in seen_headers(tunnel.get(headers={"Cookie": cookie.split(";")[0]}))


@pytest.mark.parametrize("end", ["delete", "expiry", "stop"])
def test_an_end_closes_what_is_open_on_every_gateway(stack, api, sandbox, other_gateway, end):
    start_app(sandbox)
    observer = Tunnel(sandbox, public=True)
    tunnel = Tunnel(sandbox, public=True)
    gateways = (api, other_gateway)
    with contextlib.ExitStack() as opened:
        sockets = [opened.enter_context(tunnel.websocket(each))[1] for each in gateways]
        _, poll = opened.enter_context(
            tunnel.raw("GET /hang?name=a HTTP/1.1", gateway=other_gateway)
        )
        eventually(lambda: ok(observer.get("/notes")))
        if end == "expiry":
            stack.sql(f"UPDATE tunnels SET expires_at = now() WHERE id = '{tunnel.id}'")
        else:
            ok(tunnel.delete() if end == "delete" else sandbox.stop())

        assert [reader.read() for reader in sockets] == [b"", b""]
        assert read_head(poll)[0] == 404
    for gateway in gateways:
        refused(tunnel.get(gateway=gateway), 404, "TUNNEL_NOT_FOUND")
    if end != "stop":
        eventually(lambda: ok(observer.get("/notes")) == {"a": "left"})
        assert listed(sandbox) == [observer.created]


def test_a_request_whose_pod_goes_first_is_told_of_the_end(stack, sandbox, new_replica):
    gateway = new_replica(stack, "api-gateway")
    tunnel = Tunnel(start_app(sandbox), public=True)
    with tunnel.raw("GET /hang?name=a HTTP/1.1", gateway=gateway) as (_, poll):
        eventually(lambda: ok(tunnel.get("/notes")))
        try:
            freeze(gateway.process.pid)
            kill(agent_of(stack, stack.pod_of(sandbox)))
            eventually(lambda: sandbox.execute("true").status_code == 404)
        finally:
            gateway.process.send_signal(signal.SIGCONT)
        assert read_head(poll)[0] == 404


def test_a_tunnel_lasts_as_long_as_it_was_asked_to(box):
    tunnel = Tunnel(box, public=True, expires_in=1)
    with tunnel.raw("GET /hang?name=brief HTTP/1.1") as (_, reader):
        assert read_head(reader)[0] == 404


def test_a_quiet_connection_outlasts_every_timeout(box, other_gateway):
    tunnel = Tunnel(box, public=True)
    with tunnel.websocket(other_gateway) as (connection, reader):
        with tunnel.raw("GET /events HTTP/1.0", gateway=other_gateway) as (_, events):
            assert read_head(events)[0] == 200
            box.output("sleep 2")
            ok(tunnel.get("/release"))
            assert events.read() == b"data: first\n\ndata: second\n\n"
        connection.sendall(b"still here")
        assert reader.read(10) == b"still here"


def test_a_websocket_whose_server_never_closes_ends_after_its_client(box, other_gateway):
    tunnel = Tunnel(box, public=True)
    accepts = "HTTP/1.1 101 Yes\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n"
    line = f"GET /raw?{httpx.QueryParams(reply=accepts, reset=1)} HTTP/1.1"
    with tunnel.raw(line, *UPGRADE, gateway=other_gateway) as (connection, reader):
        assert read_head(reader)[0] == 101
        connection.shutdown(socket.SHUT_WR)
        assert reader.read() == b""
    ok(tunnel.get("/release"))


def test_a_sandbox_has_a_bounded_number_of_tunnels(sandbox, other_gateway):
    path = f"{sandbox.path}/tunnels"
    replies = at_once(8, lambda _: other_gateway.api.post(path, json={"port": 1}))
    assert sorted(reply.status_code for reply in replies) == [201] * 3 + [429] * 5
    ok(sandbox.api.delete(f"{path}/{listed(sandbox)[0]['id']}"))
    ok(other_gateway.api.post(path, json={"port": 1}), 201)


def test_a_sandbox_has_a_bounded_number_of_connections(box, other_gateway):
    first, second = Tunnel(box, public=True), Tunnel(box, public=True)
    with contextlib.ExitStack() as opened:
        for _ in range(4):
            opened.enter_context(first.websocket(other_gateway))
        error = refused(second.get(gateway=other_gateway), 429, "CONCURRENT_LIMIT_EXCEEDED")
        assert "MAX_TUNNEL_CONNECTIONS" in error["message"]
    eventually(lambda: second.get(gateway=other_gateway).is_success)


def test_traffic_is_outside_the_plans_rate_limit_and_under_one_route_label(stack):
    with contextlib.closing(stack.api.register()) as hobby:
        sandbox = hobby.create()
        tunnel = Tunnel(sandbox, public=True)
        with tunnel.client() as client:
            assert {client.get(f"/unique{n}").status_code for n in range(100)} == {502}
        ok(sandbox.stop())
    metrics = stack.operator_get("api-gateway", "/metrics").text
    assert 'route="tunnel"' in metrics and "unique" not in metrics and tunnel.id not in metrics


def test_the_reaper_removes_the_rows_of_tunnels_that_have_ended(stack, box, sandbox, new_replica):
    live, expired, orphaned = Tunnel(box), Tunnel(box), Tunnel(sandbox)
    stack.sql(f"UPDATE tunnels SET expires_at = now() WHERE id = '{expired.id}'")
    ok(sandbox.stop())
    new_replica(stack, "reaper")
    rows = f"SELECT id FROM tunnels WHERE id IN {(live.id, expired.id, orphaned.id)}"
    eventually(lambda: stack.sql(rows) == [{"id": live.id}])


def test_a_gateway_that_stops_does_not_wait_for_websockets(stack, box, new_replica):
    gateway = new_replica(stack, "api-gateway", DRAIN_TIMEOUT_MS=600000)
    with Tunnel(box, public=True).websocket(gateway) as (_, reader):
        gateway.process.terminate()
        assert reader.read() == b""
    assert gateway.process.wait(30) == 0


def test_without_a_base_url_tunnels_are_off(stack, box, new_replica):
    gateway = new_replica(stack, "api-gateway", TUNNEL_BASE_URL="")
    error = refused(
        gateway.api.post(f"{box.path}/tunnels", json={"port": 1}), 400, "FEATURE_DISABLED"
    )
    assert "TUNNEL_BASE_URL" in error["message"]
    refused(Tunnel(box, public=True).get(gateway=gateway), 404, "ROUTE_NOT_FOUND")


def test_a_base_url_that_makes_no_sense_stops_start_up(stack):
    environment = stack.environment_of("api-gateway")
    for value, words in [
        ("example.dev", "scheme"),
        ("ftp://*.example.dev", "scheme"),
        ("https://*.example.dev/tunnels", "no path"),
        ("https://me@example.dev", "no user"),
        ("http://127.0.0.1:8080", "IP address"),
        ("http://[::1]:8080", "not a domain"),
        ("https://a.*.example.dev", "not a domain"),
        ("https://example..dev", "not a domain"),
        ("https://*.example.dev?a", "not a domain"),
        ("https://*.example.dev:0", "port"),
    ]:
        done = subprocess.run(
            [BIN / "emberpod-api-gateway", "--check"],
            env=environment | {"TUNNEL_BASE_URL": value},
            capture_output=True,
            text=True,
            timeout=30,
        )
        cause = done.stderr.partition("TUNNEL_BASE_URL: ")[2]
        assert done.returncode == 78 and words in cause, (value, done.stderr)


def test_known_tunnels_work_while_a_store_is_down(new_stack, new_replica):
    stack = new_stack(DATABASE_TIMEOUT_MS=1500, WARM_POOL_ENABLED="false")
    sandbox = start_app(stack.api.create())
    second = new_replica(stack, "api-gateway")
    kept, deleted = Tunnel(sandbox, public=True), Tunnel(sandbox, public=True)
    unwatched = Tunnel(sandbox, public=True)

    with killed(stack, "redis"), deleted.websocket(second) as (_, reader):
        ok(kept.get(gateway=second))
        ok(unwatched.get(gateway=second))
        ok(unwatched.delete())
        ok(deleted.delete())
        assert reader.read() == b""
    await_stores(stack)

    with kept.websocket(second) as (connection, reader), frozen(stack, "postgres"):
        eventually(lambda: second.health()["database"] == "disconnected")
        for gateway in (stack.api, second):
            ok(kept.get(gateway=gateway))
        assert not unwatched.get(gateway=second).is_success
        connection.sendall(b"x")
        assert reader.read(1) == b"x"
    await_stores(stack)

    kill(stack.pid_of("exec-proxy"))
    ok(kept.get())
    ok(sandbox.stop())


def test_unknown_hosts_get_one_database_connection(stack, box):
    tunnel = Tunnel(box)
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'relation' AND query ~ 'id = .1'"
    with locked(stack, "tunnels"), contextlib.ExitStack() as opened:
        for number in range(20):
            tunnel.host = f"tun{number:020}.localhost"
            opened.enter_context(tunnel.raw("GET / HTTP/1.1"))
        assert len(eventually(lambda: stack.sql(waiting))) == 1


def test_a_tunnel_to_all_ports_has_a_host_for_each_and_replaces_the_last(box):
    def get(tunnel, label, token):
        host = tunnel.host.replace(f"{{port}}-{box.id}", label)
        return tunnel.get(headers={"Host": host, "X-Emberpod-Token": token})

    old, new = (Tunnel(box, port=None, all_ports=True) for _ in range(2))
    assert (new.id, new.created["port"], new.created["all_ports"]) == (box.id, 0, True)
    served = f"{tunnel_app.PORT}-{box.id}"
    assert get(new, served, new.token).status_code == 200
    refused(get(new, served, old.token), 401, "UNAUTHORIZED")
    refused(get(new, f"1-{box.id}", new.token), 502, "PORT_UNREACHABLE")
    for label in (box.id, f"0-{box.id}", f"65536-{box.id}", f"1-{Tunnel(box).id}"):
        refused(get(new, label, new.token), 404, "TUNNEL_NOT_FOUND")
    ok(new.delete())
    refused(get(new, served, new.token), 404, "TUNNEL_NOT_FOUND")
    for fields in ({}, {"port": 80, "all_ports": True}):
        refused(box.api.post(f"{box.path}/tunnels", json=fields), 400, "VALIDATION_ERROR")


def all_ports(sandbox, **fields):
    tunnel = Tunnel(sandbox, port=None, all_ports=True, **fields)
    tunnel.host = tunnel.host.format(port=tunnel_app.PORT)
    return tunnel


def test_all_ports_leaves_out_our_own(box):
    tunnel = all_ports(box, public=True)
    ok(tunnel.get())
    for port in (9998, 9999, 15001, 15010):
        host = tunnel.host.replace(f"{tunnel_app.PORT}-", f"{port}-", 1)
        refused(tunnel.get("/metrics", headers={"Host": host}), 404, "TUNNEL_NOT_FOUND")
    ok(tunnel.delete())


def test_making_all_ports_private_closes_what_is_open_on_every_gateway(sandbox, other_gateway):
    public = all_ports(start_app(sandbox), public=True)
    with public.websocket(other_gateway) as (_, reader):
        all_ports(sandbox)
        assert reader.read() == b""
    refused(public.get(gateway=other_gateway), 401, "UNAUTHORIZED")
