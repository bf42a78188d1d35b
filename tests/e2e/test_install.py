"""`make install` and `make deb`, away from the checkout."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from cli import Cli
from stack import BIN, ROOT, Stack, running

pytestmark = pytest.mark.slow


@pytest.fixture
def place():
    with tempfile.TemporaryDirectory(prefix="emberpod install-", dir="/var/tmp") as path:
        os.chmod(path, 0o755)
        yield Path(path)


def make(target, *variables):
    """With the programs under test, which it must not build again."""
    command = ["make", "-s", "-C", ROOT, "-o", "all", target, f"BUILD={BIN.parent}", *variables]
    subprocess.check_call(command, env=Cli().environment)


@contextlib.contextmanager
def installed_stack(prefix, **settings):
    own = Stack(WARM_POOL_ENABLED="false", **settings)
    own.bin = prefix / "bin"
    with running(own):
        yield own


def test_an_installation_runs_wherever_it_is_moved(place):
    make("install", f"DESTDIR={place}/staged", "PREFIX=/opt/own/")
    prefix = (place / "staged/opt/own").rename(place / "moved")
    assert (
        '"/opt/own/bin/emberpod" up' in (prefix / "lib/systemd/system/emberpod.service").read_text()
    )
    helm = shutil.which("helm") or ROOT / "build/helm/bin/helm"
    cli = Cli(program=prefix / "bin/emberpod", PATH=f"{Path(helm).parent}:{os.environ['PATH']}")
    assert "registrationOpen" in cli("deploy", "values")

    part = prefix / "share/emberpod/sandbox/toolkit/own/bin"
    part.mkdir(parents=True)
    (part / "greet").write_text("#!/bin/sh\necho hello\n")
    (part / "greet").chmod(0o755)
    cli("toolkit", "install", "own")
    with installed_stack(prefix) as own:
        assert cli("run", "--dir", own.dir, "--", "greet") == "hello"

    make("uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if path.is_symlink() or not path.is_dir()] == []


def test_the_package_runs_and_tells_systemd(place):
    subprocess.check_call([ROOT / "deploy/package/make-deb", BIN, place])
    [package] = place.glob("emberpod_*.deb")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert "libpq5" in depends and "bubblewrap" in depends
    subprocess.check_call(["dpkg-deb", "--extract", package, place / "root"])
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(place / "notify"))
        own = Stack(NOTIFY_SOCKET=place / "notify", WARM_POOL_ENABLED="false")
        own.bin = place / "root/usr/bin"
        own.seed()
        try:
            said = own.cli("up", "--detach", "--port", "0").stdout
            assert systemd.recv(99, socket.MSG_DONTWAIT) == b"READY=1"
            assert own.secrets()["api_key"] not in said
            assert own.cli("run", "--", "echo", "hello").stdout == "hello\n"
        finally:
            own.destroy()
