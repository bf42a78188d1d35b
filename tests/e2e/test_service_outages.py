"""Any service may die or drain while sandboxes live and commands run."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from api import ok, read_events
from host import await_healthy, is_alive, kill, killed, start_workload
from stack import SERVICES, Stack, eventually, running

# Counts its runs, and waits in the middle of its output for a file named go.
PAUSING = (
    "echo run >> runs; seq 20000; until [ -e go ]; do sleep 0.02; done; seq 20001 40000; exit 5"
)
WHOLE_OUTPUT = "".join(f"{n}\n" for n in range(1, 40001))


@pytest.fixture(scope="module")
def stack():
    settings = {"DRAIN_TIMEOUT_MS": 30000, "AGENT_RETRY_MS": 30000, "LEADER_LEASE_MS": 600}
    with running(Stack(WARM_POOL_PROFILES='[{"size": 2}]', **settings)) as own:
        yield own


@pytest.fixture
def workspace(stack, sandbox):
    return stack.workspace_of(sandbox)


def stdout_of(events):
    return "".join(event["data"] for event in events if event["type"] == "stdout")


@pytest.mark.parametrize("service", SERVICES)
def test_sandboxes_outlive_a_killed_service(stack, sandbox, service):
    workload = start_workload(sandbox)
    # A pod that is starting when its manager dies holds its place in the pool until its deadline.
    eventually(lambda: len(stack.pod_rows("state = 'ready'")) == 2)
    kill(stack.pid_of(service))
    await_healthy(stack)
    assert sandbox.output("echo alive") == "alive\n"
    assert is_alive(workload)

    eventually(
        lambda: ok((new := stack.api.create()).stop()) and new.created["startup_metrics"]["warm"]
    )
    ok(stack.api.create(memory="128Mi").stop())
    eventually(lambda: stack.pod_rows("pool IS NULL") == [stack.pod_of(sandbox)])


def test_a_command_runs_once_and_whole_though_the_exec_proxy_dies(stack, sandbox, workspace):
    with ThreadPoolExecutor() as threads, sandbox.stream(PAUSING) as response:
        buffered = threads.submit(sandbox.run, PAUSING)
        events = read_events(response.iter_lines())
        first = next(events)
        eventually(lambda: (workspace / "runs").read_text() == "run\nrun\n")
        with killed(stack, "exec-proxy"):
            (workspace / "go").touch()
        *output, exited, _ = first, *events
    assert (stdout_of(output), exited["code"]) == (WHOLE_OUTPUT, 5)
    assert (buffered.result()["stdout"], buffered.result()["exit_code"]) == (WHOLE_OUTPUT, 5)
    assert sandbox.read("runs") == b"run\nrun\n"


def test_a_stream_resumes_on_another_gateway(stack, sandbox, workspace, new_replica):
    doomed = new_replica(stack, "api-gateway")
    before = []
    request = {"command": PAUSING, "stream": True}
    with doomed.api.stream("POST", f"{sandbox.path}/execute", json=request) as response:
        with pytest.raises(httpx.TransportError):
            for event in read_events(response.iter_lines()):
                before.append(event)
                doomed.process.kill()
    (workspace / "go").touch()

    headers = {"X-Execution-ID": response.headers["x-execution-id"]}
    with sandbox.stream(PAUSING, headers | {"Last-Event-ID": before[-1]["id"]}) as response:
        *after, exited, _ = read_events(response.iter_lines())
    assert (stdout_of(before + after), exited["code"]) == (WHOLE_OUTPUT, 5)
    assert sandbox.read("runs") == b"run\n"


@pytest.mark.parametrize("service", ["api-gateway", "exec-proxy"])
def test_a_draining_service_finishes_a_request_in_flight(stack, sandbox, workspace, service):
    pid, lines_before = stack.pid_of(service), len(stack.log(service))

    def messages():
        return [line["message"] for line in stack.log(service)[lines_before:]]

    with ThreadPoolExecutor() as threads:
        command = threads.submit(sandbox.run, PAUSING)
        eventually((workspace / "runs").exists)
        os.kill(pid, signal.SIGTERM)
        try:
            eventually(lambda: "draining" in messages())
            assert stack.operator_get(service, "/ready").status_code == 503
        finally:
            (workspace / "go").touch()
    assert (command.result()["stdout"], command.result()["exit_code"]) == (WHOLE_OUTPUT, 5)
    eventually(lambda: not is_alive(pid))
    assert "stopped" in messages()
    await_healthy(stack)
    ends = f"SELECT FROM events WHERE action = 'command.complete' AND sandbox_id = '{sandbox.id}'"
    # A gateway writes this a moment after its reply, but must do so before it exits.
    if service != "api-gateway":
        eventually(lambda: stack.sql(ends))
    assert len(stack.sql(ends)) == 1


def test_a_request_that_was_on_its_way_to_a_draining_gateway_is_answered(stack, new_replica):
    gateway = new_replica(stack, "api-gateway", DRAIN_GRACE_MS=30000)
    ok(gateway.api.get("/sandboxes"))
    gateway.process.terminate()
    eventually(lambda: "draining" in gateway.log.read_text())
    reply = gateway.api.get("/sandboxes")
    assert (reply.status_code, reply.headers["connection"]) == (200, "close")
    assert gateway.process.wait() == 0


def test_without_a_pool_manager_only_cold_creates_fail(stack):
    eventually(lambda: stack.redis("KEYS", "warm-pool:*:available:*") != [""])
    with killed(stack, "pool-manager"):
        sandbox = stack.api.create()
        assert sandbox.output("echo warm") == "warm\n"
        ok(sandbox.stop())
        cold = stack.api.post("/sandbox/create", json={"memory": "128Mi"})
        assert cold.status_code == 503 and int(cold.headers["retry-after"]) > 0
        assert ok(stack.api.get("/sandboxes"))["sandboxes"] == []


def test_a_stop_without_an_exec_proxy_still_ends_the_workload(stack, sandbox):
    workload = start_workload(sandbox)
    with killed(stack, "exec-proxy"):
        ok(sandbox.stop())
        eventually(lambda: not is_alive(workload))
