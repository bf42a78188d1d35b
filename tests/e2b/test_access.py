"""What governs Emberpod's own routes also governs these."""

import e2b
import httpx
import pytest
from e2b_code_interpreter import Sandbox

import tunnel_app
from accounts import Organization
from api import ok
from host import locked
from metering import await_recorded, recorded
from sdk import FILES_ONLY, INTERPRETER_PORT, IS_CURRENT, all_of, current_only, e2b_key, resolve
from stack import eventually
from tunnels import UPGRADE, Tunnel, read_head, start_app

NO_RETRIES = {"retries": 0} if IS_CURRENT else {}


def create(client, **options):
    sandbox = Sandbox.create(api_key=e2b_key(client), **options)
    resolve(sandbox, INTERPRETER_PORT)
    return sandbox


def connect(client, sandbox):
    return Sandbox.connect(sandbox.sandbox_id, api_key=e2b_key(client))


def changes_to(sandbox):
    """Each with the scope and the role that it needs."""
    return [
        (lambda: sandbox.commands.run("touch ran"), "execute", "operator"),
        (lambda: sandbox.run_code("1"), "execute", "operator"),
        (sandbox.create_code_context, "execute", "operator"),
        (lambda: sandbox.files.write("written", "a"), "write", "operator"),
        (lambda: sandbox.files.remove("a"), "write", "operator"),
        (sandbox.create_snapshot, "write", "operator"),
        (lambda: sandbox.connect(timeout=3000), "write", "owner"),
        (lambda: sandbox.set_timeout(5), "write", "owner"),
        (lambda: sandbox.update_network({}), "write", "owner"),
        (lambda: sandbox.pause(**FILES_ONLY), "write", "owner"),
        (sandbox.kill, "write", "owner"),
    ]


def test_keys(org):
    with pytest.raises(e2b.AuthenticationException):
        Sandbox.create(api_key="e2b_" + "0" * 40)
    if IS_CURRENT:
        assert all_of(Sandbox.list(api_key=org.admin.key)) == []


def test_scopes(org):
    reader = org.key(org.admin.user_id, ["sandbox:read"])
    org.save()
    sandbox = create(org.admin)
    sandbox.files.write("a", "text")
    limited = connect(reader, sandbox)
    assert limited.files.read("a") == "text"
    for change, scope, _ in changes_to(limited):
        with pytest.raises(e2b.SandboxException, match=f"lacks the scope sandbox:{scope}"):
            change()
    assert httpx.post(limited.upload_url("signed"), content=b"a").status_code == 403
    with pytest.raises(e2b.SandboxException, match="lacks the scope sandbox:create"):
        create(reader)
    assert not {"ran", "written", "signed"} & {each.name for each in sandbox.files.list("")}


def test_roles_and_other_organizations(stack, org):
    viewer, outsider = org.user(), org.user()
    org.save()
    sandbox = create(org.admin, network={"allow_public_traffic": False})
    early = connect(outsider, sandbox)
    path = f"/sandbox/{sandbox.sandbox_id}/roles/{viewer.user_id}"
    ok(org.admin.put(path, json={"role": "viewer"}))

    eventually(lambda: not early.is_running())
    for client in (outsider, stack.api):
        with pytest.raises(e2b.NotFoundException):
            connect(client, sandbox)
        assert Sandbox.kill(sandbox.sandbox_id, api_key=e2b_key(client)) is False
    assert all_of(Sandbox.list(api_key=e2b_key(outsider))) == []

    viewing = connect(viewer, sandbox)
    assert viewing.files.exists("/tmp")
    for change, _, role in changes_to(viewing):
        with pytest.raises(e2b.SandboxException, match=f"needs the role {role}"):
            change()
    headers = {"E2B-Traffic-Access-Token": viewing.traffic_access_token}
    assert httpx.get(resolve(viewing, 8000), headers=headers).status_code == 401


def test_revoking_a_key_ends_its_tokens_streams_and_urls(org):
    doomed = org.key(org.admin.user_id, ["*"])
    org.save()
    sandbox = create(doomed)
    sandbox.files.write("a", "text")
    url = sandbox.download_url("a")
    stream = sandbox.commands.run("sleep 600", background=True)
    ok(org.admin.delete(f"/api-keys/{doomed.key_id}"))
    for call in (stream.wait, lambda: sandbox.files.read("a"), sandbox.commands.list):
        with pytest.raises(e2b.AuthenticationException):
            call()
    assert httpx.get(url).status_code == 401


@current_only
@pytest.mark.parametrize(("loss", "status"), [("key", 401), ("role", 403)])
def test_a_connection_to_a_port_ends_with_its_key_or_role(org, loss, status):
    member = org.user()
    org.save()
    native = start_app(org.admin.create())
    tunnel = Tunnel(native, port=None, all_ports=True)
    tunnel.host = tunnel.host.format(port=tunnel_app.PORT)
    shown = Sandbox.connect(native.id, api_key=e2b_key(member)).traffic_access_token
    token = f"E2B-Traffic-Access-Token: {shown}"
    with (
        tunnel.raw("GET /socket HTTP/1.1", token, *UPGRADE) as (_, socket),
        tunnel.raw("GET /hang?name=a HTTP/1.1", token) as (_, poll),
    ):
        assert read_head(socket)[0] == 101
        eventually(lambda: ok(tunnel.get("/notes", headers={"X-Emberpod-Token": tunnel.token})))
        if loss == "key":
            ok(org.admin.delete(f"/api-keys/{member.key_id}"))
        else:
            ok(org.admin.put(f"{native.path}/roles/{member.user_id}", json={"role": "viewer"}))
        assert socket.read() == b"\x81\x02hi"
        assert read_head(poll)[0] == status


def test_only_a_sandboxs_first_signed_url_searches_all_passes(stack, org):
    sandbox = create(org.admin)
    assert httpx.post(sandbox.upload_url("a"), content=b"text", timeout=30).is_success
    with locked(stack, "passes"):
        assert httpx.get(sandbox.download_url("a"), timeout=30).text == "text"


def test_a_plans_quota_lifetime_and_rate(stack):
    with Organization(stack, sandboxes=1, lifetime=100).saved() as org:
        sandbox = create(org.admin, timeout=5000)
        sandbox.set_timeout(5000)
        info = sandbox.get_info()
        assert (info.end_at - info.started_at).total_seconds() < 160
        with pytest.raises(e2b.RateLimitException):
            create(org.admin)

    org = Organization(stack, per_minute=3)
    org.save()
    with org.admin:
        # Each request counts once, however many operations it takes.
        sandbox = create(org.admin, timeout=30, **NO_RETRIES)
        sandbox.commands.run("true")
        sandbox.get_info()
        with pytest.raises(e2b.RateLimitException):
            for _ in range(4):
                sandbox.files.exists("a")


def test_security_rules(org):
    for target in ("command", "file"):
        rule = {"name": target, "target": target, "pattern": "^forbidden", "action": "block"}
        ok(org.admin.post("/security/rules", json=rule), 201)
    sandbox = create(org.admin)

    def is_blocked(call):
        try:
            call()
        except e2b.SandboxException as error:
            return "rule" in str(error)

    eventually(lambda: is_blocked(lambda: sandbox.commands.run("forbidden")))
    assert is_blocked(lambda: sandbox.run_code("forbidden"))
    for how in ({}, {"gzip": True}):
        assert is_blocked(lambda how=how: sandbox.files.write("blocked", "forbidden", **how))
    assert not sandbox.files.exists("blocked")


def test_audit_and_metering(stack, org):
    sandbox = create(org.admin)
    sandbox.commands.run("echo audited")
    sandbox.files.write("a", "text")
    httpx.get(sandbox.download_url("a"))
    sandbox.kill()

    events = stack.sql(f"SELECT * FROM events WHERE sandbox_id = '{sandbox.sandbox_id}'")
    by_key = {each["action"]: each for each in events if each["key_id"] == org.admin.key_id}
    assert by_key["process.start"]["details"]["command"] == "echo audited"
    assert by_key["file.upload"]["details"]["path"] == "/home/user/a"
    assert {"sandbox.create", "tunnel.create", "file.download", "sandbox.delete"} <= set(by_key)

    await_recorded(stack, org.admin)
    usage = recorded(stack, org.admin)
    assert usage["creations"] == 1
    assert usage["cpu_millicore_ms"] > 0
