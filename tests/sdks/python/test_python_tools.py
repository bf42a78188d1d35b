"""The tools that the integrations share, as far as they need no framework."""

import asyncio

from emberpod.integrations.tools import sandbox_tools


def edit_file(sandbox):
    return next(tool for tool in sandbox_tools(sandbox) if tool.name == "edit_file")


def test_an_edit_cannot_grow_a_file_past_the_limit(sb):
    sb.files.write("file", "a" * 4096)
    edit = {"path": "file", "old_text": "a", "replace_all": True}
    reply = edit_file(sb).call({**edit, "new_text": "b" * 4097})
    assert reply.is_error and "would have over 16777216 bytes" in reply.text
    assert sb.files.read_text("file") == "a" * 4096


def test_parallel_edits_all_count(either, done):
    async def edit_each(letters):
        edits = ({"path": "file", "old_text": each, "new_text": each.upper()} for each in letters)
        await asyncio.gather(*map(edit_file(either).acall, edits))

    done(either.files.write("file", "abcdefgh"))
    done(edit_each("abcdefgh"))
    assert done(either.files.read_text("file")) == "ABCDEFGH"
