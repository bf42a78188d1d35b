"""The README's commands, run as they are printed."""

import re
import subprocess

import pytest

from stack import BIN, ROOT, Stack, clean_environment, eventually

# A new block fails this line until it has a test.
START, COMMANDS, PYTHON, TYPESCRIPT, CURL, MCP = re.findall(
    r"```\w+\n(.*?)```", (ROOT / "README.md").read_text(), re.S
)


def bash(script, cwd=ROOT, **variables):
    return subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", script.replace("$PWD/build/bin", str(BIN))],
        cwd=cwd,
        env=clean_environment(**variables),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_make_run(request, tmp_path):
    stack = Stack()
    request.addfinalizer(stack.destroy)
    said = tmp_path / "said"
    with said.open("w") as output:
        make = subprocess.Popen(
            [*START.split(), f"DIR={stack.dir}", "PORT=0"],
            cwd=ROOT,
            env=clean_environment(),
            stdout=output,
            stderr=output,
        )
    eventually(lambda: "Emberpod is ready" in said.read_text() or make.poll() is not None, 800)
    assert stack.attach().api.create().run("echo hello")["stdout"] == "hello\n"
    stack.down()
    assert make.wait() == 0


def test_the_commands(stack):
    output = bash(COMMANDS, EMBERPOD_DIR=stack.dir)
    assert output.startswith("42\n")
    assert "\nOK\n" in output


@pytest.mark.parametrize(
    "code, sdk", [(PYTHON, "python"), (TYPESCRIPT, "typescript")], ids=["py", "ts"]
)
def test_a_snippet_is_one_that_its_sdks_tests_run(code, sdk):
    assert code in (ROOT / "sdk" / sdk / "README.md").read_text()


def test_the_curl_tour(stack):
    output = bash(CURL, EMBERPOD_URL=stack.url, EMBERPOD_API_KEY=stack.key)
    assert '"error"' not in output
    assert '"files_written":3' in output
    assert '{"type":"exit","code":0,' in output
    assert '\n42\n{"success":true' in output
    assert '<a href="primes/">' in output
    assert "\npaused\nrunning\ncopied 42\n" in output


@pytest.mark.slow
def test_claude_code_connects(stack, tmp_path):
    programs = BIN.parent / "toolkit/parts/claude-code/node_modules/.bin"
    output = bash(
        f"PATH=$PATH:{programs}\n{MCP}claude mcp list",
        cwd=tmp_path,
        HOME=tmp_path,
        EMBERPOD_DIR=stack.dir,
        ANTHROPIC_BASE_URL="http://127.0.0.1:9",
        HTTPS_PROXY="http://127.0.0.1:9",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1,
    )
    assert re.search(r"emberpod: .* Connected", output), output
