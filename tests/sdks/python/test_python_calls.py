"""What neither the shared scenario nor the manual calls, on a real stack."""

import asyncio
import itertools
import uuid
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from emberpod import APIError, AsyncClient, AuthenticationError, Client, PermissionDeniedError

from accounts import organization
from stack import ROOT


def test_output_is_both_text_and_exact_bytes(sb):
    data = b"\xff\x00\xe4\xb8\x96\xe4"
    result = sb.run("cat", stdin=data)
    assert (result.stdout, result.stdout_bytes) == ("\ufffd\x00世\ufffd", data)
    *output, _ = sb.stream(r"printf '\377\0\344'; sleep 0.05; printf '\270\226\344'")
    assert "".join(event.data for event in output) == result.stdout
    assert b"".join(event.data_bytes for event in output) == data


def test_the_blocking_client_works_inside_an_event_loop(sb):
    async def careless():
        return [event.type for event in sb.stream("echo")], sb.files.mkdir("new")

    assert asyncio.run(careless()) == (["stdout", "exit"], True)


def test_a_queued_create_that_is_cancelled_or_expires(stack):
    async def scenario(key):
        async with AsyncClient(stack.url, key) as client, await client.sandboxes.create():
            waiting = asyncio.create_task(client.sandboxes.create(queue=True))
            # The second look comes after the create has had its reply.
            for _ in range(2):
                while not [each async for each in client.queue.list()]:
                    pass
                await asyncio.sleep(0.05)
            waiting.cancel()
            await asyncio.wait([waiting])
            assert [each.status async for each in client.queue.list()] == ["cancelled"]
            with pytest.raises(APIError, match="REQUEST_TIMEOUT"):
                await client.sandboxes.create(queue=True, queue_timeout_seconds=1)

    with organization(stack, sandboxes=1) as admin:
        asyncio.run(scenario(admin.key))


def test_events_resume_from_an_id_and_the_audit_log_pages(client, sb):
    for code in (1, 2, 3):
        sb.run(f"exit {code}")
    events = client.events(types=["command.failed"], sandbox_id=sb.id, last_event_id="0")
    first, *_ = itertools.islice(events, 3)
    events.close()
    later = client.events(types="command.failed", last_event_id=first.id)
    assert next(later).data["exit_code"] == first.data["exit_code"] + 1
    later.close()

    since = datetime.now(UTC) - timedelta(hours=1)
    found = client.audit.list(action="command.complete", start_time=since, page_size=2)
    assert sorted(event.details["exit_code"] for event in found) == [1, 2, 3]
    assert client.audit.summary(sb.id).total_events > 3


def test_a_cell_streams(sb):
    session = sb.repl.sessions.create("bash", working_dir="/tmp")
    start, *outputs, result = sb.repl.sessions.stream(session.id, "pwd")
    assert (start.type, result.status) == ("start", "ok")
    assert "".join(event.output.text for event in outputs).strip() == "/tmp"
    assert [each.id for each in sb.repl.sessions.list()] == [session.id]
    assert "python" in [each.language for each in sb.repl.languages()]


def test_mcp_git_tunnels_and_egress(client, sb):
    server = ["sh", "-c", (ROOT / "tests/e2e/mcp_server.sh").read_text()]
    sb.mcp.start("tiny", command=server, env={"GREETING": "hi"}, timeout=30)
    assert [tool.name for tool in sb.mcp.tools("tiny")] == ["greet"]
    assert sb.mcp.call_tool("tiny", "greet").content[0]["text"] == "hi"
    assert [each.name for each in sb.mcp.list()] == ["tiny"]
    assert "filesystem" in [preset.name for preset in sb.mcp.presets()]

    sb.run("git init -q; touch a.txt b.txt")
    assert sb.git.commit("First").commit == sb.run("git rev-parse HEAD").stdout.strip()
    assert [entry.name for entry in sb.files.glob("*.txt", page_size=1)] == ["a.txt", "b.txt"]

    tunnel = sb.tunnels.create(8000)
    assert [each.id for each in sb.tunnels.list()] == [tunnel.id]
    sb.egress.set(default="deny", allow=["example.invalid"])
    assert sb.egress.get().allow == ["example.invalid"]
    assert client.egress.set(default="deny").configured
    assert not client.egress.delete().configured


def test_checkpoints_and_uploads_in_parts(client, sb):
    before = sb.checkpoint("before")
    sb.run("touch a b c")
    changes = client.checkpoints.diff(before.id, sb.checkpoint("after").id, page_size=2)
    added = [change.path for change in changes if change.change == "added"]
    assert added == ["/workspace/a", "/workspace/b", "/workspace/c"]

    uploads = client.artifacts.uploads
    upload = uploads.create(sb.id, "report.txt", metadata={"kind": "report"})
    uploads.put_part(upload.id, 2, b"two")
    uploads.put_part(upload.id, 1, b"one")
    artifact = uploads.complete(upload.id, part_count=2)
    assert [each.id for each in client.artifacts.list(metadata={"kind": "report"})] == [artifact.id]
    assert httpx.get(client.artifacts.url(artifact.id).url, trust_env=False).content == b"onetwo"


def test_agent_sessions(client, sb):
    sessions = client.agent_sessions
    session = sessions.start_on(sb.id, name="mine", budget={"iteration_limit": 9}).id
    sessions.register_tool(session, "hello", "touch called; echo hello", timeout=30)
    assert sessions.call_tool(session, "hello").exit_code == 0
    assert [event.type for event in sessions.stream(session, "echo")] == ["stdout", "exit"]
    assert [entry.name for entry in sessions.files(session)] == ["called"]
    numbers = [event.sequence_number for event in sessions.events(session, page_size=2)]
    assert len(set(numbers)) == len(numbers) > 2
    assert [each.name for each in sessions.list()] == ["mine"]
    assert sessions.cancel(session).status == "cancelled"


def test_identity_and_roles(stack, client, sb):
    email, password = f"{uuid.uuid4().hex}@example.invalid", "a long enough password"
    invited = client.invitations.create(email)
    assert [each.email for each in client.invitations.list()] == [email]
    with Client(stack.url, anonymous=True) as nobody:
        user = nobody.invitations.accept(invited.token, password=password).user
        token = nobody.auth.login(email, password).token
        assert nobody.health().status == "healthy"
    assert user.id in [each.id for each in client.users.list(page_size=1)]
    sb.roles.set_private(True)
    sb.roles.grant(user.id, "viewer")
    assert (user.id, "viewer") in [(each.user_id, each.role) for each in sb.roles.list()]

    with Client(stack.url, token) as member:
        with pytest.raises(PermissionDeniedError):
            member.sandboxes.get(sb.id).run("true")
        member.auth.logout()
        with pytest.raises(AuthenticationError):
            member.auth.me()


def test_rules_webhooks_secrets_and_usage(client, sb):
    rule = client.rules.create("No frobs", target="command", pattern="frob", action="block")
    assert rule.id in [each.id for each in client.rules.list()]
    assert client.rules.test("frob it").matches[0].rule_id == rule.id

    hook = client.webhooks.create("https://hooks.example.invalid/", enabled=False)
    assert hook.signing_secret.startswith("whsec_")
    assert client.webhooks.update(hook.id, retry_count=0).retry_count == 0
    assert [each.id for each in client.webhooks.list()] == [hook.id]
    assert list(client.webhooks.deliveries(hook.id)) == []

    expiry = datetime(2100, 1, 2, 3, 4, 5)
    assert client.secrets.create("A", "a", expires_at=expiry).expires_at == expiry.astimezone()
    assert sb.inject_secrets(all=True) == ["A"]
    assert [each.reason for each in client.secrets.accesses(name="A")] == ["inject"]

    yesterday = date.today() - timedelta(days=1)
    assert client.usage.history(start_date=yesterday).start_date.date() == yesterday
    assert client.usage.prices().currency == "usd"
    assert client.usage.cost(sb.id).sandbox_id == sb.usage().sandbox_id == sb.id
