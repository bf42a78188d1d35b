"""Commands, buffered and streamed, over HTTP/1.1 and HTTP/2."""

import base64
import hashlib
import json

import pytest

from api import Api, at_once, joined, ok, read_events, refused
from stack import eventually

ALL_BYTES = bytes(range(256))
WAIT_FOR_GO = "until [ -e go ]; do sleep .02; done"


@pytest.fixture(scope="module", params=[False, True], ids=["http1", "http2"])
def box(stack, request):
    with Api(stack.url, stack.key, http2=request.param) as client:
        sandbox = client.create(env={"B": "sandbox", "C": "sandbox", "LANG": "sandbox"})
        version = client.get(sandbox.path).http_version
        assert version == ("HTTP/2" if request.param else "HTTP/1.1")
        yield sandbox
        sandbox.stop()


@pytest.fixture(params=["buffered", "streamed"])
def run(box, request):
    """Gives a result in the buffered form either way, with base64 decoded."""

    def buffered(command, **fields):
        result = box.run(command, **fields)
        if fields.get("encoding") == "base64":
            result |= {name: base64.b64decode(result[name]) for name in ("stdout", "stderr")}
        return result

    def streamed(command, **fields):
        *output, exited, done = box.events(command, **fields)
        assert (exited["type"], done["type"]) == ("exit", "done")
        assert all(event["id"] for event in [*output, exited])
        result = exited | {"exit_code": exited["code"]}
        for name in ("stdout", "stderr"):
            result[name] = joined(output, name)
            if fields.get("encoding") == "base64":
                pieces = (event["data"] for event in output if event["type"] == name)
                result[name] = b"".join(map(base64.b64decode, pieces))
        return result

    return buffered if request.param == "buffered" else streamed


CASES = {
    "both streams": ("echo a; echo b >&2; exit 3", {}, (3, "a\n", "b\n")),
    "bash": ("[[ a == a ]] && echo {1..3}", {}, (0, "1 2 3\n", "")),
    "argv": (["printf", "%s|", "$HOME", "a b", "", "*\r\n\t"], {}, (0, "$HOME|a b||*\r\n\t|", "")),
    "here-document": ("cat <<'EOF'\n$a `b`\nEOF", {}, (0, "$a `b`\n", "")),
    "no input": ("cat; wc -c", {}, (0, "0\n", "")),
    "input": ("cat", {"stdin": "é\r\nno end"}, (0, "é\r\nno end", "")),
    "much input": ("wc -c", {"stdin": "x" * 3_000_000}, (0, "3000000\n", "")),
    "unread input": ("true", {"stdin": "x" * 1_000_000}, (0, "", "")),
    "no terminal": ("test -t 0 || test -t 1 || test -t 2", {}, (1, "", "")),
    "background": ("sleep 300 & echo word", {}, (0, "word\n", "")),
    "default directory": ("pwd; echo $HOME", {}, (0, "/workspace\n/home/user\n", "")),
    "working_dir": ("pwd", {"working_dir": "/tmp/"}, (0, "/tmp\n", "")),
    "cwd": ("pwd", {"cwd": "../tmp"}, (0, "/tmp\n", "")),
    "order of env": (
        "echo $A $B $C $LANG ${PATH:+image}",
        {"env": {"A": "call", "B": "call"}},
        (0, "call call sandbox sandbox image\n", ""),
    ),
    "env is data": (["printenv", "A"], {"env": {"A": "'$(id)\"\n"}}, (0, "'$(id)\"\n\n", "")),
    "invalid bytes": (r"printf 'a\xffb\0\xe2\x82'", {}, (0, "a\ufffdb\0\ufffd", "")),
    "split character": (
        r"printf '\xf0\x9f'; printf '\xc3' >&2; sleep .05; printf '\x98\x80'; printf '\xa9' >&2",
        {},
        (0, "😀", "é"),
    ),
    "line separators": (
        ["printf", "a\u2028b\u2029\x85\x1c\r\n\ndata: c€"],
        {},
        (0, "a\u2028b\u2029\x85\x1c\r\n\ndata: c€", ""),
    ),
    "exact bytes": (
        "tee /dev/stderr; exit 3",
        {"stdin_base64": base64.b64encode(ALL_BYTES * 1000).decode(), "encoding": "base64"},
        (3, ALL_BYTES * 1000, ALL_BYTES * 1000),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_results(run, case):
    command, fields, expected = CASES[case]
    result = run(command, **fields)
    assert (result["exit_code"], result["stdout"], result["stderr"]) == expected
    assert (result["outcome"], result["truncated"]) == ("exited", False)


@pytest.mark.parametrize(
    "command, code, outcome, complaint",
    [
        ("kill -TERM $$", 143, "signaled", ""),
        ("kill -KILL $$", 137, "signaled", ""),
        ("exit 124", 124, "exited", ""),
        ("echo 'open", 2, "exited", "EOF"),
        ("--version", 127, "exited", "not found"),
        (["nonesuch"], 127, "exited", "nonesuch"),
    ],
)
def test_endings(run, command, code, outcome, complaint):
    result = run(command)
    assert (result["exit_code"], result["outcome"]) == (code, outcome)
    assert complaint in result["stderr"]


def test_a_timeout_keeps_the_output_and_kills_the_tree(box, run):
    tree = "(trap '' TERM; setsid sleep 777 &) ; sleep 777 & echo early; sleep 777; touch late"
    result = run(tree, timeout=700)
    assert (result["exit_code"], result["outcome"], result["stdout"]) == (
        124,
        "timed_out",
        "early\n",
    )
    assert result["duration_ms"] >= 700
    assert "777" not in box.output("cat /proc/[0-9]*/cmdline; test ! -e late")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "fields, status, code, word",
    [
        ({"command": None}, 400, "VALIDATION_ERROR", "command is required"),
        ({"command": ""}, 400, "VALIDATION_ERROR", "command"),
        ({"command": []}, 400, "VALIDATION_ERROR", "command"),
        ({"command": ["sleep", 1]}, 400, "VALIDATION_ERROR", "command"),
        ({"command": "a\0b"}, 400, "VALIDATION_ERROR", "\\u0000"),
        ({"command": "x" * (128 << 10)}, 400, "VALIDATION_ERROR", "limit"),
        ({"command": ["x" * 100_000] * 30}, 413, "PAYLOAD_TOO_LARGE", "limit"),
        ({"timeout": 0}, 400, "VALIDATION_ERROR", "timeout"),
        ({"timeout": 86_400_001}, 400, "VALIDATION_ERROR", "86400000"),
        ({"encoding": "hex"}, 400, "VALIDATION_ERROR", "base64"),
        ({"stdin": "", "stdin_base64": ""}, 400, "VALIDATION_ERROR", "not both"),
        ({"stdin_base64": "a*"}, 400, "VALIDATION_ERROR", "stdin_base64"),
        ({"cwd": "/tmp", "working_dir": "/"}, 400, "VALIDATION_ERROR", "cwd"),
        ({"cwd": "missing"}, 404, "FILE_NOT_FOUND", "missing"),
        ({"cwd": "/etc/passwd"}, 400, "NOT_A_DIRECTORY", "/etc/passwd"),
    ],
)
def test_refusals_have_a_status_and_run_nothing(box, stream, fields, status, code, word):
    response = box.execute(**{"command": "touch ran", "stream": stream} | fields)
    assert word in refused(response, status, code)["message"]
    box.output("test ! -e ran")


def test_the_form_of_a_stream(box):
    response = box.execute("printf a", stream=True)
    assert response.headers["content-type"].startswith("text/event-stream")
    *events, rest = response.text.split("\n\n")
    assert rest == ""
    bodies = [json.loads(event.splitlines()[-1].removeprefix("data: ")) for event in events]
    assert [body["type"] for body in bodies] == ["stdout", "exit", "done"]


def test_buffered_output_is_cut_at_10_mib(box):
    result = box.run("head -c 11M /dev/zero | tr '\\0' x; echo whole >&2; exit 5")
    assert (result["exit_code"], result["truncated"], result["stderr"]) == (5, True, "whole\n")
    assert result["stdout"].endswith("x[truncated]")
    assert len(result["stdout"]) == (10 << 20) + len("[truncated]")


def test_a_live_stream_has_no_cap(box):
    expected = box.output("seq 2500000 | sha256sum").split()[0]
    *output, exited, _ = box.events("seq 2500000")
    assert hashlib.sha256(joined(output).encode()).hexdigest() == expected
    assert (exited["code"], exited["truncated"]) == (0, False)


def test_commands_at_once_keep_their_own_output(sandbox):
    outputs = at_once(20, lambda n: sandbox.output(f"yes {n} | head -5000"))
    assert outputs == [f"{n}\n" * 5000 for n in range(20)]


def test_resuming_after_any_event_gives_exactly_the_rest(box):
    command = r"printf 'a\xc3'; sleep .05; printf b >&2; sleep .05; printf '\xa9c'; exit 5"
    with box.stream(command) as response:
        events = list(read_events(response.iter_lines()))
    execution = {"X-Execution-ID": response.headers["x-execution-id"]}
    for done, last in enumerate([""] + [event["id"] for event in events[:-1]]):
        rest = box.events(command, execution | {"Last-Event-ID": last})
        whole = events[:done] + rest
        assert (joined(whole), joined(whole, "stderr"), rest[-2]["code"]) == ("aéc", "b", 5)
    assert box.run(command, headers=execution)["stdout"] == "aéc"


@pytest.mark.parametrize("http2", [False, True])
def test_a_disconnect_kills_nothing(stack, sandbox, http2):
    command = f"echo ran >> log; echo one; {WAIT_FOR_GO}; echo two; touch finished; exit 5"
    with Api(stack.url, stack.key, http2=http2) as client:
        body = {"command": command, "stream": True}
        with client.stream("POST", f"{sandbox.path}/execute", json=body) as response:
            first = next(read_events(response.iter_lines()))
    assert first["data"] == "one\n"

    resume = {"X-Execution-ID": response.headers["x-execution-id"], "Last-Event-ID": first["id"]}
    with sandbox.stream(command, resume) as response:
        ok(sandbox.write({"go": b""}))
        rest = list(read_events(response.iter_lines()))
    assert (joined(rest), rest[-2]["code"], sandbox.read("log")) == ("two\n", 5, b"ran\n")


@pytest.mark.parametrize(
    "headers, status, code",
    [
        ({"X-Execution-ID": "cmd" + "a" * 20}, 404, "PROCESS_NOT_FOUND"),
        ({"X-Execution-ID": "../x"}, 404, "PROCESS_NOT_FOUND"),
        ({"X-Execution-ID": ""}, 404, "PROCESS_NOT_FOUND"),
        ({"Idempotency-Key": "unused", "Last-Event-ID": "0-0"}, 404, "PROCESS_NOT_FOUND"),
        ({"Last-Event-ID": "0-0"}, 400, "VALIDATION_ERROR"),
    ],
)
def test_resuming_never_starts_a_command(box, headers, status, code):
    refused(box.execute("touch ran", headers, stream=True), status, code)
    box.output("test ! -e ran")


@pytest.mark.parametrize("last", ["7", "a-b", "-1-0", "0--1", "99-0", f"{2**63 - 1}-0"])
def test_resuming_after_an_event_that_never_was(box, last):
    headers = {"X-Execution-ID": box.run("echo a")["execution_id"], "Last-Event-ID": last}
    refused(box.execute("echo a", headers, stream=True), 400, "VALIDATION_ERROR")


def test_a_stop_ends_a_stream_with_its_reason(box):
    sandbox = box.api.create()
    with sandbox.stream("echo a; sleep 600") as response:
        events = read_events(response.iter_lines())
        next(events)
        ok(sandbox.stop())
        error, done = events
    assert (error["type"], error["code"], done["type"]) == ("error", "SANDBOX_NOT_FOUND", "done")
    assert "stopped" in error["error"]


def test_a_stop_ends_a_buffered_call_with_its_reason(sandbox):
    def stop_once_started():
        eventually(lambda: sandbox.run("test -e started")["exit_code"] == 0)
        return sandbox.stop()

    calls = [lambda: sandbox.execute("touch started; sleep 600"), stop_once_started]
    interrupted, stopped = at_once(2, lambda n: calls[n]())
    ok(stopped)
    assert refused(interrupted, 404, "SANDBOX_NOT_FOUND")["details"] == {"reason": "stopped"}


def test_output_that_passes_through_a_helper_process_arrives(sandbox):
    assert sandbox.output("exec > >(tee log) 2>&1; echo hello") == "hello\n"
