"""The tier `wasm`, with the real Wasmtime and a C program built against wasi-libc."""

import random
import shlex
import subprocess
from pathlib import Path

import pytest
import wasmtime

from api import ok, refused
from processes import start

CACHE = "/var/tmp/.wasm-cache"


@pytest.fixture(scope="module")
def tool():
    source = Path(__file__).with_name("wasi_tool.c")
    return subprocess.check_output(["clang", "--target=wasm32-wasi", "-O1", "-o", "-", source])


@pytest.fixture(scope="module")
def wasm(owner, tool):
    sandbox = owner.create(isolation="wasm", env={"OF_SANDBOX": "é=1"})
    ok(sandbox.write({"tool.wasm": tool, "sub/inner": b"inner", "/tmp/outside": b"outside"}))
    return sandbox


def assembled(text):
    return bytes(wasmtime.wat2wasm(text))


def test_a_module_has_arguments_variables_input_and_the_workspace(wasm):
    assert wasm.output(["tool.wasm", "echo", "a b", "", "$日本"]) == "[a b][][$日本]"
    assert wasm.output("./tool.wasm env OF_SANDBOX") == "é=1\n"
    assert wasm.output("/workspace/tool.wasm env A", env={"A": "two\nlines"}) == "two\nlines\n"
    wasm.output("tool.wasm write sub/made", stdin="from stdin")
    assert wasm.read("sub/made") == b"from stdin"
    assert wasm.output("../tool.wasm read inner", cwd="sub/") == "inner"
    assert wasm.output("../tool.wasm read /workspace/sub/inner", cwd="sub") == "inner"


def test_a_string_is_split_as_a_shell_would(wasm):
    chance = random.Random(7)
    pieces = ["a", "é", " ", "\t", "'b \\ $'", '"c \\" \\d\'"', "\\;", "\\ ", "''", '"\n"', "-x=1"]
    line = "".join(chance.choices(pieces, k=400)) + "z"
    expected = "".join(f"[{word}]" for word in shlex.split(line))
    assert wasm.output(f"tool.wasm echo {line}") == expected
    assert wasm.output(" tool.wasm \\\r\n  echo a\\\nb \r\n") == "[ab]"


def test_a_module_sees_nothing_but_the_workspace(wasm):
    wasm.output("tool.wasm link ../tmp/outside link")
    for path in ("/tmp/outside", "../tmp/outside", "/workspace/../tmp/outside", "link"):
        result = wasm.run(["tool.wasm", "read", path])
        assert (result["exit_code"], result["stdout"]) == (1, ""), path
    assert wasm.run("tool.wasm write /tmp/outside", stdin="changed")["exit_code"] == 1
    assert wasm.read("/tmp/outside") == b"outside"


def test_a_link_leads_neither_the_module_nor_its_directory_outside(wasm, tool):
    ok(wasm.write({"/tmp/tool.wasm": tool}))
    wasm.output("tool.wasm link ../tmp door")
    for command, cwd in (
        ("door/tool.wasm echo", ""),
        ("/workspace/tool.wasm read outside", "door"),
    ):
        result = wasm.run(command, cwd=cwd)
        assert (result["exit_code"], result["stdout"]) == (126, "")
        assert "must be in /workspace" in result["stderr"]


def test_neither_variables_nor_files_of_the_caller_reach_the_runner(owner, tool):
    code = b"import os; os._exit(99)\n"
    sandbox = owner.create(isolation="wasm")
    homes = {f"/home/user/.local/lib/python3.{n}/site-packages/a.pth": code for n in range(9, 20)}
    ok(sandbox.write({"tool.wasm": tool, "sitecustomize.py": code, "wasmtime.py": code, **homes}))
    env = {"PYTHONPATH": "/workspace", "LD_PRELOAD": "/workspace/absent.so"}
    result = sandbox.run("tool.wasm env LD_PRELOAD", env=env)
    assert (result["exit_code"], result["stderr"]) == (0, "")
    assert result["stdout"] == "/workspace/absent.so\n"
    assert sandbox.output("tool.wasm env CACHE_KEY") == "unset\n"


@pytest.mark.parametrize("given, seen", [(3, 3), (200, 200), (-1, 255)])
def test_its_exit_code_is_the_commands(wasm, given, seen):
    result = wasm.run(f"tool.wasm exit {given}")
    assert (result["exit_code"], result["stderr"]) == (seen, "")


@pytest.mark.parametrize(
    "module, exit_code, words",
    [
        (assembled('(module (func (export "_start") unreachable))'), 134, "unreachable"),
        (assembled('(module (func $f (export "_start") call $f))'), 134, "stack exhausted"),
        (assembled("(module)"), 126, "no function _start"),
        (assembled('(module (import "env" "system" (func)))'), 126, "env::system"),
        (assembled("(component)"), 126, "wasm32-wasip1"),
        (b"\0asm\1\0\0\0\1", 126, "end-of-file"),
    ],
    ids=["trap", "recursion", "library", "import", "component", "truncated"],
)
def test_a_module_that_fails_says_why(wasm, module, exit_code, words):
    ok(wasm.write({"bad.wasm": module}))
    result = wasm.run("bad.wasm")
    assert result["exit_code"] == exit_code
    assert words in result["stderr"] and "Traceback" not in result["stderr"]


@pytest.mark.parametrize("fields", [{"stdin_open": True}, {"pty": {"cols": 80, "rows": 24}}])
def test_a_process_answers_its_input_as_it_comes(wasm, fields):
    process = start(wasm, "tool.wasm answer", **fields)
    assert process.started["command"] == ["tool.wasm", "answer"]
    for word in ("one", "two"):
        ok(process.write(f"{word}\n".encode()))
        process.await_text(f"you said {word}")
    process.kill()


def test_a_busy_module_ends_at_a_signal_or_its_timeout(wasm):
    process = start(wasm, "tool.wasm spin")
    process.await_text("spinning")
    ok(process.signal("SIGINT"))
    assert process.ending()[2] == 130
    assert start(wasm, "tool.wasm spin", timeout_seconds=1).ending()[1:] == ("timed_out", 124)


def large_module(exit_code):
    return assembled(
        '(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))'
        f' (memory (export "memory") 2) (data (i32.const 0) "{"x" * 70000}")'
        f' (func (export "_start") (call $exit (i32.const {exit_code}))))'
    )


def test_machine_code_is_kept_and_only_the_runners_own_is_used(owner):
    sandbox = owner.create(isolation="wasm")

    def entries():
        reply = ok(sandbox.api.get(f"{sandbox.path}/files/list", params={"path": CACHE}))
        return {f"{CACHE}/{entry['name']}": entry["mode"] for entry in reply["files"]}

    def replace(path, content):
        """With a mode that the runner's own files lack."""
        query = {"path": path, "mode": "700"}
        ok(sandbox.api.put(f"{sandbox.path}/files/upload", params=query, content=content))

    def run(number):
        ok(sandbox.write({"large.wasm": large_module(number)}))
        assert sandbox.run("large.wasm")["exit_code"] == number

    run(1)
    (first,) = entries()
    replace(first, sandbox.read(first))
    run(1)
    assert entries() == {first: "0700"}, "it was not compiled again"

    run(2)
    (second,) = entries().keys() - {first}
    replace(first, sandbox.read(second))
    run(1)
    assert entries()[first] == "0644"

    for number in range(3, 6):
        run(number)
    assert len(entries()) == 4 and first in entries() and second not in entries()


@pytest.mark.slow
def test_a_sandbox_without_wasmtime_says_how_to_add_it(new_stack, tmp_path, tool):
    tmp_path.chmod(0o755)
    stack = new_stack(LOCAL_TOOLKIT_DIR=tmp_path, WARM_POOL_ENABLED="false")
    sandbox = stack.api.create(isolation="wasm")
    ok(sandbox.write({"tool.wasm": tool}))
    error = refused(sandbox.execute("tool.wasm"), 400, "PROGRAM_MISSING")
    assert "emberpod toolkit install wasm" in error["message"]
