"""A real local stack for tests: `emberpod up`, with ways to look behind its API."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote

import httpx

from api import Api
from database import Database
from mock_dns import confinement

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("EMBERPOD_BIN", ROOT / "build/asan/bin")).resolve()
SERVICES = ("api-gateway", "exec-proxy", "pool-manager", "reaper", "egress-proxy", "worker")
SANITIZER_MARKS = ("AddressSanitizer", "LeakSanitizer", "runtime error:", "Assertion `")


def eventually(check, seconds=20):
    """Returns the first true result of `check`. The bound is for hangs, not a test of speed."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {check}"
        time.sleep(0.02)
    return result


def clean_environment(**settings):
    """Nothing of the developer's own stack or settings reaches a test, nor a test the network."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    return kept | confinement() | {name: str(value) for name, value in settings.items()}


@functools.cache
def used_state():
    """The state directory of a stack that ran once. A copy of it saves running initdb."""
    first = Stack(WARM_POOL_ENABLED="false")
    atexit.register(shutil.rmtree, first.dir)
    first.cli("up", "--detach", "--port", "0")
    first.attach().database.hasten_logins(first.secrets()["postgres_password"])
    first.down()
    return first.dir


class Stack:
    burst = 50  # how many sandboxes can start at once within the start timeout

    def __init__(self, **settings):
        self.settings = settings
        # On a disk, as a real state directory is. /tmp is often in memory.
        self.dir = Path(tempfile.mkdtemp(prefix="emberpod-test-", dir="/var/tmp"))
        self.dir.chmod(0o711)
        self.bin = BIN
        self.identity = {}  # the user and groups that run it, as subprocess takes them
        self.api = None
        self.database = Database(lambda: self.database_url)

    def cli(self, command, *arguments, check=True):
        done = subprocess.run(
            [self.bin / "emberpod", command, "--dir", self.dir, *arguments],
            env=clean_environment(**self.settings),
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
            **self.identity,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def seed(self):
        """Gives a new state directory its secrets and an empty database."""
        if (self.dir / "secrets.json").exists():
            return
        sources = [used_state() / name for name in ("secrets.json", "postgres")]
        subprocess.check_call(["cp", "-a", *sources, self.dir])
        if self.identity:
            owner = "{user}:{group}".format(**self.identity)
            subprocess.check_call(["chown", "-R", owner, self.dir])

    def up(self):
        self.seed()
        self.cli("up", "--detach", "--port", "0")
        return self.attach()

    def attach(self):
        """Finds the API and the stores of a stack that has just come up."""
        exports = dict(
            line.removeprefix("export ").split("=", 1)
            for line in self.cli("env").stdout.splitlines()
        )
        self.url = exports["EMBERPOD_URL"].strip("'")
        self.key = exports["EMBERPOD_API_KEY"].strip("'")
        self.disconnect()
        self.api = Api(self.url, self.key)
        environment = self.environment_of("reaper")
        self.database_url = environment["DATABASE_URL"]
        self.redis_url = environment["REDIS_URL"]
        self.run_dir = (self.dir / "run").resolve()
        return self

    def secrets(self):
        return json.loads((self.dir / "secrets.json").read_text())

    def disconnect(self):
        self.database.close()
        if self.api:
            self.api.close()

    def down(self):
        self.disconnect()
        self.cli("down")

    def destroy(self):
        """Stops it, and fails if any log has a secret or a sanitizer's report, leaks included."""
        try:
            self.down()
            for log in sorted(self.dir.glob("logs/*")):
                text = log.read_text(errors="replace")
                found = [text.index(mark) for mark in SANITIZER_MARKS if mark in text]
                assert not found, f"{log.name}: {text[max(min(found) - 200, 0) :][:6000]}"
                shown = [name for name, secret in self.secrets().items() if secret in text]
                assert not shown, f"{log.name} shows {shown}"
        finally:
            shutil.rmtree(self.dir)

    def component(self, name):
        status = json.loads(self.cli("status", "--json", check=False).stdout)
        return next(each for each in status["components"] if each["name"] == name)

    def pid_of(self, name):
        """Unlike `status`, this does not wait for a component that is frozen."""
        components = json.loads((self.dir / "run/manifest.json").read_text())["components"]
        return next(each["pid"] for each in components if each["name"] == name)

    def environment_of(self, service):
        pairs = Path(f"/proc/{self.pid_of(service)}/environ").read_text().split("\0")
        return dict(pair.split("=", 1) for pair in pairs if pair)

    def operator_get(self, service, path):
        """From the port that has /metrics, /health and /ready."""
        return httpx.get(self.component(service)["metrics_url"] + path, trust_env=False)

    def health(self, service):
        return self.operator_get(service, "/health").json()

    def log_text(self, service):
        return (self.dir / f"logs/{service}.log").read_text()

    def log(self, service):
        return [json.loads(line) for line in self.log_text(service).splitlines()]

    def sql(self, statement):
        """Runs one statement. A SELECT gives its rows as dicts."""
        return self.database.run(statement)

    def redis(self, *command):
        """Runs one command, and gives the lines of its reply."""
        password, socket = self.redis_url.removeprefix("unix://:").rsplit("@", 1)
        return subprocess.check_output(
            ["redis-cli", "-s", socket, *command],
            env=clean_environment(REDISCLI_AUTH=unquote(password)),
            text=True,
            timeout=30,
        ).splitlines()

    def pod_of(self, sandbox):
        return self.sql(f"SELECT pod_id FROM sandboxes WHERE id = '{sandbox.id}'")[0]["pod_id"]

    def pod_rows(self, condition="true"):
        """The ids of the pods whose rows meet the condition, oldest first."""
        rows = self.sql(f"SELECT id FROM pods WHERE {condition} ORDER BY created_at")
        return [row["id"] for row in rows]

    def workspace_of(self, sandbox):
        """Its /workspace, by a way that needs no service."""
        return self.dir / "sandboxes/pods" / self.pod_of(sandbox) / "files/workspace"

    def pod_directories(self):
        return sorted(os.listdir(self.dir / "sandboxes/pods"))


@contextlib.contextmanager
def running(stack):
    try:
        yield stack.up()
    finally:
        stack.destroy()
