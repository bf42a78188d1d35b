"""The processes of a deployment. Nothing restarts one but the test that ended it."""

import contextlib
import os
import pwd
import signal
import subprocess
from pathlib import Path

import httpx
import psycopg

from host import family, freeze, kill, signal_all
from stack import BIN, clean_environment, eventually

# For hangs. Nothing here is a test of speed.
PATIENCE = 120


def local_client(socket, **options):
    transport = httpx.HTTPTransport(uds=str(socket), verify=False)
    return httpx.Client(transport=transport, trust_env=False, **options)


class Node:
    identity = {}
    stop_signal = signal.SIGTERM

    def __init__(self, directory, name, argv, **settings):
        self.name = name
        self.argv = argv
        self.settings = settings
        self.log = directory / f"logs/{name}.log"
        self.process = None
        self.crashes = []  # exit statuses that no test asked for

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.argv,
                env=clean_environment(**self.settings),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self.identity,
            )

    def await_ready(self):
        eventually(lambda: self.process.poll() is not None or self.is_ready(), PATIENCE)
        assert self.process.poll() is None, self.log.read_text()[-2000:]

    def freeze(self):
        """Gives the pids that it has stopped."""
        freeze(self.process.pid)
        return [self.process.pid]

    def kill(self):
        if self.process.poll() is None:
            kill(*self.freeze())
        if self.process.wait() != -signal.SIGKILL:
            self.crashes.append(self.process.returncode)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        try:
            if self.process.wait(PATIENCE) != 0:
                self.crashes.append(self.process.returncode)
        finally:
            self.process.kill()

    @contextlib.contextmanager
    def ended_by(self, end):
        end()
        try:
            yield
        finally:
            self.start()

    def killed(self):
        return self.ended_by(self.kill)

    def drained(self):
        return self.ended_by(self.stop)

    @contextlib.contextmanager
    def frozen(self):
        pids = self.freeze()
        try:
            yield
        finally:
            signal_all(pids, signal.SIGCONT)


class Service(Node):
    def __init__(self, directory, service, name, **settings):
        self.service = service
        self.socket = directory / f"{name}.sock"
        self.metrics_socket = directory / f"{name}.metrics"
        settings["LISTEN_ADDRESS"] = f"unix:{self.socket}"
        settings["METRICS_ADDRESS"] = f"unix:{self.metrics_socket}"
        super().__init__(directory, name, [BIN / f"emberpod-{service}"], **settings)

    def operator_get(self, path):
        with local_client(self.metrics_socket, timeout=PATIENCE) as client:
            return client.get(f"http://localhost{path}")

    def is_ready(self):
        with contextlib.suppress(httpx.TransportError):
            return self.operator_get("/ready").is_success

    def health(self):
        return self.operator_get("/health").json()

    def gauge(self, name):
        lines = self.operator_get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name + "{"))


class Postgres(Node):
    stop_signal = signal.SIGINT

    def __init__(self, directory):
        self.home = directory / "postgres"
        self.home.mkdir(0o700)
        if os.geteuid() == 0:
            user = pwd.getpwnam("postgres")
            self.identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            os.chown(self.home, user.pw_uid, user.pw_gid)
        versions = Path("/usr/lib/postgresql").glob("*/bin/postgres")
        server = max(versions, key=lambda path: int(path.parts[-3]))
        self.socket = self.home / ".s.PGSQL.5432"
        self.url = self.url_through(self.home)
        data = ["-D", self.home / "data"]
        subprocess.run(
            [server.with_name("initdb"), *data, "-U", "emberpod", "-EUTF8", "--no-locale", "-N"],
            cwd="/",
            check=True,
            capture_output=True,
            **self.identity,
        )
        options = ["--listen_addresses=", "--max_connections=200", "--shared_buffers=32MB"]
        options += ["--dynamic_shared_memory_type=mmap"]
        super().__init__(directory, "postgres", [server, *data, "-k", self.home, *options])

    @staticmethod
    def url_through(directory):
        return f"postgresql://emberpod@/postgres?host={directory}"

    def is_ready(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True

    def freeze(self):
        super().freeze()
        freeze(*(pids := family(self.process.pid)))
        return pids


class Redis(Node):
    def __init__(self, directory):
        self.home = directory / "redis"
        self.home.mkdir(0o700)
        self.socket = self.home / "socket"
        self.dump = self.home / "dump.rdb"
        # One program, which goes by its name. The package redis-tools has it only under another.
        server = self.home / "redis-server"
        server.symlink_to("/usr/bin/redis-check-rdb")
        options = ["--port", "0", "--unixsocket", self.socket, "--dir", self.home, "--save", ""]
        super().__init__(directory, "redis", [server, *options])

    def command(self, *words):
        done = subprocess.run(
            ["redis-cli", "-s", self.socket, *words], capture_output=True, text=True, timeout=60
        )
        return done.stdout.split()

    def is_ready(self):
        return self.command("PING") == ["PONG"]

    def save(self):
        assert self.command("SAVE") == ["OK"]
        saved = self.dump.read_bytes()
        self.dump.unlink()
        return saved

    def roll_back(self, saved):
        with self.killed():
            self.dump.write_bytes(saved)
        self.await_ready()
        self.dump.unlink()
