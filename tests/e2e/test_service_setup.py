"""Settings, credentials and migrations: what a service needs before it serves."""

import subprocess
from urllib.parse import quote

import httpx
import pytest

from stack import BIN, SERVICES, clean_environment, eventually

SECRET = "s3cr3t"
AWKWARD_PASSWORD = f"{SECRET} @:/?#%&=+é{SECRET}"


@pytest.fixture(scope="module")
def environments(stack):
    return {service: stack.environment_of(service) for service in SERVICES}


@pytest.mark.parametrize(
    ("service", "variable", "value"),
    [
        ("api-gateway", "DATABASE_URL", ""),
        ("api-gateway", "DATABASE_URL", f"mysql://user:{SECRET}@localhost/db"),
        ("api-gateway", "DATABASE_URL", f"postgres://user:a@{SECRET}@/db?host=/nowhere"),
        ("api-gateway", "DATABASE_URL", f"postgres://user:{SECRET}/a@/db?host=/nowhere"),
        ("api-gateway", "DATABASE_URL", f"postgres://user:{SECRET}%@/db?host=/nowhere"),
        ("api-gateway", "REDIS_URL", f"http://:{SECRET}@localhost"),
        ("api-gateway", "REDIS_URL", f"redis://:{SECRET}"),
        ("api-gateway", "EXEC_PROXY_URL", f"user:{SECRET}@localhost"),
        ("api-gateway", "BOOTSTRAP_API_KEY", SECRET),
        ("api-gateway", "DEFAULT_TIMEOUT", "0"),
        ("api-gateway", "DEFAULT_MEMORY", "65Gi"),
        ("api-gateway", "METRICS_ADDRESS", "127.0.0.1:70000"),
        ("exec-proxy", "SERVICE_TOKEN", SECRET),
        ("exec-proxy", "EXEC_AGENT_HMAC_SECRET", SECRET),
        ("exec-proxy", "LOG_LEVEL", "loud"),
        ("exec-proxy", "NAMESPACE", "a:b"),
        ("pool-manager", "WARM_POOL_PROFILES", "[{"),
        ("pool-manager", "WARM_POOL_PROFILES", '[{"size": 1, "memroy": "1Gi"}]'),
        ("pool-manager", "WARM_POOL_PROFILES", '[{"size": -1}]'),
        ("pool-manager", "WARM_POOL_PROFILES", '[{"size": 1, "isolation": "gvisor"}]'),
        ("pool-manager", "SANDBOX_IMAGE", "absent"),
        ("pool-manager", "DEFAULT_CPUS", "17"),
        ("pool-manager", "AGENT_PATH", "/nowhere"),
        ("reaper", "SANDBOX_RUNTIME", "docker"),
        ("reaper", "REAPER_INTERVAL_MS", "soon"),
    ],
)
def test_a_bad_setting_stops_start_up_and_is_named(environments, service, variable, value):
    addresses = {"LISTEN_ADDRESS": "127.0.0.1:0", "METRICS_ADDRESS": "127.0.0.1:0"}
    done = subprocess.run(
        [BIN / f"emberpod-{service}"],
        env=environments[service] | addresses | {variable: value},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=20,
    )
    assert done.returncode > 0
    assert variable in done.stdout
    assert SECRET not in done.stdout


@pytest.mark.parametrize(("service", "path"), [("exec-proxy", "/agent"), ("pool-manager", "/pods")])
def test_a_service_refuses_a_caller_without_its_token(stack, service, path):
    token = stack.secrets()["service_token"]
    transport = httpx.HTTPTransport(uds=f"{stack.run_dir}/{service}.sock")
    with httpx.Client(transport=transport, base_url="http://localhost") as client:

        def status(headers):
            return client.post(path, headers=headers, json={"cpus": "many"}).status_code

        assert status({}) == 401
        for wrong in ("", token[:-1], token + "a", stack.key):
            assert status({"x-service-token": wrong}) == 401
        assert status({"x-service-token": token}) == 400


def test_the_stores_need_their_passwords(stack):
    def run(*command):
        done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "NOAUTH" in run("redis-cli", "-s", stack.run_dir / "redis.sock", "PING")
    without = stack.database_url.replace(f":{stack.secrets()['postgres_password']}", "")
    assert "no password supplied" in run("psql", "-Xw", without, "-c", "SELECT 1")


def test_sockets_and_secrets_are_private(stack, sandbox):
    names = ("redis.sock", "exec-proxy.sock", "pool-manager.sock", "postgres-socket")
    paths = [stack.run_dir / name for name in (*names, f"pods/{stack.pod_of(sandbox)}")]
    for path in (*paths, stack.dir / "secrets.json"):
        assert not path.stat().st_mode & 0o077, path


def urls_for(stack, user, password):
    secrets, login = stack.secrets(), f"{user}:{quote(password, safe='')}"
    return {
        "DATABASE_URL": stack.database_url.replace(
            f"emberpod:{secrets['postgres_password']}", login
        ),
        "REDIS_URL": stack.redis_url.replace(f":{secrets['redis_password']}", login),
    }


def test_a_password_may_hold_any_character(stack, new_replica):
    stack.sql(f"CREATE ROLE awkward LOGIN SUPERUSER PASSWORD '{AWKWARD_PASSWORD}'")
    stack.redis("ACL", "SETUSER", "awkward", "on", f">{AWKWARD_PASSWORD}", "~*", "&*", "+@all")
    gateway = new_replica(stack, "api-gateway", **urls_for(stack, "awkward", AWKWARD_PASSWORD))
    eventually(lambda: "disconnected" not in gateway.health().values())
    assert gateway.api.get("/sandboxes").status_code == 200
    assert SECRET not in gateway.log.read_text()


def test_a_wrong_password_is_reported_even_if_the_stores_were_away_at_first(
    stack, new_replica, tmp_path
):
    link = tmp_path / "run"
    urls = urls_for(stack, "emberpod", SECRET).items()
    late = {name: url.replace(str(stack.run_dir), str(link)) for name, url in urls}
    gateway = new_replica(stack, "api-gateway", wait=False, **late)
    eventually(lambda: gateway.log.read_text().count("is unavailable") >= 2)
    link.symlink_to(stack.run_dir)

    for cause in ("password authentication failed", "WRONGPASS"):
        eventually(lambda cause=cause: cause in gateway.log.read_text())
    assert not gateway.is_ready()
    assert SECRET not in gateway.log.read_text()


def test_several_services_migrate_at_once(stack, new_replica):
    stack.sql("CREATE DATABASE unmigrated")
    url = stack.database_url.replace("/postgres?", "/unmigrated?")

    def ask(query):
        return subprocess.check_output(["psql", "-XAt", url, "-c", query], text=True).strip()

    # They queue behind the migrations' lock, and all go on when its holder leaves.
    with subprocess.Popen(["psql", "-XAt", url], stdin=subprocess.PIPE, text=True) as holder:
        print("SELECT pg_advisory_lock(0, 0);", file=holder.stdin, flush=True)
        locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = 0"
        eventually(lambda: ask(locks) == "1")
        replicas = [
            new_replica(stack, service, wait=False, DATABASE_URL=url, NAMESPACE="unmigrated")
            for service in ("api-gateway", "api-gateway", "api-gateway", "exec-proxy")
        ]
        eventually(lambda: ask(locks) == "5")
    for replica in replicas:
        replica.ready()
        assert '"level":"error"' not in replica.log.read_text()
    assert ask("SELECT count(*) FROM organizations") == "1"
    assert replicas[0].api.get("/sandboxes").status_code == 200
