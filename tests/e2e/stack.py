"""A real local stack for tests: `emberpod up`, with ways to look behind its API."""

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

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("EMBERPOD_BIN", ROOT / "build/asan/bin")).resolve()
SERVICES = ("api-gateway", "exec-proxy", "pool-manager", "reaper")
SANITIZER_MARKS = ("AddressSanitizer", "LeakSanitizer", "runtime error:", "Assertion `")


def eventually(check, seconds=20):
    """Returns the first true result of `check`. The bound is for hangs, not a test of speed."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {check}"
        time.sleep(0.02)
    return result


def clean_environment(**settings):
    """Nothing of the developer's own stack or settings reaches a test."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    return kept | {name: str(value) for name, value in settings.items()}


class Stack:
    def __init__(self, **settings):
        self.settings = settings
        self.dir = Path(tempfile.mkdtemp(prefix="emberpod-test-"))
        self.dir.chmod(0o711)
        self.api = None

    def cli(self, command, *arguments, check=True):
        done = subprocess.run(
            [BIN / "emberpod", command, "--dir", self.dir, *arguments],
            env=clean_environment(**self.settings),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def up(self):
        self.cli("up", "--detach", "--port", "0")
        exports = dict(
            line.removeprefix("export ").split("=", 1)
            for line in self.cli("env").stdout.splitlines()
        )
        self.url = exports["EMBERPOD_URL"].strip("'")
        self.key = exports["EMBERPOD_API_KEY"].strip("'")
        self.api = Api(self.url, self.key)
        return self

    def down(self):
        if self.api:
            self.api.close()
        self.cli("down")

    def destroy(self):
        """Stops it, and fails if a sanitizer spoke in any log, leaks at exit included."""
        try:
            self.down()
            for log in sorted(self.dir.glob("logs/*")):
                text = log.read_text(errors="replace")
                found = [text.index(mark) for mark in SANITIZER_MARKS if mark in text]
                assert not found, f"{log.name}: {text[max(min(found) - 200, 0) :][:6000]}"
        finally:
            shutil.rmtree(self.dir)

    def component(self, name):
        status = json.loads(self.cli("status", "--json", check=False).stdout)
        return next(each for each in status["components"] if each["name"] == name)

    def environment_of(self, service):
        pairs = Path(f"/proc/{self.component(service)['pid']}/environ").read_text().split("\0")
        return dict(pair.split("=", 1) for pair in pairs if pair)

    def operator_get(self, service, path):
        """From the port that has /metrics, /health and /ready."""
        return httpx.get(self.component(service)["metrics_url"] + path, trust_env=False)

    def log(self, service):
        lines = (self.dir / f"logs/{service}.log").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def sql(self, statement):
        """Runs one statement. A SELECT gives its rows as dicts."""
        is_query = statement.lstrip().upper().startswith("SELECT")
        if is_query:
            statement = f"SELECT coalesce(json_agg(q), '[]') FROM ({statement}) q"
        url = self.environment_of("reaper")["DATABASE_URL"]
        output = subprocess.check_output(
            ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, "-c", statement], text=True, timeout=30
        )
        return json.loads(output) if is_query else None

    def redis(self, *command):
        """Runs one command, and gives the lines of its reply."""
        url = self.environment_of("reaper")["REDIS_URL"]
        password, socket = url.removeprefix("unix://:").rsplit("@", 1)
        return subprocess.check_output(
            ["redis-cli", "-s", socket, *command],
            env=clean_environment(REDISCLI_AUTH=unquote(password)),
            text=True,
            timeout=30,
        ).splitlines()
