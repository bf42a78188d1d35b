"""REPL sessions on the toolkit's real kernels: state, outputs, variables and the routes."""

import base64
import uuid

import pytest

from api import at_once, ok, read_events, refused
from openapi import check_reply
from pauses import pause, resume
from repl import PRINT, Session, create, only, printed, run, sessions_of, value
from secrets_api import inject, store
from ws_client import opened

EXECUTE = "POST /sandbox/{id}/repl/sessions/{session_id}/execute"
AWKWARD = "a 'b' \"c\" $(d) `e` !f \\ %s é=\tz"


@pytest.fixture(scope="module")
def box(stack):
    sandbox = stack.api.create(env={"LANG": "en_US.UTF-8", "OF_BOX": "box", "OF_BOTH": "box"})
    yield sandbox
    sandbox.stop()


@pytest.fixture(scope="module")
def sessions(box):
    return {each: Session(box, each, cwd="/tmp/", env={"OF_BOTH": "session"}) for each in PRINT}


@pytest.fixture
def python(sessions):
    return sessions["python"]


@pytest.mark.parametrize(
    "language, first, second, failing",
    [
        ("python", "import os; x = 20", "print(x * 2 + 2, os.getcwd())", "1 / 0"),
        (
            "javascript",
            "const x = await Promise.resolve(20)",
            "console.log(x * 2 + 2, require('path').resolve())",
            "null.a",
        ),
        ("bash", "x=20\nf() { echo $((x * 2 + 2)) $PWD; }", "f", "false"),
    ],
)
def test_state_persists_also_past_an_error(sessions, language, first, second, failing):
    session = sessions[language]
    began = session.run(first)
    assert (began["status"], began["outputs"]) == ("ok", [])
    failed = session.run(failing)
    assert failed["status"] == "error" and only(failed, "error")
    result = session.run(second)
    assert printed(result) == "42 /tmp\n"
    assert result["execution_count"] == began["execution_count"] + 2
    assert session.get() == session.created | {"execution_count": result["execution_count"]}


@pytest.mark.parametrize("language", PRINT)
def test_variables_of_the_cell_win_over_the_sessions_the_sandboxs_and_the_images(
    box, sessions, language
):
    session = sessions[language]
    assert session.variable("HOME") == box.output("printenv HOME").strip()
    assert [session.variable(name) for name in ("LANG", "OF_BOX", "OF_BOTH")] == [
        "en_US.UTF-8",
        "box",
        "session",
    ]
    for name, afterwards in (("OF_BOTH", "session"), ("OF_CELL", "unset")):
        assert session.variable(name, env={name: AWKWARD, "EMPTY": ""}) == AWKWARD
        assert session.variable(name) == afterwards


def test_a_name_that_bash_cannot_have_is_refused(sessions):
    error = refused(sessions["bash"].execute("true", env={"a[0]": "b"}), 400, "VALIDATION_ERROR")
    assert "a[0]" in error["message"]


def test_a_new_session_has_a_secret_that_no_process_log_shows(api, box, sessions):
    name, secret = f"KEY_{uuid.uuid4().hex}", uuid.uuid4().hex
    store(api, name, secret)
    inject(box, name)
    with Session(box, "javascript") as session:
        assert session.variable(name) == secret
    processes = ok(api.get(f"{box.path}/processes"))["processes"]
    assert processes
    for process in processes:
        logs = api.get(f"{box.path}/processes/{process['process_id']}/logs")
        assert secret not in str(process) + str(ok(logs))


def test_each_javascript_cell_has_all_of_its_own_outputs(box):
    """Deno's idle overtakes them most often on a busy machine."""

    def count(_):
        with Session(box, "javascript") as session:
            results = [session.run(f"console.log({n}); -{n}") for n in range(1, 16)]
        return [(printed(result), value(result)) for result in results]

    assert at_once(4, count) == [[(f"{n}\n", f"-{n}") for n in range(1, 16)]] * 4


def test_a_figure_is_a_png_and_a_table_is_html(python):
    figure = python.execute("import matplotlib.pyplot as plt; plt.plot([1, 4, 9]); plt.show()")
    check_reply(EXECUTE, figure, 200)
    png = base64.b64decode(only(figure.json(), "display_data")["data"]["image/png"])
    assert png.startswith(b"\x89PNG\r\n\x1a\n") and png.endswith(b"IEND\xaeB`\x82")

    table = python.run("import pandas; pandas.DataFrame({'fruit': ['quince']})")
    assert "<td>quince</td>" in only(table, "execute_result")["data"]["text/html"]


def test_a_traceback_is_plain_text(python):
    result = python.run("def inner():\n    raise KeyError('gone')\nprint('before')\ninner()")
    error = only(result, "error")
    assert (result["status"], error["ename"], error["evalue"]) == ("error", "KeyError", "'gone'")
    assert "raise KeyError('gone')" in "\n".join(error["traceback"])
    assert printed(result) == "before\n"


def test_asking_for_input_fails_and_help_is_an_output(python):
    assert only(python.run("input()"), "error")["ename"] == "StdinNotImplementedError"
    assert "number of items" in only(python.run("len?"), "display_data")["data"]["text/plain"]


def test_a_package_that_is_installed_later_can_be_imported(box, python):
    box.output('echo "n = 7" > "$(python3 -m site --user-site)/late.py"')
    assert value(python.run("import late; late.n")) == "7"


REDRAW = """
from IPython.display import clear_output, display
print(end='gone\\n', flush=True)
clear_output(wait=True)
handle = display(1, display_id=True)
print(end='a\\n', flush=True)
print(end='b\\n', flush=True)
handle.update(2)
"""


def test_outputs_end_as_a_notebook_would_show_them(python):
    assert python.run(REDRAW)["outputs"] == [
        {"output_type": "display_data", "data": {"text/plain": "2"}, "metadata": {}},
        {"output_type": "stream", "name": "stdout", "text": "a\nb\n"},
    ]


def test_a_stream_has_each_change(python):
    with python.stream(REDRAW) as response:
        events = list(read_events(response.iter_lines()))
    assert [event.pop("id") for event in events] == [*"01234566", None]
    check_reply(EXECUTE, response, 200, events)
    kinds = "start output clear_output output output output update_output result done"
    assert [event["type"] for event in events] == kinds.split()
    assert events[3]["display_id"] == events[6]["display_id"]


def test_a_websocket_streams_a_cell(api, box, python):
    with opened(api) as connection:
        call = connection.start(
            "repl.execute", sandbox_id=box.id, session_id=python.id, code="6 * 7", stream=True
        )
        assert call.until("output")["output"]["data"] == {"text/plain": "42"}


def test_any_text_arrives(python):
    result = python.run(r"import sys; print('é😀\0\\u0000\u2028'); print('e', file=sys.stderr)")
    assert (printed(result), printed(result, "stderr")) == ("é😀\ufffd\\u0000\u2028\n", "e\n")
    assert value(python.run("if True:\r\n    y = 3\r\ny\r\n")) == "3"
    assert python.run("")["status"] == "ok"


def test_too_much_output_is_cut_and_the_value_is_kept(python):
    result = python.run("for _ in range(12): print('é' * 500_000, flush=True)\n5")
    assert result["truncated"] and value(result) == "5"
    assert 10_000_000 < len(printed(result).encode()) <= 10 << 20

    deep = "v = []\nfor _ in range(80): v = [v]\ndisplay({'application/json': v}, raw=True)\n6"
    result = python.run(deep)
    assert result["truncated"] and value(result) == "6"


def test_cells_of_one_session_take_turns_and_other_sessions_do_not_wait(box, sessions, python):
    wait = "import os, time\nwhile not os.path.exists('/tmp/go'): time.sleep(0.01)\nturns = 0"
    with python.stream("print(flush=True)\n" + wait) as response:
        events = read_events(response.iter_lines())
        assert [next(events)["type"] for _ in range(2)] == ["start", "output"]
        assert python.get()["status"] == "busy"
        late = python.run("turns = 100", timeout=50)
        assert (late["status"], late["execution_count"]) == ("timed_out", 0)
        assert sessions["bash"].run("touch /tmp/go")["status"] == "ok"
        counts = at_once(8, lambda _: value(python.run("turns += 1; turns")))
    assert sorted(counts) == list("12345678")


def test_a_repeat_with_the_same_key_does_nothing_twice(box, python):
    key = {"Idempotency-Key": uuid.uuid4().hex}
    python.run("once = 0")
    first, second = at_once(2, lambda _: python.run("once += 1; once", headers=key))
    assert first == second and value(first) == "1"
    refused(python.execute("once", headers=key), 409, "IDEMPOTENCY_KEY_REUSED")

    made = at_once(2, lambda _: ok(create(box, key, language="js"), 201))
    assert made[0] == made[1]
    refused(create(box, key, language="bash"), 409, "IDEMPOTENCY_KEY_REUSED")


def test_the_default_session_starts_once_and_keeps_no_variable_of_its_first_cell(sandbox):
    assert sessions_of(sandbox) == []
    spellings = ["javascript", " JS ", "Deno", "typescript"]
    count = "globalThis.n = (globalThis.n ?? 0) + 1"
    results = at_once(4, lambda i: ok(run(sandbox, count, language=spellings[i], env={"A": "b"})))
    assert sorted(map(value, results)) == list("1234")
    [session] = sessions_of(sandbox)
    assert (session["default"], session["cwd"]) == (True, "/workspace")
    assert printed(ok(run(sandbox, PRINT["javascript"].format("A"), language="js"))) == "unset\n"

    ok(pause(sandbox))
    ok(resume(sandbox))
    path = f"{sandbox.path}/repl/sessions/{session['id']}"
    refused(sandbox.api.get(path), 404, "REPL_SESSION_NOT_FOUND")
    assert value(ok(run(sandbox, count, language="js"))) == "1"


def test_the_installed_kernels_are_listed_and_a_missing_one_is_named(box):
    listed = ok(box.api.get(f"{box.path}/repl/languages"))["languages"]
    assert {"python", "javascript", "typescript", "bash"} <= {each["language"] for each in listed}
    assert '"cobol"' in refused(create(box, language="COBOL"), 400, "PROGRAM_MISSING")["message"]
    error = refused(create(box, language="js", env={"JUPYTER_PATH": ""}), 400, "PROGRAM_MISSING")
    assert "emberpod toolkit install javascript-kernel" in error["message"]


def test_a_sandbox_without_python_says_so(api):
    sandbox = api.create(env={"PATH": "/nowhere"})
    assert "python3" in refused(run(sandbox, "1"), 400, "PROGRAM_MISSING")["message"]
    ok(sandbox.stop())


def test_bad_requests_make_no_session(box, sessions):
    before = sessions_of(box)
    refused(create(box, cwd="absent"), 404, "FILE_NOT_FOUND")
    refused(create(box, env={"A=B": "c"}), 400, "VALIDATION_ERROR")
    refused(run(box, "#" * (1 << 20) + "\n"), 400, "VALIDATION_ERROR")
    for name in ("rplabsent", "a%20b"):
        response = box.api.post(f"{box.path}/repl/sessions/{name}/execute", json={"code": "1"})
        refused(response, 404, "REPL_SESSION_NOT_FOUND")
    assert sessions_of(box) == before


def test_security_rules_see_a_cells_code(owner, target):
    rule = {"name": "no quince", "target": "command", "pattern": "quince", "action": "block"}
    ok(owner.post("/security/rules", json=rule), 201)
    refused(run(target, "echo quince", language="bash"), 403, "BLOCKED_BY_RULE")
    assert sessions_of(target) == []
