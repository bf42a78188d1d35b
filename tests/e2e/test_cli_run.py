"""`emberpod run`: create, stream, stop, and exit with the command's status."""

import signal
import subprocess
from subprocess import PIPE

import pytest

from api import ok
from stack import BIN, clean_environment

EVERY_BYTE = bytes(range(256))


@pytest.fixture
def start(stack):
    """Runs as an organization of its own, which must have no sandbox left afterwards."""
    with stack.api.register() as own:
        environment = clean_environment(EMBERPOD_URL=stack.url, EMBERPOD_API_KEY=own.key)

        def start(*arguments):
            command = [BIN / "emberpod", "run", *arguments]
            return subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE)

        yield start
        assert ok(own.get("/sandboxes"))["sandboxes"] == []


def test_it_gives_the_exact_bytes_and_the_status(start):
    script = "cat > in; cat in; head -c 256 in >&2; exit 3"
    run = start("--stdin", "--", "sh", "-c", script)
    assert run.communicate(EVERY_BYTE * 4096) == (EVERY_BYTE * 4096, EVERY_BYTE)
    assert run.returncode == 3


def test_it_returns_though_its_own_stdin_stays_open(start):
    with start("--env", "A=$b c", "--", "sh", "-c", 'cat; echo "$A" "$0"', "*; '") as run:
        assert run.wait() == 0
        assert run.stdout.read() == b"$b c *; '\n"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--timeout", "1", "--", "sleep", "600"], 124),
        (["--memory", "plenty", "--", "true"], 125),
        (["--", "no-such-program"], 127),
    ],
)
def test_a_failure_has_its_own_status_and_a_message(start, arguments, status):
    run = start(*arguments)
    assert run.communicate()[1]
    assert run.returncode == status


def test_ctrl_c_stops_the_sandbox(start):
    with start("--", "sh", "-c", "echo begun; sleep 600") as run:
        assert run.stdout.readline() == b"begun\n"
        run.send_signal(signal.SIGINT)
        assert run.wait() == -signal.SIGINT


def test_a_closed_pipe_stops_the_sandbox(start):
    with start("--", "yes") as run:
        assert run.stdout.readline() == b"y\n"
        run.stdout.close()
        assert run.wait() == -signal.SIGPIPE
