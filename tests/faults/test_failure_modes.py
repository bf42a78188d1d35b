"""Failures that need two replicas or a network between them. docs/failures.md has the others."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from api import Sandbox, joined, ok, read_events, refused
from checker import check
from deployment import POOL_SIZE, SETTINGS
from host import locked
from mcp_servers import Server
from network import DEAFEN
from nodes import PATIENCE
from stack import SERVICES, eventually
from trial import Trial


@pytest.fixture(scope="module")
def trial(deployment, request):
    """All that these tests do goes before the checker too. One that failed left things behind."""
    with Trial(deployment, organizations=[(None, 1)]) as shared:
        yield shared
        if not request.session.testsfailed:
            assert check(shared.conclude()) == {}


@pytest.fixture
def tenant(trial):
    return trial.tenants[0]


def through(trial, gateway):
    return trial.tenant(trial.tenants[0].client.org, gateways=[gateway])


def pod_of(deployment, sandbox):
    return deployment.column(f"SELECT pod_id FROM sandboxes WHERE id = '{sandbox}'")[0]


def leaders(deployment):
    return [
        each for each in deployment.replicas("pool-manager") if each.gauge("emberpod_pool_leader")
    ]


def await_full_pool(deployment):
    def is_full():
        states = deployment.column("SELECT state FROM pods WHERE pool = shape")
        assert len(states) <= POOL_SIZE
        return states == ["ready"] * POOL_SIZE

    eventually(is_full, PATIENCE)


def refusals(tenant, kind):
    """The messages that the latest such operation got on its way."""
    attempts = tenant.client.history.acknowledged(kind)[-1].attempts
    return "; ".join(attempt.get("message", "") for attempt in attempts)


def is_warm(tenant):
    sandbox = tenant.create()
    created = tenant.client.history.acknowledged("create")[-1]
    tenant.stop(sandbox)
    return created.reply["startup_metrics"]["warm"]


def test_everything_works_with_one_replica_of_each_service_dead(deployment, trial):
    tenant = through(trial, deployment.nodes["api-gateway-2"])
    with contextlib.ExitStack() as outages:
        for service in SERVICES:
            outages.enter_context(deployment.nodes[f"{service}-1"].killed())
        sandbox = tenant.create(memory="200Mi")
        for step in (tenant.stream, tenant.write, tenant.fork, tenant.pause_and_resume):
            step(sandbox)
        assert tenant.fetch(sandbox).reply["stdout"] == "hello"
        pod = pod_of(deployment, sandbox)
        tenant.inspect(sandbox)
        tenant.stop(sandbox)
        eventually(lambda: pod not in deployment.runtime.pods(), PATIENCE)
        eventually(lambda: is_warm(tenant), PATIENCE)
    for node in deployment.nodes.values():
        node.await_ready()


def test_a_partitioned_leader_is_replaced_and_the_pool_never_overflows(deployment, tenant):
    (old,) = eventually(lambda: len(found := leaders(deployment)) == 1 and found, PATIENCE)
    (new,) = set(deployment.replicas("pool-manager")) - {old}
    with deployment.network.cut(old.name, "stall", ["redis"]):
        eventually(lambda: new in leaders(deployment), PATIENCE)
        for _ in range(POOL_SIZE + 1):
            eventually(lambda: is_warm(tenant), PATIENCE)
            await_full_pool(deployment)
    eventually(lambda: len(leaders(deployment)) == 1, PATIENCE)
    await_full_pool(deployment)


def test_a_leader_that_loses_postgres_hands_on_the_pools_and_its_callers(deployment, trial, tenant):
    (old,) = eventually(lambda: len(found := leaders(deployment)) == 1 and found, PATIENCE)
    (new,) = set(deployment.replicas("pool-manager")) - {old}
    with new.killed():
        for gateway in deployment.replicas("api-gateway"):
            caller = through(trial, gateway)
            caller.stop(caller.create(memory="200Mi"))
    new.await_ready()
    with deployment.network.cut(old.name, "refuse", ["postgres"]):
        tenant.stop(tenant.create(memory="200Mi"))
        eventually(lambda: leaders(deployment) == [new], PATIENCE)
        eventually(lambda: is_warm(tenant), PATIENCE)
        await_full_pool(deployment)


@pytest.mark.parametrize("service", ["exec-proxy", "pool-manager"])
def test_a_create_goes_on_when_the_replica_that_it_calls_falls_silent(deployment, trial, service):
    gateway = deployment.nodes["api-gateway-1"]
    tenant = through(trial, gateway)
    tenant.client.first_timeout = PATIENCE  # or it would leave before the reply that is judged
    tenant.stop(tenant.create(memory="200Mi"))
    with deployment.network.cut(gateway.name, "silence", deployment.sockets_of(service)):
        sandbox = tenant.create(memory="200Mi")
    assert f"the {service.replace('-', ' ')} is unavailable" not in refusals(tenant, "create")
    tenant.stop(sandbox)


def test_a_write_that_is_repeated_does_not_undo_a_later_one(deployment, trial):
    node = deployment.nodes["api-gateway-1"]
    tenant = through(trial, node)
    sandbox = tenant.create()
    box = Sandbox(tenant.client.gateways[node.name], {"sandbox_id": sandbox})
    note = deployment.dir / f"sandboxes/pods/{pod_of(deployment, sandbox)}/files/workspace/note"
    proxies = deployment.sockets_of("exec-proxy")
    with deployment.network.cut(node.name, DEAFEN, proxies), ThreadPoolExecutor() as threads:
        write = threads.submit(box.write, {"note": b"old"})
        eventually(note.exists, PATIENCE)
        note.write_text("new")
        ok(write.result())
    assert note.read_text() == "new"
    tenant.stop(sandbox)


@pytest.mark.parametrize("manner", ["refuse", "silence"])
def test_a_stream_outlives_the_connection_to_its_agent(deployment, tenant, manner):
    sandbox = tenant.create()
    pod = pod_of(deployment, sandbox)
    (address,) = deployment.column(f"SELECT address FROM pods WHERE id = '{pod}'")
    socket = Path(address.removeprefix("unix:"))
    agent = socket.rename(deployment.dir / pod)
    deployment.network.route("proxies", socket, {pod: agent})
    for proxy in deployment.replicas("exec-proxy"):
        with proxy.killed():
            pass
    for proxy in deployment.replicas("exec-proxy"):
        proxy.await_ready()

    go = deployment.dir / f"sandboxes/pods/{pod}/files/workspace/go"
    body = {"command": "echo 1; until [ -e go ]; do sleep 0.02; done; echo 2", "stream": True}
    gateway = tenant.client.gateways["api-gateway-1"]
    path = f"/sandbox/{sandbox}/execute"
    with gateway.stream("POST", path, json=body, timeout=PATIENCE) as response:
        events = read_events(response.iter_lines())
        first = next(events)
        with contextlib.ExitStack() as cut:
            cut.enter_context(deployment.network.cut(pod, manner))
            if manner == "refuse":
                cut.close()
            go.touch()
            *rest, exited, _ = events
    assert (joined([first, *rest]), exited["code"]) == ("1\n2\n", 0)
    tenant.stop(sandbox)


@contextlib.contextmanager
def restarted_with(node, **settings):
    usual = node.settings
    try:
        with node.drained():
            node.settings = usual | settings
        node.await_ready()
        yield
    finally:
        with node.drained():
            node.settings = usual
        node.await_ready()


def test_a_quiet_mcp_call_outlives_its_connection_to_the_exec_proxy(deployment, trial):
    node = deployment.nodes["api-gateway-1"]
    tenant = through(trial, node)
    gateway = tenant.client.gateways[node.name]
    with restarted_with(node, HEARTBEAT_MS=60000), ThreadPoolExecutor() as threads:
        sandbox = tenant.create()
        server = Server(SimpleNamespace(api=gateway, path=f"/sandbox/{sandbox}"))
        call = threads.submit(server.call, "hang")
        eventually(lambda: "hanging" in server.logs(), PATIENCE)
        time.sleep(SETTINGS["AGENT_RETRY_MS"] / 1000)
        with deployment.network.cut(node.name, "refuse", deployment.sockets_of("exec-proxy")):
            pass
        ok(server.stop())
        refused(call.result(), 409, "MCP_SERVER_NOT_RUNNING")
    tenant.stop(sandbox)


@pytest.mark.parametrize("name, table", [("worker-1", "jobs"), ("api-gateway-1", "organizations")])
def test_a_service_outwaits_a_postgres_that_fails_after_the_migrations(deployment, name, table):
    node = deployment.nodes[name]
    with contextlib.ExitStack() as outage:
        with node.drained():
            outage.enter_context(locked(deployment, table))
            earlier = len(node.log.read_text())
        failures = ("Postgres could not run a statement", "it did not answer in time")
        eventually(lambda: any(each in node.log.read_text()[earlier:] for each in failures), 60)
    node.await_ready()


def test_redis_keeps_no_pool_whose_pods_are_all_gone(deployment):
    """As an organization's pool of used pods can be, after a rollback."""
    key = "warm-pool:emberpod:available:shape:org"
    assert deployment.redis.command("ZADD", key, "1", "podgone 2 unix:/gone") == ["1"]
    eventually(lambda: deployment.redis.command("EXISTS", key) == ["0"], PATIENCE)


def execute_without_postgres(deployment, tenant, sandbox):
    with deployment.network.cut("api-gateway-1", "refuse", ["postgres"]):
        gateway = tenant.client.gateways["api-gateway-1"]
        response = gateway.post(f"/sandbox/{sandbox}/execute", json={"command": "true"})
    return response


def test_a_gateway_without_postgres_does_not_call_a_resumed_sandbox_paused(deployment, trial):
    first, second = (through(trial, each) for each in deployment.replicas("api-gateway"))
    sandbox = first.create()
    first.ask("pause", sandbox, "pause")
    second.ask("resume", sandbox, "resume")
    refused(execute_without_postgres(deployment, first, sandbox), 503, "SERVICE_UNAVAILABLE")
    first.finish(sandbox)


def test_a_gateway_without_postgres_does_not_call_an_extended_sandbox_expired(deployment, trial):
    first, second = (through(trial, each) for each in deployment.replicas("api-gateway"))
    sandbox = first.create()
    end = f"UPDATE sandboxes SET expires_at = now() + interval '{{}}' WHERE id = '{sandbox}'"
    # An extension that commits just after the first gateway has read the old end.
    with contextlib.ExitStack() as outages:
        for reaper in deployment.replicas("reaper"):
            outages.enter_context(reaper.frozen())
        deployment.sql(end.format("0 s"))
        gateway = first.client.gateways["api-gateway-1"]
        eventually(lambda: gateway.get(f"/sandbox/{sandbox}").status_code == 404, PATIENCE)
        deployment.sql(end.format("1 h"))
    refused(execute_without_postgres(deployment, first, sandbox), 503, "SERVICE_UNAVAILABLE")
    second.finish(sandbox)
