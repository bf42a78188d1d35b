"""Two replicas of each service, a Postgres and a Redis, with a network between them."""

import contextlib
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from database import Database
from network import Network
from nodes import PATIENCE, Postgres, Redis, Service
from stack import SANITIZER_MARKS, SERVICES, clean_environment

POOL_SIZE = 2
SECRETS = ("SERVICE_TOKEN", "EXEC_AGENT_HMAC_SECRET", "SECRET_ENCRYPTION_KEY", "BOOTSTRAP_API_KEY")
# Leases and timeouts are short, so that a fault of a second or two outlasts them.
SETTINGS = {
    "WARM_POOL_ENABLED": "true",
    "WARM_POOL_PROFILES": f'[{{"size": {POOL_SIZE}}}]',
    "WARM_POOL_REUSE_IDLE_SECONDS": 2,
    "DATABASE_POOL_SIZE": 4,
    "DATABASE_TIMEOUT_MS": 1000,
    "HEARTBEAT_MS": 500,
    "AGENT_RETRY_MS": 1500,
    "LEADER_LEASE_MS": 1000,
    "JOB_LEASE_MS": 1500,
    "WEBHOOK_LEASE_MS": 1000,
    "PAUSE_TIMEOUT_MS": 5000,
    "DRAIN_TIMEOUT_MS": 500,
    "REAPER_INTERVAL_MS": 500,
    "BREAKER_COOLDOWN_MS": 500,
    "CHECKPOINT_COLLECT_INTERVAL_MS": 1000,
    "CHECKPOINT_GRACE_MS": 1000,
    "STORAGE_PROVIDER": "local",
}


def remove_pods(reaper):
    environment = clean_environment(**reaper.settings)
    stop_all = [*reaper.argv, "--stop-all"]
    subprocess.run(stop_all, env=environment, capture_output=True, check=True, timeout=PATIENCE)


class Deployment:
    url = ""  # `accounts` wants one. Clients choose among the gateways' sockets.

    def __init__(self, runtime, **settings):
        """`runtime` is a class like LocalRuntime. Use the result in a `with`."""
        self.dir = Path(tempfile.mkdtemp(prefix="emberpod-faults-", dir="/var/tmp"))
        self.dir.chmod(0o711)
        self.runtime_class = runtime
        self.settings = settings
        self.nodes = {}

    def __enter__(self):
        with contextlib.ExitStack() as self.scope:
            self.scope.callback(shutil.rmtree, self.dir)
            self.scope.callback(self.check_processes)
            self.start()
            self.scope = self.scope.pop_all()
        return self

    def __exit__(self, *failure):
        self.scope.close()

    def start(self):
        for name in ("logs", "links"):
            (self.dir / name).mkdir(0o700)
        self.network = self.scope.enter_context(contextlib.closing(Network()))
        self.runtime = self.scope.enter_context(contextlib.closing(self.runtime_class(self)))
        self.postgres, self.redis = stores = Postgres(self.dir), Redis(self.dir)
        self.launch(stores)
        self.database_url = self.postgres.url
        self.database = Database(lambda: self.database_url)
        self.scope.callback(self.database.close)

        shared = SETTINGS | {"STORAGE_DIR": self.dir / "blobs"}
        shared |= {name: secrets.token_hex(32) for name in SECRETS}
        shared["EGRESS_PROXY_URL"] = self.runtime.route_egress(self.sockets_of("egress-proxy"))
        services = [
            Service(self.dir, service, name, **shared | self.settings_of(name))
            for service in SERVICES
            for name in self.sockets_of(service)
        ]
        self.scope.callback(remove_pods, next(s for s in services if s.service == "reaper"))
        self.launch(services)

    def launch(self, nodes):
        for node in nodes:
            self.nodes[node.name] = node
            node.start()
            self.scope.callback(node.stop)
        for node in nodes:
            node.await_ready()

    def sockets_of(self, service):
        return {f"{service}-{n}": self.dir / f"{service}-{n}.sock" for n in (1, 2)}

    def settings_of(self, name):
        """Each replica has relays of its own, so that it can be cut off alone."""
        links = self.dir / "links" / name
        links.mkdir()

        def route(socket, backends):
            return f"unix://{self.network.route(name, links / socket, backends)}"

        route(self.postgres.socket.name, {"postgres": self.postgres.socket})
        own = {
            "DATABASE_URL": Postgres.url_through(links),
            "REDIS_URL": route("redis", {"redis": self.redis.socket}),
            "EXEC_PROXY_URL": route("exec", self.sockets_of("exec-proxy")),
            "POOL_MANAGER_URL": route("pools", self.sockets_of("pool-manager")),
        }
        return own | self.runtime.settings_of(name) | self.settings

    def replicas(self, service):
        return [self.nodes[name] for name in self.sockets_of(service)]

    def sql(self, statement):
        return self.database.run(statement)

    def column(self, statement):
        return [value for row in self.sql(statement) for value in row.values()]

    def check_processes(self):
        """None may have ended by itself, or with a sanitizer's report."""
        for node in self.nodes.values():
            text = node.log.read_text(errors="replace")
            found = [text.index(mark) for mark in SANITIZER_MARKS if mark in text]
            assert not found, f"{node.name}: {text[max(min(found) - 200, 0) :][:6000]}"
            assert not node.crashes, f"{node.name} ended with {node.crashes}: {text[-2000:]}"
