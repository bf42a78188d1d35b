"""Finding and judging a deployment, and the help and completion that derive from the commands."""

import json
import os
import re
import socket
import subprocess

import pytest

from accounts import organization
from api import ok
from certificates import Identity
from cli import Cli
from stack import BIN, ROOT

PAPERS_COMMANDS = """sandbox execute repl session checkpoint snapshot artifact secret api-key
    webhook tunnel template deploy computer-use billing audit egress pool mcp benchmark grade doctor
    platform-status config""".split()


def results(report):
    return {check["check"]: check["result"] for check in report["checks"]}


def offered(cli, *words):
    lines = cli("completion", "words", "--", *words).splitlines()
    return [line.partition("\t")[0] for line in lines]


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_saved_settings_reach_a_server_with_tls(stack, new_replica, tmp_path):
    root = Identity.authority(tmp_path)
    settings = root.issue().settings() | {"REGISTRATION_OPEN": "false"}
    url = new_replica(stack, "api-gateway", **settings).url.replace("http", "https")
    cli = Cli(HOME=tmp_path)
    cli("config", "set", "URL", f" {url}/\n")
    cli("config", "set", "api_key", input=f"{stack.key}\r\n".encode())
    assert (tmp_path / ".config/emberpod/config.json").stat().st_mode & 0o777 == 0o600
    assert "certificate" in cli.run("sandbox", "list", status=6).complaint
    assert "ca-file" in cli("doctor", status=1)

    cli("config", "set", "ca-file", root.cert)
    assert cli("run", "--", "echo", "hello") == "hello"
    graded = results(cli.json("grade"))
    assert (graded["transport"], graded["registration"]) == ("pass", "pass")
    assert stack.key not in cli("config", "show")
    assert cli.json("config", "show", "--dir", stack.dir)["url"] == stack.url
    Cli(HOME=tmp_path, EMBERPOD_URL=stack.url).run("sandbox", "list", status=2)
    cli("config", "set", "url", stack.url)
    assert "there is no key" in cli.run("sandbox", "list", status=2).complaint


def test_a_grade_follows_the_settings(stack):
    with organization(stack) as own:
        cli = Cli(own)
        cli("secret", "set", "OPEN", input=b"readable")
        before = cli.json("grade", "--min-score", 90, status=1)
        expected = {"egress": "fail", "secrets": "fail", "registration": "fail", "storage": "pass"}
        assert expected.items() <= results(before).items()
        assert sum(check["weight"] for check in before["checks"]) == 100
        cli("egress", "set", "--organization", "--allow", "example.test")
        cli("secret", "delete", "OPEN")
        after = cli.json("grade")
        assert (results(after)["egress"], results(after)["secrets"]) == ("pass", "pass")
        assert after["score"] == sum(c["weight"] for c in after["checks"] if c["result"] == "pass")
        assert (
            ok(own.get("/sandboxes"))["sandboxes"]
            == ok(own.get("/checkpoints"))["checkpoints"]
            == []
        )


def test_doctor_names_each_fault(stack, tmp_path, closed_port):
    healthy = results(Cli().json("doctor", "--dir", stack.dir))
    assert {healthy[name] for name in ("isolation", "components", "key", "sandbox")} == {"pass"}
    tmp_path.chmod(0o777)
    assert results(Cli().json("doctor", "--dir", tmp_path, status=1))["directory"] == "fail"
    assert (
        results(Cli(stack.api, EMBERPOD_API_KEY="wrong").json("doctor", status=1))["key"] == "fail"
    )
    absent = Cli(stack.api, EMBERPOD_URL=f"http://127.0.0.1:{closed_port}")
    assert results(absent.json("doctor", status=1))["server"] == "fail"


def test_completion_knows_commands_options_and_sandboxes(owner, target):
    cli = Cli(owner)
    first_words = offered(cli, "")
    assert {*PAPERS_COMMANDS, "shell", "cp", "up", "admin"} <= set(first_words)
    manual = (ROOT / "docs/cli.md").read_text()
    assert [word for word in first_words if f"`{word}" not in manual] == []
    assert offered(cli, "mcp", "s") == ["start", "stop", "serve"]
    assert offered(cli, "sandbox", "create", "--me") == ["--memory", "--metadata"]
    assert offered(cli, "execute", "--cwd", "src", "") == [target.id]
    assert offered(cli, "execute", target.id, "ls", "-") == []


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "bash",
            "source <(emberpod completion bash); COMP_LINE='emberpod sandbox ex'; COMP_POINT=19;"
            "_emberpod emberpod; echo $COMPREPLY",
        ),
        (
            "zsh",
            "compdef() { :; }; _describe() { print -l ${(P)2}; }; "
            "source <(emberpod completion zsh); words=(emberpod sandbox ex); CURRENT=3; _emberpod",
        ),
        ("fish", "emberpod completion fish | source; complete -C 'emberpod sandbox ex'"),
    ],
    ids=["bash", "zsh", "fish"],
)
def test_each_shell_completes(shell, script, tmp_path):
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": tmp_path}
    said = subprocess.check_output([shell, "-c", script], env=environment, text=True)
    assert said.startswith("extend") and said.count("\n") == 1


@pytest.mark.slow
def test_every_command_has_help_and_every_route_is_the_apis():
    cli = Cli()
    groups = [[]]
    while groups:
        group = groups.pop()
        for word in offered(cli, *group, ""):
            help = cli("help", *group, word)
            if "\nCommands:" in help:
                groups.append([*group, word])
            else:
                assert word in help.partition("Examples:")[2]

    def shape(route):
        return re.sub(r"\{\w+\}", "{}", route)

    paths = json.loads((ROOT / "api/openapi.json").read_text())["paths"]
    known = {shape(f"{method.upper()} {path}") for path in paths for method in paths[path]}
    pattern = rb"\0((?:GET|POST|PUT|PATCH|DELETE) /[\w/{}-]+)(?=\0)"
    used = {shape(each.decode()) for each in re.findall(pattern, cli.program.read_bytes())}
    assert len(used) > 70 and used - known == set()


@pytest.mark.slow
def test_deploy_drives_helm(tmp_path, closed_port):
    cluster = {"name": "own", "cluster": {"server": f"http://127.0.0.1:{closed_port}"}}
    context = {"name": "own", "context": {"cluster": "own"}}
    config = {"clusters": [cluster], "contexts": [context], "current-context": "own"}
    (tmp_path / "config").write_text(json.dumps(config))
    (tmp_path / "values.yaml").write_text("existingSecret: mine\n")
    cli = Cli(KUBECONFIG=tmp_path / "config")
    options = ("--image-prefix", "localhost:5000/x", "--values", tmp_path / "values.yaml")
    rendered = cli("deploy", "template", *options, "--namespace", "home", "--", "--no-hooks")
    assert all(text in rendered for text in ("localhost:5000/x/services", "mine", "home"))
    assert "misspelt" in cli.run("deploy", "template", "--set", "misspelt=1", status=1).complaint
    assert "--yes" in cli.run("deploy", "uninstall", status=2).complaint
    for words in (["uninstall", "--yes", "staging"], ["rollback", "3"]):
        assert "unexpected argument" in cli.run("deploy", *words, status=2).complaint
    # Helm has accepted every option by the time that it looks for the cluster.
    for words in (["install", "--dry-run"], ["status", "--json"], ["rollback", "--dry-run"]):
        assert f"127.0.0.1:{closed_port}" in cli.run("deploy", *words, status=1).complaint
