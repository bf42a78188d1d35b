"""Pods that do not start, start too late, or are of an image that has been replaced."""

import json
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from api import Sandbox, ok, refused
from host import frozen, held, kill
from stack import Stack, eventually, running


@pytest.fixture(scope="module")
def images():
    """Two images of this machine's /usr, told apart by a file among their certificates."""
    with tempfile.TemporaryDirectory(prefix="emberpod-images-") as directory:
        for name in ("old", "new"):
            (Path(directory) / name / "etc/ssl/certs" / name).mkdir(parents=True)
            (Path(directory) / name / "usr").symlink_to("/usr")
        subprocess.check_call(["chmod", "-R", "a+rX", directory])
        yield directory


@pytest.fixture(scope="module")
def stack(images):
    """Its own pool manager keeps no pool. Tests start replicas that do."""
    own = Stack(WARM_POOL_PROFILES="[]", LEADER_LEASE_MS=300, LOCAL_IMAGE_DIR=images)
    with running(own):
        yield own


@pytest.fixture(scope="module")
def silent_agent(tmp_path_factory):
    program = tmp_path_factory.mktemp("agent") / "silent"
    source = b"#include <unistd.h>\nint main(void) { sleep(120); }"
    subprocess.run(["cc", "-x", "c", "-", "-o", program], input=source, check=True)
    return program


def await_nothing_left(stack):
    live = "SELECT id FROM sandboxes WHERE ended_at IS NULL"
    eventually(lambda: not (stack.pod_rows() or stack.pod_directories() or stack.sql(live)))


@pytest.mark.parametrize("reason", ["exited with status 1", "does not answer"])
def test_a_create_with_a_broken_agent_says_why(stack, new_replica, silent_agent, reason):
    settings = {"AGENT_PATH": shutil.which("false")}
    if reason == "does not answer":
        settings = {"AGENT_PATH": silent_agent, "SANDBOX_START_TIMEOUT_MS": 300}
    manager = new_replica(stack, "pool-manager", **settings)
    api = new_replica(stack, "api-gateway", POOL_MANAGER_URL=manager.url).api
    for _ in range(3):
        error = refused(api.post("/sandbox/create", json={}), 503, "SANDBOX_START_FAILED")
        assert reason in error["message"]
    await_nothing_left(stack)


def test_two_leaders_do_not_flood_a_runtime_that_readies_nothing(stack, new_replica, silent_agent):
    settings = {
        "AGENT_PATH": silent_agent,
        "WARM_POOL_PROFILES": '[{"size": 25}]',
        "WARM_POOL_MAX_STARTING": 100,
        "SANDBOX_START_TIMEOUT_MS": 1000,
    }
    with frozen(stack, "reaper"):
        # Under different namespaces, each wins an election.
        both = [new_replica(stack, "pool-manager", False, NAMESPACE=n, **settings) for n in "ab"]
        eventually(lambda: len(stack.pod_rows("state = 'doomed'")) >= 25)
        for namespace in "ab" * 10:
            stack.redis("PUBLISH", f"notice:{namespace}:pool-shrank", "")
        eventually(lambda: all(manager.health()["leader"] for manager in both))
        assert len(stack.pod_rows()) == len(stack.pod_directories()) == 25

        health = next(h for m in both if (h := m.health())["pools"][0]["stalled"])
        assert health["status"] == "degraded"
        assert "did not start" in health["pools"][0]["error"]

    # Having backed off, each tries one pod at a time at most.
    eventually(lambda: len(stack.pod_rows()) <= 2)
    for manager in both:
        manager.stop()
    await_nothing_left(stack)


def test_a_stall_ends_when_another_leader_fills_the_pool(stack, new_replica):
    settings = {"WARM_POOL_PROFILES": '[{"size": 1}]', "NAMESPACE": "stall"}
    broken = new_replica(stack, "pool-manager", AGENT_PATH=shutil.which("false"), **settings)
    eventually(lambda: broken.health()["pools"][0]["stalled"])
    with frozen(stack, "pool-manager"):
        sound = new_replica(stack, "pool-manager", **settings | {"NAMESPACE": "sound"})
        eventually(lambda: broken.health()["status"] == "healthy")
    sound.stop()
    broken.stop()
    await_nothing_left(stack)


def test_a_new_leader_is_ready_though_the_last_left_a_pod_starting(stack, new_replica):
    settings = {"WARM_POOL_PROFILES": '[{"size": 1}]', "NAMESPACE": "succession"}
    with frozen(stack, "pool-manager"):
        last = new_replica(stack, "pool-manager", **settings)
        last.stop()
        stack.sql("UPDATE pods SET state = 'starting'")
        successor = new_replica(stack, "pool-manager", **settings)
        assert successor.health()["leader"]
        successor.stop()
    stack.sql("UPDATE pods SET deadline = now()")
    await_nothing_left(stack)


def test_a_changed_image_reaches_every_later_create(stack, new_replica):
    def release(image):
        profiles = json.dumps([{"name": "default", "size": 2, "image": image}])
        manager = new_replica(stack, "pool-manager", WARM_POOL_PROFILES=profiles)
        gateway = new_replica(
            stack, "api-gateway", SANDBOX_IMAGE=image, POOL_MANAGER_URL=manager.url
        )
        return manager, gateway.api

    def image_of(sandbox):
        return sandbox.output("ls /etc/ssl/certs").strip()

    with frozen(stack, "pool-manager"):
        old_manager, old_api = release("old")
        earlier = old_api.create()
        old_pods = eventually(lambda: len(pods := stack.pod_rows("state = 'ready'")) == 2 and pods)

        new_manager, new_api = release("new")
        during = new_api.create()
        old_manager.stop()
        eventually(lambda: not set(old_pods) & set(stack.pod_rows()))
        eventually(lambda: len(stack.pod_rows("state = 'ready'")) == 2)
        after = new_api.create()

    sandboxes = [Sandbox(stack.api, each.created) for each in (earlier, during, after)]
    assert [image_of(sandbox) for sandbox in sandboxes] == ["old", "new", "new"]
    new_manager.stop()
    for sandbox in sandboxes:
        ok(sandbox.stop())
    await_nothing_left(stack)


def test_a_client_that_dies_in_a_create_leaves_nothing_past_the_lifetime(stack):
    with held(stack, "INSERT ON pods") as await_write:
        with pytest.raises(httpx.ReadTimeout):
            timeout = httpx.Timeout(30, read=0.3)
            stack.api.post("/sandbox/create", json={"timeout_seconds": 1}, timeout=timeout)
        await_write()
    await_nothing_left(stack)


def test_a_gateway_that_dies_before_recording_its_pod_leaves_nothing(stack, new_replica):
    manager = new_replica(stack, "pool-manager", SANDBOX_START_TIMEOUT_MS=1500)
    gateway = new_replica(
        stack, "api-gateway", SANDBOX_START_TIMEOUT_MS=1500, POOL_MANAGER_URL=manager.url
    )
    request = {"json": {"timeout_seconds": 1}, "headers": {"Idempotency-Key": "unrecorded"}}
    with ThreadPoolExecutor() as threads, held(stack, "INSERT ON placements") as await_write:
        threads.submit(gateway.api.post, "/sandbox/create", **request)
        backend = await_write()
        kill(gateway.process.pid)
        assert len(stack.pod_directories()) == 1
        stack.sql(f"SELECT pg_terminate_backend({backend}, 10000)")

    await_nothing_left(stack)
    ok(stack.api.post("/sandbox/create", **request), 201)
    await_nothing_left(stack)


def test_a_sandbox_stopped_while_it_starts_leaves_no_pod(stack):
    with held(stack, "INSERT ON pods") as await_write:
        sandbox = stack.api.create(wait=False)
        await_write()
        ok(sandbox.stop())
    await_nothing_left(stack)
    assert refused(sandbox.stop(), 404, "SANDBOX_NOT_FOUND")["details"] == {"reason": "stopped"}
