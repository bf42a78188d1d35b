"""The commands that call the API."""

import json
import os
import signal
from pathlib import Path

import pytest

from accounts import organization
from api import ok
from cli import Cli, Terminal
from events import answering
from internet import Site
from stack import eventually

HOSTILE = "a\x1b]0;title\x07\x9b2J\u202e\nb"
ESCAPED = r"a\u001b]0;title\u0007\u009b2J\u202e\u000ab"


@pytest.fixture(scope="module")
def cli(owner):
    return Cli(owner)


@pytest.fixture(scope="module")
def sid(target):
    return target.id


def running(api, sandbox):
    return ok(api.get(f"/sandbox/{sandbox}/processes?status=running"))["processes"]


def test_a_sandbox_from_create_to_stop(cli, owner):
    made = cli("sandbox", "create", "--memory", "256Mi", "--env", "A=b=c", "--metadata", "job=a&b")
    [row] = cli.rows("sandbox", "list", "--metadata", "job=a&b")
    assert (row["ID"], row["STATUS"], row["MEMORY"]) == (made, "running", "256Mi")
    assert cli("execute", f" {made}\r\n", "echo $A") == "b=c"
    assert cli.json("sandbox", "get", made) == ok(owner.get(f"/sandbox/{made}"))
    stopped = cli.run("sandbox", "stop", "sbxnone", made, status=4)
    assert stopped.stdout == f"Stopped {made}.\n".encode()
    assert "SANDBOX_NOT_FOUND" in stopped.complaint


@pytest.mark.parametrize(
    ("words", "settings", "status", "cause"),
    [
        (["sandbox", "extend", "x"], {}, 2, "missing SECONDS"),
        (["egress", "set", "", "--default", "deny"], {}, 2, "is empty"),
        (["egress", "set", "--default", "allow"], {}, 2, "--organization"),
        (["egress", "set", "sbxnone"], {}, 2, "--allow"),
        (["sandbox", "create", "--memory", "plenty"], {}, 2, "memory"),
        (["sandbox", "list"], {"EMBERPOD_API_KEY": "wrong"}, 3, "AUTH"),
        (["template", "get", "../sandboxes"], {}, 4, "NOT_FOUND"),
        (["billing", "invoices"], {}, 1, "BILLING_ENABLED"),
        (["execute", "sbxnone", "true"], {}, 125, "SANDBOX_NOT_FOUND"),
    ],
)
def test_each_kind_of_failure_has_its_status(owner, words, settings, status, cause):
    assert cause in Cli(owner, **settings).run(*words, status=status).complaint


def test_execute_passes_on_bytes_and_the_status(cli, sid):
    data = bytes(range(256))
    done = cli.run("execute", sid, "--stdin", "sh", "-c", "cat; exit 7", input=data, status=7)
    assert done.stdout == data
    result = json.loads(cli("execute", "--json", sid, "--cwd", "/tmp", "pwd >&2; false", status=1))
    assert (result["stdout"], result["stderr"], result["exit_code"]) == ("", "/tmp\n", 1)


def test_ctrl_c_kills_the_command(cli, owner, sid):
    with cli.start("execute", sid, "echo begun; sleep 600") as run:
        assert run.stdout.readline() == b"begun\n"
        run.send_signal(signal.SIGINT)
        assert run.wait() == -signal.SIGINT
    assert running(owner, sid) == []


def test_a_sandbox_cannot_steer_the_terminal(cli, target, sid):
    target.write({f"hostile/{HOSTILE}": b"x"})
    assert cli("sandbox", "files", sid, "hostile").endswith(ESCAPED)
    listed = cli("sandbox", "files", sid, "hostile", "--json")
    assert listed.isprintable() and json.loads(listed)["files"][0]["name"] == HOSTILE
    said = cli.run("cp", f"{sid}:none{HOSTILE}".encode(), "-", status=4).complaint
    assert said.removesuffix("\n").isprintable()


def test_lists_are_read_to_their_end(cli, owner, target, sid):
    target.output("mkdir many && cd many && seq 2500 | xargs touch")
    assert len({row["path"] for row in cli.json("sandbox", "files", sid, "many")["files"]}) == 2500
    for number in range(101):
        ok(owner.post("/api-keys", json={"name": f"many{number}"}), 201)
    assert len({row["ID"] for row in cli.rows("api-key", "list") if "many" in row["NAME"]}) == 101
    assert "--limit" in cli.run("audit", "list", "--limit", 3).complaint


def test_a_shell_is_a_terminal(cli, sid):
    with Terminal(cli, "shell", sid) as terminal:
        terminal.expect("$ ")
        assert not terminal.is_as_it_was()
        terminal.type("stty size\r")
        terminal.expect("30 100")
        terminal.type(
            "sh -c 'trap \"stty size\" WINCH; echo $((6*7)); while sleep .05; do :; done'\r"
        )
        terminal.expect("42")
        terminal.resize(61, 17)
        terminal.expect("17 61")
        terminal.type("\x03")
        terminal.expect("$ ")
        terminal.type("exit 9\r")
        assert terminal.wait() == 9


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGUSR1, "~."])
def test_the_terminal_is_restored_however_a_shell_ends(cli, owner, end):
    sandbox = owner.create()
    with Terminal(cli, "shell", sandbox.id, "--", "echo ready; sleep 600") as terminal:
        terminal.expect("ready")
        terminal.type(end) if end == "~." else terminal.process.send_signal(end)
        assert terminal.wait() == (125 if end == "~." else -end)
        terminal.expect("\x1b[?25h")
    assert end == signal.SIGUSR1 or running(owner, sandbox.id) == []
    sandbox.stop()


def test_a_shell_of_its_own_takes_a_pipe_and_leaves_nothing(stack):
    with organization(stack) as own:
        assert "42" in Cli(own)("shell", input=b"echo $((6*7)); exit\n")
        assert ok(own.get("/sandboxes"))["sandboxes"] == []


def test_checkpoints_and_artifacts(cli, owner, tmp_path):
    sandbox = owner.create()
    sandbox.write({"note": b"first"})
    first = cli("checkpoint", "create", sandbox.id, "first")
    artifact = cli("artifact", "create", sandbox.id, "note")
    sandbox.write({"note": b"second"})
    [change] = cli.json("checkpoint", "diff", first, cli("checkpoint", "create", sandbox.id, "b"))[
        "changes"
    ]
    assert (change["change"], change["path"]) == ("modified", "/workspace/note")
    cli("checkpoint", "restore", sandbox.id, first)
    assert sandbox.output("cat note") == "first"
    cli("artifact", "download", artifact, tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == "first"
    sandbox.stop()


def test_secrets_keys_policies_and_tunnels(cli, owner, target, sid):
    for value in (b"old", b"two\nlines\r\n"):
        cli("secret", "set", "TOKEN", "--scope", "manual", input=value)
    cli("secret", "inject", sid, "TOKEN")
    assert target.output('printf %s. "$TOKEN"') == "two\nlines."
    key = cli("api-key", "create", "reader", "--scope", "sandbox:read")
    Cli(owner, EMBERPOD_API_KEY=key).run("sandbox", "stop", sid, status=3)
    cli("egress", "set", sid, "--allow", "a.test", "--allow", "*.b.test")
    assert ok(owner.get(f"/sandbox/{sid}/egress"))["allow"] == ["a.test", "*.b.test"]
    assert cli.json("egress", "get")["configured"] is False
    assert cli("tunnel", "create", sid, 8000).startswith("http")
    assert [row["PORT"] for row in cli.rows("tunnel", "list", sid)] == ["8000"]


def test_a_webhook_fails_its_test_until_it_is_mended(cli):
    with Site(answering(500, 200)) as site:
        events = ("--event", "sandbox.error", "--header", "X-Own=1")
        webhook = cli.json("webhook", "create", f"{site.url}/hook", *events)["id"]
        assert "500" in cli("webhook", "test", webhook, status=1)
        cli("webhook", "test", webhook)
        statuses = [row["STATUS"] for row in cli.rows("webhook", "deliveries", webhook)]
        assert statuses == ["success", "failed"]
        assert cli.json("webhook", "set", webhook, "--disable")["enabled"] is False
        assert cli("webhook", "delete", webhook) == f"Deleted {webhook}."


def test_a_secret_is_typed_unseen(cli):
    with Terminal(cli, "secret", "set", "TYPED", "--scope", "manual") as terminal:
        terminal.expect("Value: ")
        terminal.type("hunter2\r")
        assert terminal.wait() == 0
        assert b"Stored TYPED" in terminal.read() and b"hunter2" not in terminal.screen


def test_a_session_counts_its_commands(cli):
    session = cli("session", "create", "--max-commands", 1, "--env", "A=b")
    assert cli("session", "start", session) == f"{session} is running."
    assert cli("session", "execute", session, "echo $A") == "b"
    assert "BUDGET" in cli.run("session", "execute", session, "true", status=125).complaint


def test_an_mcp_server_in_a_sandbox(cli, sid):
    cli("cp", Path(__file__).with_name("mcp_server.sh"), f"{sid}:")
    greeting = r"GREETING=\u001b[31mhi\u001b[2J"
    cli("mcp", "start", sid, "--name", "sh", "--env", greeting, "--", "sh", "mcp_server.sh")
    assert cli.rows("mcp", "tools", sid, "sh")[0]["NAME"] == "greet"
    assert cli("mcp", "call", sid, "sh", "greet", "{}") == r"hi\u001b[2J"
    cli("mcp", "stop", sid, "sh")


def test_a_benchmark_leaves_nothing(stack):
    with organization(stack) as own:
        report = Cli(own).json("benchmark", "--rounds", 3, "--concurrency", 2)
        assert [row["step"] for row in report["steps"]] == "create execute write read stop".split()
        assert all(0 < row["min_ms"] <= row["p50_ms"] <= row["max_ms"] for row in report["steps"])
        assert Cli(own).json("platform-status")["sandboxes"]["running"] == 0
        eventually(lambda: ok(own.get("/audit?action=command.execute"))["total"] == 3)


@pytest.mark.slow
def test_the_default_benchmark_fits_the_smallest_plan(stack):
    with organization(stack, per_minute=60) as own:
        assert "Warm creates" in Cli(own)("benchmark")


@pytest.mark.slow
def test_a_snapshot_becomes_a_template(cli, owner):
    sandbox = owner.create(memory="300Mi", env={"HIDDEN": "x"})
    sandbox.write({"note": b"kept"})
    cli("snapshot", sandbox.id, "app")
    assert "--replace" in cli.run("snapshot", sandbox.id, "app", status=5).complaint
    assert len(cli.rows("checkpoint", "list", "--sandbox", sandbox.id)) == 1
    copy = owner.create(template="app")
    assert copy.output("cat note; echo .$HIDDEN") == "kept.\n"
    assert cli.json("sandbox", "get", copy.id)["memory"] == "300Mi"
    cli("pool", "set", "app", 1)
    assert [(row["TEMPLATE"], row["SIZE"]) for row in cli.rows("pool", "list")] == [("app", "1")]
    failed = cli.run("template", "create", "bad", "--setup", r"printf '\33[2J'; false", status=1)
    assert r"\u001b[2J" in failed.complaint and "the build failed" in failed.complaint
    cli("template", "delete", "app", "bad")


@pytest.mark.slow
def test_a_repl_keeps_its_variables(cli, sid, tmp_path):
    with Terminal(cli, "repl", sid) as terminal:
        terminal.expect(">>> ")
        terminal.type("def f(x):\r    return (x *\r 7)\r\rprint(f(6), flush=True); import time; ")
        terminal.type("time.sleep(600)\r")
        terminal.expect("42")
        terminal.type("\x03")
        terminal.expect("Interrupted")
        terminal.type("f(100)\r")
        terminal.expect("700")
        terminal.type("\x04")
        assert terminal.wait() == 0
    assert "ZeroDivisionError" in cli.run("repl", sid, input=b"f(1) / 0", status=1).complaint
    code = r"display({'image/png': 'AAEC'}, raw=True); print('\33[2J')"
    assert cli("repl", sid, "--figures", tmp_path, "--code", code) == r"\u001b[2J"
    assert (tmp_path / "figure-1.png").read_bytes() == b"\0\1\2"


@pytest.mark.slow
def test_computer_use(cli, sid, tmp_path):
    cli("computer-use", "click", sid, 12, 34)
    assert cli.json("computer-use", "screen", sid)["cursor"] == {"x": 12, "y": 34}
    shot = cli.json("computer-use", "screenshot", sid, tmp_path / "a.JPG", "--scale", 0.5)
    assert (shot["width"], (tmp_path / "a.JPG").read_bytes()[:2]) == (640, b"\xff\xd8")


@pytest.mark.slow
def test_streams_outlast_their_gateway(new_stack):
    own = new_stack(WARM_POOL_ENABLED="false")
    sandbox = own.api.create()
    cli = Cli(own.api)
    script = "echo one; until [ -e go ]; do sleep .05; done; echo two"
    with (
        cli.start("execute", sandbox.id, script) as run,
        Terminal(cli, "shell", sandbox.id) as shell,
    ):
        assert run.stdout.readline() == b"one\n"
        shell.type("x=$((x + 21)); echo $x.\r")
        shell.expect("21.")
        os.kill(own.pid_of("api-gateway"), signal.SIGKILL)
        shell.type("touch go; exit $x\r")
        assert (shell.wait(), run.stdout.read(), run.wait()) == (21, b"two\n", 0)
