"""Ways to make the test cluster fail. For use inside `cluster run`."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import httpx

from host import kill, read_proc
from runtime_stack import STATE, admin
from stack import eventually

API_SERVER_PID = Path("/run/kube-apiserver.pid")


@contextlib.contextmanager
def firewall(rule):
    """One rule for what leaves the node, in the cluster's own network namespace."""
    table = f"table inet runtime {{ chain out {{ type filter hook output priority 0; {rule}; }}; }}"
    subprocess.run(["nft", "-f", "-"], input=f"{table}\n", text=True, check=True)
    try:
        yield
    finally:
        subprocess.run(["nft", "delete", "table", "inet", "runtime"], check=True)


@contextlib.contextmanager
def frozen_api_server():
    pid = int(API_SERVER_PID.read_text())
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def api_server_is_ready():
    with contextlib.suppress(httpx.TransportError):
        return admin().get("/readyz").is_success


@contextlib.contextmanager
def killed_api_server():
    pid = int(API_SERVER_PID.read_text())
    argv = read_proc(pid, "cmdline").split("\0")[:-1]
    kill(pid)
    try:
        yield
    finally:
        # By a shell that leaves, so that it belongs to the cluster again and outlives the test.
        start = f'"$@" &>>log/kube-apiserver.log & echo $! >{API_SERVER_PID}'
        subprocess.run(["setsid", "bash", "-c", start, "bash", *argv], cwd=STATE, check=True)
        eventually(api_server_is_ready, 240)
