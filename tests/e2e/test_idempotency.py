"""A request that is repeated under one Idempotency-Key takes effect once."""

import uuid

import pytest

from accounts import organization
from api import Sandbox, at_once, joined, ok, refused


@pytest.fixture(scope="module")
def org(stack):
    with organization(stack) as client:
        yield client


@pytest.fixture
def key():
    return {"Idempotency-Key": f"é ' {uuid.uuid4()}".encode()}


def twins(send, status):
    """Sends eight at once and one more afterwards, and gives the one body that they agree on."""
    replies = at_once(8, lambda _: send())
    expected = ok(send(), status)
    for reply in replies:
        if reply.status_code == 503:
            error = refused(reply, 503, "SERVICE_UNAVAILABLE")
            assert error["details"] == {"reason": "idempotency_in_progress"}
        else:
            assert ok(reply, status) == expected
    return expected


@pytest.mark.parametrize("fields", [{}, {"memory": "300Mi"}, {"wait": False}], ids=str)
@pytest.mark.parametrize("quota", [1, "NULL"])
def test_create(stack, key, fields, quota):
    with organization(stack, sandboxes=quota) as client:
        created = twins(lambda: client.post("/sandbox/create", json=fields, headers=key), 201)
        (only,) = ok(client.get("/sandboxes"))["sandboxes"]
        assert only["sandbox_id"] == created["sandbox_id"]


def test_a_replay_is_marked_and_ignores_the_order_of_fields(org, key):
    first = org.post("/sandbox/create", headers=key, json={"cpus": 2, "env": {"A": "1", "B": "2"}})
    again = org.post("/sandbox/create", headers=key, json={"env": {"B": "2", "A": "1"}, "cpus": 2})
    assert ok(again, 201) == ok(first, 201)
    assert "idempotent-replayed" not in first.headers
    assert again.headers["idempotent-replayed"] == "true"


def test_a_key_belongs_to_one_request_of_one_organization(api, org, key):
    sandbox = Sandbox(org, ok(org.post("/sandbox/create", headers=key), 201))
    other_body = org.post("/sandbox/create", json={"timeout_seconds": 5}, headers=key)
    refused(other_body, 409, "IDEMPOTENCY_KEY_REUSED")
    refused(org.post(f"{sandbox.path}/stop", headers=key), 409, "IDEMPOTENCY_KEY_REUSED")
    foreign = Sandbox(api, ok(api.post("/sandbox/create", headers=key), 201))
    assert foreign.id != sandbox.id
    ok(foreign.stop())


def test_a_refused_create_leaves_its_key_free(org, key):
    for _ in range(2):
        response = org.post("/sandbox/create", json={"isolation": "kata"}, headers=key)
        refused(response, 400, "FEATURE_DISABLED")
    ok(org.post("/sandbox/create", headers=key), 201)


def test_extend(org, key):
    sandbox = org.create()

    def extend(seconds):
        return org.post(f"{sandbox.path}/extend", json={"additional_seconds": seconds}, headers=key)

    extended = twins(lambda: extend(60), 200)
    refused(extend(61), 409, "IDEMPOTENCY_KEY_REUSED")
    assert ok(org.get(sandbox.path)) == extended != sandbox.created


@pytest.mark.parametrize("method, suffix", [("POST", "/stop"), ("DELETE", "")])
def test_stop(org, key, method, suffix):
    sandbox = org.create()
    assert twins(lambda: org.request(method, sandbox.path + suffix, headers=key), 200)["success"]
    refused(sandbox.stop(), 404, "SANDBOX_NOT_FOUND")


def test_execute(sandbox, key):
    command = "echo ran >> log; cat; echo $RANDOM; exit 3"
    fields = {"stdin": "in", "env": {"A": "1", "B": "2"}}
    result = twins(lambda: sandbox.execute(command, key, **fields), 200)
    assert result["exit_code"] == 3
    assert joined(sandbox.events(command, key, **fields)) == result["stdout"]
    assert sandbox.run(command, headers=key, stdin="in", env={"B": "2", "A": "1"}) == result
    for change in ({"stdin": "other"}, {"env": {"A": "2"}}, {"cwd": "/tmp"}, {"command": "true"}):
        response = sandbox.execute(headers=key, **{"command": command} | fields | change)
        refused(response, 409, "IDEMPOTENCY_KEY_REUSED")
    assert sandbox.read("log") == b"ran\n"


@pytest.mark.parametrize("value", [b"", b"x" * 256, b"\xff"], ids=["empty", "long", "binary"])
def test_a_bad_key_is_named(org, value):
    response = org.post("/sandbox/create", headers={"Idempotency-Key": value})
    assert "Idempotency-Key" in refused(response, 400, "VALIDATION_ERROR")["message"]
