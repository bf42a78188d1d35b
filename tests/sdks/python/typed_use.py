"""Never run: mypy holds both clients to these types, and fails if an `ignore` is not needed."""

from collections.abc import AsyncGenerator, Generator

from emberpod import AsyncClient, AsyncSandbox, Client, Sandbox, models
from typing_extensions import assert_type  # noqa: UP035


def blocking(client: Client) -> None:
    with Sandbox.create(memory="1Gi") as sb:
        assert_type(sb, Sandbox)
        assert_type(sb.run("true", timeout=1.5).stdout, str)
        assert_type(sb.fork(2), list[Sandbox])
        assert_type(sb.files.read("a"), bytes)
        assert_type(sb.files.list(), Generator[models.Entry, None, None])
        assert_type(sb.repl.sessions.create().id, str)
        for event in sb.stream("true"):
            if event.type == "exit":
                assert_type(event.code, int)
        sb.run("true", time_out=1)  # type: ignore[call-arg]
        sb.files.write("a", 1)  # type: ignore[arg-type]
    assert_type(client.sandboxes.create(), Sandbox)
    assert_type(next(client.sandboxes.list()), Sandbox)
    client.sandboxes.create(isolation="none")  # type: ignore[arg-type]


async def awaiting(client: AsyncClient) -> None:
    async with await AsyncSandbox.create() as sb:
        assert_type(sb, AsyncSandbox)
        assert_type((await sb.run("true")).stdout, str)
        assert_type(await sb.fork(2), list[AsyncSandbox])
        assert_type(sb.files.list(), AsyncGenerator[models.Entry, None])
        assert_type((await sb.repl.sessions.create()).id, str)
        print(sb.run("true").stdout)  # type: ignore[attr-defined]
    assert_type(await client.sandboxes.get("id"), AsyncSandbox)
    assert_type(await anext(client.sandboxes.list()), AsyncSandbox)
