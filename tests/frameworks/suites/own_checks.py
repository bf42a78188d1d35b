"""What the documented programs do not reach."""

import asyncio
from typing import TypedDict

import pytest
from autogen_agentchat.agents import CodeExecutorAgent
from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from emberpod import AsyncClient, AsyncSandbox, NotFoundError, Sandbox
from emberpod.integrations.autogen import SandboxCodeExecutor
from emberpod.integrations.deepagents import SandboxBackend
from emberpod.integrations.langchain import sandbox_tools as langchain_tools
from emberpod.integrations.langgraph import SandboxCheckpointer, SandboxNode
from emberpod.integrations.openai import SandboxToolkit
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import StateGraph


@pytest.fixture(scope="module")
def sb():
    with Sandbox.create() as sandbox:
        sandbox.files.write_many({"empty": "", "binary": b"\0", "twice": "a a", "dir/f": "12"})
        yield sandbox


@pytest.fixture(scope="module")
def call(sb):
    return SandboxToolkit(sb).call


@pytest.mark.parametrize(
    "name, arguments, expected",
    [
        ("run_command", '{"command": "echo a >&2; exit 3"}', "a\n[exit code 3]"),
        ("run_command", '{"command": "sleep 9", "timeout": "50"}', "[exit code 124, timed_out]"),
        (
            "run_command",
            '{"command": "pwd", "working_dir": "dir", "timeout": null}',
            "/workspace/dir",
        ),
        ("run_command", '{"command": "true", "timeout": 0}', "Error: timeout"),
        ("run_command", '{"cmd": "true"}', "Error: bad arguments: there is no cmd, only command"),
        ("run_command", '{"command": ["true"]}', "Error: bad arguments: command must be"),
        ("run_command", '{"command": "\\ud800"}', "Error: bad arguments"),
        ("run_command", '{"command": ', "Error: bad arguments"),
        ("run_command", "", "Error: bad arguments: command is required"),
        ("run", "{}", "Error: there is no tool run"),
        ("run_code", '{"code": "print(1); 6 * 7"}', "1\n42"),
        ("run_code", '{"code": "1 / 0"}', "Error: "),
        ("read_file", '{"path": "empty"}', "[the file is empty]"),
        ("read_file", '{"path": "binary"}', "Error: binary is not text"),
        ("read_file", '{"path": "dir"}', "Error: "),
        ("read_file", '{"path": "dir/f", "offset": 1.0}', "2"),
        ("read_file", '{"path": "dir/f", "offset": 3}', "Error: offset is outside"),
        (
            "edit_file",
            '{"path": "twice", "old_text": "a", "new_text": ""}',
            "Error: old_text occurs 2",
        ),
        (
            "edit_file",
            '{"path": "twice", "old_text": "z", "new_text": ""}',
            "Error: old_text is not",
        ),
        ("list_files", '{"path": "dir"}', "/workspace/dir/f (2 bytes)"),
    ],
)
def test_a_tool(call, name, arguments, expected):
    assert call(name, arguments).startswith(expected)


def test_a_long_output_keeps_its_true_end(call):
    said = call("run_command", '{"command": "seq 2000000"}')
    assert said.startswith("1\n2\n") and said.endswith("\n2000000\n[exit code 0]")
    assert len(said) < 33_000


def test_a_long_file_comes_in_parts_of_whole_characters(sb, call):
    sb.files.write("long", "世" * 12_000)
    first, note = call("read_file", '{"path": "long"}').split("\n")
    assert note == "[36000 bytes in all; the next offset is 32766]"
    assert first + call("read_file", '{"path": "long", "offset": 32766}') == "世" * 12_000


def test_an_edit_keeps_line_ends_other_bytes_and_the_mode(sb, call):
    sb.files.write("dos", b"a\r\nb\r\n\xff", mode=0o755)
    call("edit_file", r'{"path": "dos", "old_text": "a\nb", "new_text": "c\nd"}')
    assert (sb.files.read("dos"), sb.files.stat("dos").mode) == (b"c\r\nd\r\n\xff", "0755")


async def test_tools_of_an_async_sandbox_and_of_one_that_has_ended():
    async with await AsyncSandbox.create() as sandbox:
        run_command = langchain_tools(sandbox)[0]
        assert await run_command.ainvoke({"command": "echo a"}) == "a\n[exit code 0]"
        with pytest.raises(TypeError, match="needs a Sandbox"):
            run_command.invoke({"command": "true"})
        await sandbox.stop()
        with pytest.raises(NotFoundError):
            await run_command.ainvoke({"command": "true"})


def test_deepagents_present_contract_where_langchains_suite_is_outdated(sb):
    backend, root = SandboxBackend(sb), "/workspace/glob"
    for name in ("f1.txt", "f3.txt", "f10.txt", ".hidden", "dir/x.py"):
        assert backend.write(f"{root}/{name}", name).error is None
    assert backend.write(f"{root}/f1.txt", "second").error is None
    assert sb.files.read_text("glob/f1.txt") == "second"
    for pattern, names in {
        "*": ["dir/x.py", "f1.txt", "f10.txt", "f3.txt"],
        "*.py": ["dir/x.py"],
        ".*": [".hidden"],
        "f[1-2].txt": ["f1.txt"],
        "f?.txt": ["f1.txt", "f3.txt"],
    }.items():
        found = sorted(match["path"] for match in backend.glob(pattern, root).matches)
        assert found == [f"{root}/{name}" for name in names]


async def test_autogen_runs_blocks_until_one_fails(sb):
    blocks = [
        ("sh", "echo 'x = 42' > mine.py"),
        ("python", "import mine; print(mine.x); exit(3)"),
        ("sh", "touch late"),
    ]
    agent = CodeExecutorAgent("runner", SandboxCodeExecutor(sb))
    result = await agent.run(task="".join(f"```{kind}\n{code}\n```\n" for kind, code in blocks))
    assert "exit code: 3" in result.messages[-1].content and "42" in result.messages[-1].content
    assert sb.run("test -e late").exit_code == 1


async def test_autogen_can_cancel(sb):
    token = CancellationToken()
    asyncio.get_running_loop().call_later(0.05, token.cancel)
    with pytest.raises(asyncio.CancelledError):
        await SandboxCodeExecutor(sb).execute_code_blocks([CodeBlock("sleep 600", "sh")], token)


class State(TypedDict):
    command: str
    result: dict


def graph_on(sandbox, checkpointer):
    builder = StateGraph(State).add_node("run", SandboxNode(sandbox)).set_entry_point("run")
    return builder.compile(checkpointer)


async def test_an_async_graph_restores_and_deletes_its_checkpoints():
    async with AsyncClient() as client, await client.sandboxes.create() as sandbox:
        checkpointer, thread = SandboxCheckpointer(sandbox), {"configurable": {"thread_id": "t"}}
        graph = graph_on(sandbox, checkpointer)
        await graph.ainvoke({"command": "touch a"}, thread, durability="sync")
        await sandbox.run("mv a b")
        await checkpointer.arestore(thread)
        assert (await sandbox.run("ls")).stdout == "a\n"
        await graph.aupdate_state(thread, {"command": "true"})
        await checkpointer.adelete_thread("t")
        assert [each async for each in client.checkpoints.list(sandbox_id=sandbox.id)] == []
        with pytest.raises(LookupError):
            await checkpointer.arestore(thread)


def test_a_graph_that_would_save_during_a_step_is_refused(sb):
    with pytest.raises(ValueError, match="durability"):
        graph_on(sb, SandboxCheckpointer(sb)).invoke(
            {"command": "true"}, {"configurable": {"thread_id": "t"}}
        )


async def test_langgraphs_own_suite_for_checkpointers():
    @checkpointer_test("emberpod")
    async def checkpointer():
        yield SandboxCheckpointer(sandbox)

    async with await AsyncSandbox.create() as sandbox:
        report = await validate(checkpointer)
    assert [failure for each in report.results.values() for failure in each.failures] == []
    assert report.passed_all_base()
    assert sum(each.tests_passed for each in report.results.values()) == 58
