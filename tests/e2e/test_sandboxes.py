"""Create, list, extend and stop, within a plan."""

import re
from datetime import datetime

import pytest

from accounts import member, organization
from api import at_once, ok, refused
from stack import eventually


@pytest.fixture(scope="module")
def org(stack):
    with organization(stack, lifetime=3600) as client:
        yield client


def lifetime(sandbox):
    start, end = (datetime.fromisoformat(sandbox[key]) for key in ("created_at", "expires_at"))
    return (end - start).total_seconds()


def listed(client, query):
    return [each["sandbox_id"] for each in ok(client.get(f"/sandboxes?{query}"))["sandboxes"]]


def extend(sandbox, seconds):
    return ok(sandbox.api.post(f"{sandbox.path}/extend", json={"additional_seconds": seconds}))


@pytest.mark.parametrize(
    "body", [b"", b"{}", b'\xef\xbb\xbf {"org_id": "x", "cpus": null, "gpu": {}, "region": ""}\r\n']
)
def test_defaults(org, body):
    created = ok(org.post("/sandbox/create", content=body), 201)
    expected = {"status": "running", "cpus": "2", "memory": "2Gi", "org_id": org.org_id}
    assert created.items() >= expected.items()
    assert lifetime(created) == 600
    assert re.fullmatch("[a-z0-9]{1,63}", created["sandbox_id"])
    path = f"/sandbox/{created['sandbox_id']}"
    assert ok(org.get(path)) == ok(org.get(f"{path}/")) == created
    assert ok(org.get(f"{path}/status"))["status"] == "running"
    assert created in ok(org.get("/sandbox"))["sandboxes"]


@pytest.mark.parametrize(
    "cpus, memory, shown",
    [
        ("0.25", "512Mi", ("250m", "512Mi")),
        ("500m", "4096Mi", ("500m", "4Gi")),
        (1, "2G", ("1", "2G")),
        (1.5, "2GB", ("1500m", "2G")),
        (" 1 ", "512mb", ("1", "512M")),
        ("1.0", "0.5 gib", ("1", "512Mi")),
        (0.1, 1 << 28, ("100m", "256Mi")),
    ],
)
def test_spellings_of_quantities(org, cpus, memory, shown):
    sandbox = org.create(cpus=cpus, memory=memory)
    assert (sandbox.created["cpus"], sandbox.created["memory"]) == shown
    assert sandbox.created["startup_metrics"]["warm"] is False
    ok(sandbox.stop())


@pytest.mark.parametrize(
    "field, value, word",
    [
        ("cpus", "two", '"two"'),
        ("cpus", 0, "at least"),
        ("cpus", -1, "-1"),
        ("cpus", 17, "MAX_CPUS"),
        ("memory", "2 apples", "512Mi"),
        ("memory", 512, "32Mi"),
        ("memory", "1Ti", "MAX_MEMORY"),
        ("memory", "9" * 30, "size"),
        ("ephemeral_storage", "1Ti", "MAX_EPHEMERAL_STORAGE"),
        ("timeout_seconds", 0, "at least 1"),
        ("timeout_seconds", "60", "whole number"),
        ("timeout_seconds", 1.5, "1.5"),
        ("image", "other", "ALLOWED_IMAGES"),
        ("isolation", "chroot", "container"),
        ("env", ["A=b"], "object"),
        ("env", {"PORT": 80}, "PORT"),
        ("env", {"A=B": "c"}, "="),
        ("env", {"A": "x" * (128 << 10)}, "limit"),
        ("metadata", {"a": "x" * (16 << 10)}, "limit"),
        ("wait", "no", "true or false"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_field_is_named(org, field, value, word):
    error = refused(org.post("/sandbox/create", json={field: value}), 400, "VALIDATION_ERROR")
    assert error["details"] == {"field": field}
    assert field in error["message"] and word in error["message"]


@pytest.mark.parametrize(
    "fields",
    [
        {"gpu": {"count": 1}},
        {"region": "us-central1"},
        {"resource_class": "shared"},
        {"isolation": "firecracker"},
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused(org, fields):
    response = org.post("/sandbox/create", json=fields | {"metadata": {"t": "refused"}})
    assert next(iter(fields)) in refused(response, 400, "FEATURE_DISABLED")["message"]
    assert listed(org, "metadata.t=refused") == []


def test_env_and_other_spellings_of_the_defaults_stay_warm(org):
    def create_warm():
        sandbox = org.create(cpus="2000m", memory="2048Mi", env={"A": "b"}, isolation="Container")
        assert sandbox.output("echo $A") == "b\n"
        ok(sandbox.stop())
        return sandbox.created["startup_metrics"]["warm"]

    eventually(create_warm)


@pytest.mark.parametrize("memory", ["2Gi", "300Mi"])
def test_without_waiting(org, memory):
    sandbox = org.create(wait=False, memory=memory, timeout_seconds=90, env={"A": "b"})
    assert sandbox.created["status"] == "creating"
    early = sandbox.execute("true")
    if early.status_code != 200:
        refused(early, 409, "SANDBOX_NOT_RUNNING")
    eventually(lambda: ok(org.get(f"{sandbox.path}/status"))["status"] == "running")
    assert lifetime(ok(org.get(sandbox.path))) == 90
    assert sandbox.output("echo $A") == "b\n"


def test_one_that_is_still_creating_can_be_stopped(org):
    sandbox = org.create(wait=False, memory="300Mi")
    ok(sandbox.stop())
    error = refused(org.get(sandbox.path), 404, "SANDBOX_NOT_FOUND")
    assert error["details"] == {"reason": "stopped"}


def test_optional_fields_are_shown(org):
    assert org.create(idle_timeout_seconds=30).created["idle_timeout_seconds"] == 30
    assert org.create(ephemeral_storage="1gi").created["ephemeral_storage"] == "1Gi"


def test_the_plan_caps_the_lifetime(org):
    assert lifetime(org.create(timeout_seconds=604800).created) == 3600
    assert lifetime(org.create(timeout_seconds=2**53 - 1).created) == 3600
    sandbox = org.create(timeout_seconds=100)
    assert lifetime(extend(sandbox, 60)) == 160
    assert lifetime(extend(sandbox, 86400)) == lifetime(ok(org.get(sandbox.path))) == 3600


def test_extensions_at_once_all_count(org):
    sandbox = org.create(timeout_seconds=100)
    granted = at_once(16, lambda _: lifetime(extend(sandbox, 60)))
    assert sorted(granted) == [100 + 60 * n for n in range(1, 17)]
    assert lifetime(ok(org.get(sandbox.path))) == max(granted)


def test_the_plans_as_shipped(stack):
    rows = stack.sql("SELECT name, max_sandboxes FROM plans WHERE name NOT LIKE 'org%'")
    expected = {"hobby": 3, "pro": 10, "team": 25, "enterprise": 100, "unlimited": None}
    assert {row["name"]: row["max_sandboxes"] for row in rows}.items() >= expected.items()


@pytest.mark.parametrize("fields", [{}, {"wait": False}, {"memory": "300Mi"}], ids=str)
def test_creates_at_once_never_pass_the_plan(stack, fields):
    with organization(stack, sandboxes=3) as client:
        replies = at_once(20, lambda _: client.post("/sandbox/create", json=fields))
        made = [reply.json()["sandbox_id"] for reply in replies if reply.status_code == 201]
        assert len(made) == 3 and sorted(listed(client, "")) == sorted(made)
        for reply in (reply for reply in replies if reply.status_code != 201):
            error = refused(reply, 429, "CONCURRENT_LIMIT_EXCEEDED")
            assert error["details"] == {"current": 3, "limit": 3}
            assert int(reply.headers["retry-after"]) >= 1
        ok(client.delete(f"/sandbox/{made[0]}"))
        assert client.create().output("echo free") == "free\n"


def test_private(stack, org):
    creator, colleague = member(stack, org.org_id), member(stack, org.org_id)
    hidden = creator.create(private=True, metadata={"t": "private"})
    shared = creator.create(metadata={"t": "private"})
    for client in (creator, org):
        assert ok(client.get(hidden.path))["private"] is True
        assert set(listed(client, "metadata.t=private")) == {hidden.id, shared.id}

    refused(colleague.get(hidden.path), 404, "SANDBOX_NOT_FOUND")
    refused(colleague.delete(hidden.path), 404, "SANDBOX_NOT_FOUND")
    assert listed(colleague, "metadata.t=private") == [shared.id]
    assert ok(colleague.delete("/sandboxes?metadata.t=private"))["sandbox_ids"] == [shared.id]
    assert hidden.output("echo alive") == "alive\n"


def test_filters_pages_and_a_batch_stop(org):
    labels = [{"t": "batch", "half": str(n % 2), "a.b": "x &'é\"=+"} for n in range(5)]
    ids = [org.create(metadata=metadata).id for metadata in labels]
    bystander = org.create(metadata={"t": "other", "half": "1"})
    odd = {ids[1], ids[3]}
    assert set(listed(org, "metadata.t=batch&metadata.half=1")) == odd
    assert set(listed(org, "metadata%5Bt%5D=batch&metadata[half]=1&status=RUNNING")) == odd
    assert len(ok(org.get("/sandboxes", params={"metadata.a.b": "x &'é\"=+"}))["sandboxes"]) == 5
    assert listed(org, "metadata.t=batch&status=creating") == listed(org, "metadata.t=bat") == []

    pages = [ok(org.get(f"/sandboxes?metadata.t=batch&limit=2&offset={n}")) for n in (0, 2, 4, 6)]
    assert sorted(each["sandbox_id"] for page in pages for each in page["sandboxes"]) == sorted(ids)
    assert [page["pagination"]["has_more"] for page in pages] == [True, True, False, False]
    assert [page["pagination"]["total"] for page in pages] == [5] * 4

    for query in ("", "t=batch", "metadata=", "metadata.=batch"):
        refused(org.delete(f"/sandboxes?{query}"), 400, "VALIDATION_ERROR")
    stopped = ok(org.delete("/sandboxes?metadata.t=batch&metadata.half=1"))
    assert (stopped["success"], stopped["stopped"], set(stopped["sandbox_ids"])) == (True, 2, odd)
    assert set(listed(org, "metadata.t=batch")) == set(ids) - odd
    ok(org.get(bystander.path))


@pytest.mark.parametrize("method, suffix", [("POST", "/stop"), ("DELETE", "")])
def test_of_many_stops_one_succeeds(org, method, suffix):
    sandbox = org.create()
    headers = {"Content-Type": "application/json"}
    replies = at_once(8, lambda _: org.request(method, sandbox.path + suffix, headers=headers))
    first, *others = sorted(replies, key=lambda reply: reply.status_code)
    assert ok(first)["success"] is True
    for reply in [*others, org.get(sandbox.path), sandbox.execute("true")]:
        assert refused(reply, 404, "SANDBOX_NOT_FOUND")["details"] == {"reason": "stopped"}
    assert sandbox.id not in listed(org, "")


def test_remaining_seconds_move_the_end_either_way_within_the_plan(org):
    sandbox = org.create()

    def ask(**fields):
        return org.post(f"{sandbox.path}/extend", json=fields)

    assert 100 <= lifetime(ok(ask(remaining_seconds=100))) < 200
    assert lifetime(ok(ask(remaining_seconds=100_000))) == 3600
    for fields in ({}, {"remaining_seconds": 5, "additional_seconds": 5}):
        refused(ask(**fields), 400, "VALIDATION_ERROR")


def test_a_list_goes_on_after_a_sandbox_that_has_ended(org):
    made = [org.create(metadata={"list": "cursor"}) for _ in range(3)]
    first, second, third = (each.id for each in made)
    query = "metadata.list=cursor&template="
    since = made[2].created["created_at"]
    assert listed(org, f"{query}&created_from={since}") == [third]
    assert listed(org, "metadata.list=cursor&template=Python-Basic") == []
    ok(made[1].stop())
    assert listed(org, f"{query}&after={second}") == [first]
    assert listed(org, f"{query}&after={second}&order=oldest") == [third]
