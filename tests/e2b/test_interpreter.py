import base64
from concurrent.futures import ThreadPoolExecutor

import e2b
import pytest

from sdk import INTERPRETER_PORT, resolve
from stack import eventually


@pytest.fixture(scope="module")
def first():
    """One sandbox for both SDKs, since kernels are slow to start."""
    with e2b.Sandbox.create(timeout=900, envs={"OF_SANDBOX": "outer"}) as sandbox:
        resolve(sandbox, INTERPRETER_PORT)
        yield sandbox


@pytest.fixture
def kernel(Sandbox, first):
    return Sandbox.connect(first.sandbox_id)


def test_state_results_and_logs(kernel):
    before = kernel.run_code("import os, sys; x = 6").execution_count
    out, err, results = [], [], []
    execution = kernel.run_code(
        r"print('a\u2028\x85é'); print('b', file=sys.stderr); x * 7",
        on_stdout=out.append,
        on_stderr=err.append,
        on_result=results.append,
    )
    assert (execution.text, execution.error, execution.execution_count) == ("42", None, before + 1)
    assert "".join(execution.logs.stdout) == "".join(map(str, out)) == "a\u2028\x85é\n"
    assert "".join(execution.logs.stderr) == "".join(map(str, err)) == "b\n"
    assert [each.is_main_result for each in results] == [True]
    assert kernel.run_code("os.getcwd()").text == "/home/user"

    variable = "os.environ['OF_SANDBOX']"
    assert kernel.run_code(variable, envs={"OF_SANDBOX": "inner"}).text == "inner"
    assert kernel.run_code(variable).text == "outer"


def test_rich_results(kernel):
    code = "import matplotlib.pyplot as p, pandas; p.plot([1, 4]); p.show(); pandas.DataFrame([1])"
    figure, table = kernel.run_code(code).results
    assert base64.b64decode(figure.png).startswith(b"\x89PNG")
    assert (figure.is_main_result, table.is_main_result) == (False, True)
    assert "<table" in table.html

    forms = {"text/markdown": "m", "image/svg+xml": "s", "text/latex": "l", "image/jpeg": "anBn"}
    forms |= {"application/json": {"a": [1]}, "application/javascript": "j", "x/own": "o"}
    (shown,) = kernel.run_code(f"display({forms | {'application/pdf': 'cGRm'}}, raw=True)").results
    assert (shown.markdown, shown.svg, shown.latex, shown.javascript) == ("m", "s", "l", "j")
    assert (shown.jpeg, shown.pdf) == ("anBn", "cGRm")
    assert (shown.json, shown.extra) == ({"a": [1]}, {"x/own": "o"})


def test_errors(kernel):
    heard = []
    error = kernel.run_code("1 / 0", on_error=heard.append).error
    assert (error.name, error.value, heard) == ("ZeroDivisionError", "division by zero", [error])
    assert "1 / 0" in error.traceback
    with pytest.raises(e2b.SandboxException, match="400.*cobol"):
        kernel.run_code("1", language="cobol")


def test_a_timeout_interrupts_the_cell_and_keeps_the_state(kernel):
    kernel.run_code("import time; kept = 1")
    with pytest.raises(e2b.TimeoutException):
        kernel.run_code("time.sleep(600)", timeout=1)
    assert kernel.run_code("kept", timeout=30).text == "1"


def test_contexts(kernel):
    context = kernel.create_code_context(cwd="/tmp", language="bash")
    assert (context.language, context.cwd) == ("bash", "/tmp")
    assert context in kernel.list_code_contexts()

    def output(code):
        return "".join(kernel.run_code(code, context=context).logs.stdout).strip()

    output("own=1")
    assert output("echo $PWD $own $OF_SANDBOX") == "/tmp 1 outer"
    kernel.restart_code_context(context)
    assert output("echo [$own]") == "[]"
    kernel.remove_code_context(context.id)
    assert context not in kernel.list_code_contexts()
    for call in (kernel.restart_code_context, lambda _: output("true")):
        with pytest.raises(e2b.NotFoundException):
            call(context)


def test_javascript_and_typescript(kernel):
    assert kernel.run_code("await Promise.resolve(6 * 7)", language="js").text == "42"
    assert kernel.run_code("((n: number) => n + 1)(1)", language="ts").text == "2"


def test_a_cell_whose_sandbox_is_killed_does_not_pass_for_a_success(Sandbox, create):
    sandbox, started = create(), []
    resolve(sandbox, INTERPRETER_PORT)
    with ThreadPoolExecutor() as threads:
        code = "print(1, flush=True); import time; time.sleep(600)"
        running = threads.submit(sandbox.run_code, code, on_stdout=started.append)
        eventually(lambda: started or running.done(), 60)
        sandbox.kill()
        with pytest.raises(e2b.TimeoutException, match="killed"):
            running.result()
