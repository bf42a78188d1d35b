import e2b
import pytest
from e2b import PtySize

from sdk import current_only, is_async, unsupported
from stack import eventually


def pids(box):
    return [each.pid for each in box.commands.list()]


def test_output_arrives_in_the_result_and_in_callbacks(box):
    out, err = [], []
    result = box.commands.run("echo é😀; echo b >&2", on_stdout=out.append, on_stderr=err.append)
    assert (result.stdout, result.stderr, result.exit_code) == ("é😀\n", "b\n", 0)
    assert ("".join(out), "".join(err)) == ("é😀\n", "b\n")
    assert box.commands.run("seq 200000").stdout.split() == [str(n) for n in range(1, 200001)]
    assert box.commands.run("").exit_code == 0


def test_directory_variables_and_user(stack, box, folder):
    def output(command, **options):
        return box.commands.run(command, **options).stdout.strip()

    assert output("pwd; whoami; echo $OF_SANDBOX") == "/home/user\nuser\nouter"
    relative = folder.removeprefix("/home/user/")
    assert {output("pwd", cwd=each) for each in (folder, relative, f"~/{relative}")} == {folder}
    assert output("echo $OF_SANDBOX", envs={"OF_SANDBOX": "inner"}, user="user") == "inner"
    native = stack.api.post(f"/sandbox/{box.sandbox_id}/execute", json={"command": "echo $PATH"})
    assert output("echo $PATH") == native.json()["stdout"].strip()
    with pytest.raises(e2b.InvalidArgumentException, match="/nowhere"):
        output("pwd", cwd="/nowhere")
    with unsupported('user "root"'):
        output("id", user="root")


def test_failures_carry_their_exit_code(box):
    for command, code in [("echo no >&2; exit 3", 3), ("no-such-program", 127), ("kill $$", -1)]:
        with pytest.raises(e2b.CommandExitException) as failure:
            box.commands.run(command)
        assert failure.value.exit_code == code
        assert failure.value.error == (f"exit status {code}" if code > 0 else "signal: Terminated")


def test_a_timeout_kills_even_a_command_that_keeps_talking(box):
    with pytest.raises(e2b.TimeoutException):
        box.commands.run("while echo talking; do sleep 0.1; done", timeout=0.5)
    eventually(lambda: not [each for each in box.commands.list() if "talking" in each.args[-1]])


def test_a_background_command_is_listed_and_killed(box):
    handle = box.commands.run("sleep 600", background=True, cwd="/tmp", timeout=0)
    (listed,) = (each for each in box.commands.list() if each.pid == handle.pid)
    assert (listed.cmd, listed.args, listed.cwd) == ("/bin/bash", ["-l", "-c", "sleep 600"], "/tmp")
    assert handle.kill() is True
    with pytest.raises(e2b.CommandExitException) as failure:
        handle.wait()
    assert failure.value.exit_code == -1
    assert handle.pid not in pids(box)
    assert box.commands.kill(handle.pid) is False
    with pytest.raises(e2b.NotFoundException):
        box.commands.connect(999999)
    with pytest.raises(e2b.NotFoundException):
        box.commands.send_stdin(handle.pid, "late")


def test_input_reaches_a_command_that_was_left_and_found_again(box):
    assert box.commands.run("cat").stdout == ""
    first = box.commands.run("cat", background=True, stdin=True)
    first.disconnect()
    again = box.commands.connect(first.pid)
    box.commands.send_stdin(first.pid, "one ")
    again.send_stdin(b"two" * 100_000)
    box.commands.close_stdin(first.pid)
    assert again.wait().stdout == "one " + "two" * 100_000
    assert box.commands.connect(first.pid).wait().exit_code == 0


@current_only
def test_streamed_input_and_another_shell(box):
    pieces = ["a", b"", b"b" * 300_000]
    handle = box.commands.run("wc -c", background=True, stdin=True, shell=["sh", "-c"])
    if is_async(box):
        stream = box.commands.stream_input(handle.pid)
        for piece in pieces:
            stream.send(piece)
        stream.close()
    else:
        box.commands.stream_input(handle.pid, pieces)
    handle.close_stdin()
    assert handle.wait().stdout == "300001\n"
    assert box.commands.run("print(6 * 7)", shell=["python3", "-c"]).stdout == "42\n"


def test_a_command_ends_with_its_sandbox(create):
    sandbox = create()
    handle = sandbox.commands.run("sleep 600", background=True)
    sandbox.kill()
    with pytest.raises(e2b.TimeoutException, match="was not found"):
        handle.wait()


def test_a_terminal(box):
    shown = []
    listening = {"on_data": shown.append} if is_async(box) else {}
    ignoring = {"on_data": len} if is_async(box) else {}
    size = PtySize(rows=24, cols=80)
    first = box.pty.create(size, cwd="/tmp", envs={"NAME": "tty"}, **ignoring)
    first.disconnect()
    terminal = box.pty.connect(first.pid, **listening)
    box.pty.resize(terminal.pid, PtySize(rows=30, cols=100))
    box.pty.send_stdin(terminal.pid, b'echo "$NAME $PWD $TERM $(stty size)"; exit\n')
    assert terminal.wait(**{} if is_async(box) else {"on_pty": shown.append}).exit_code == 0
    assert b"tty /tmp xterm-256color 30 100\r\n" in b"".join(shown)

    other = box.pty.create(size, **ignoring)
    assert [box.pty.kill(other.pid), box.pty.kill(other.pid)] == [True, False]
    with pytest.raises(e2b.CommandExitException):
        other.wait()


def test_git(box, folder):
    git, origin, work = box.git, f"{folder}/origin", f"{folder}/work"
    git.init(origin, bare=True, initial_branch="main")
    git.init(work, initial_branch="main")
    git.configure_user("A", "a@example.com", scope="local", path=work)
    assert git.get_config("user.name", scope="local", path=work) == "A"
    box.files.write(f"{work}/a.txt", "a")
    git.add(work)
    git.restore(work, ["a.txt"])
    assert not git.status(work).is_clean
    git.commit(work, "First")
    git.remote_add(work, "origin", origin)
    assert git.remote_get(work, "origin") == origin
    git.push(work, remote="origin", branch="main")
    git.create_branch(work, "side")
    git.checkout_branch(work, "main")
    git.delete_branch(work, "side")
    git.reset(work, mode="hard")
    git.pull(work)
    assert git.branches(work).branches == ["main"]
    git.clone(origin, f"{folder}/copy")
    assert box.files.read(f"{folder}/copy/a.txt") == "a"
