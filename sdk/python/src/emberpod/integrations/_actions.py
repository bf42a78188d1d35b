"""What each tool of tools.json does, and what the model then reads."""

from __future__ import annotations

import codecs
from contextlib import aclosing
from typing import NamedTuple

from .. import models
from .._api.files import Files
from .._api.repl import Repl
from .._sandbox import BaseSandbox
from ._bridge import AnySandbox, in_turn

DEFAULT_TIMEOUT_MS = 120_000
MOST_SHOWN = 32_768
MOST_ENTRIES = 500
MOST_EDITED = 16 << 20


class Reply(NamedTuple):
    text: str
    is_error: bool = False

    def __str__(self) -> str:
        """For frameworks whose results cannot be marked as errors."""
        return f"Error: {self.text}" if self.is_error else self.text


class Excerpt:
    """The start and the end of a text of any length."""

    def __init__(self, text: str = "") -> None:
        self._start = self._end = ""
        self._length = 0
        self.add(text)

    def add(self, text: str) -> None:
        room = MOST_SHOWN // 2 - len(self._start)
        self._start += text[:room]
        self._end = (self._end + text[room:])[-MOST_SHOWN // 2 :]
        self._length += len(text)

    def __str__(self) -> str:
        left_out = self._length - len(self._start) - len(self._end)
        gap = f"\n[{left_out} characters left out]\n" if left_out else ""
        return self._start + gap + self._end


def _with_notes(text: str, *notes: str) -> str:
    lines = [text.removesuffix("\n")] if text else []
    return "\n".join(lines + [f"[{note}]" for note in notes])


async def run_command(
    sandbox: AnySandbox,
    command: str,
    working_dir: str | None = None,
    timeout: int = DEFAULT_TIMEOUT_MS,
) -> Reply:
    output, ending = Excerpt(), ""
    events = BaseSandbox.stream(sandbox, command, working_dir=working_dir, timeout=timeout / 1000)
    async with aclosing(events):
        async for event in events:
            if isinstance(event, models.OutputEvent):
                output.add(event.data)
            elif isinstance(event, models.ExitEvent):
                cause = "" if event.outcome == "exited" else f", {event.outcome}"
                ending = f"exit code {event.code}{cause}"
    return Reply(_with_notes(str(output), ending))


async def run_code(
    sandbox: AnySandbox, code: str, language: str | None = None, timeout: int = DEFAULT_TIMEOUT_MS
) -> Reply:
    cell = await Repl.run(sandbox.repl, code, language=language, timeout=timeout / 1000)
    notes = {
        "images are not shown: save them to files": bool(cell.images),
        "the output was cut": cell.truncated,
        "timed out": cell.status == "timed_out",
        "the kernel was restarted, and its variables are lost": cell.restarted,
    }
    text = _with_notes(str(Excerpt(cell.text)), *(note for note in notes if notes[note]))
    return Reply(text or "[no output]", cell.status != "ok")


async def read_file(sandbox: AnySandbox, path: str, offset: int = 0) -> Reply:
    entry = await Files.stat(sandbox.files, path)
    if entry.type == "file" and offset == entry.size == 0:
        return Reply("[the file is empty]")
    if entry.type == "file" and not 0 <= offset < entry.size:
        return Reply(f"offset is outside the file, which has {entry.size} bytes", True)
    part = await Files.read(sandbox.files, path, offset=offset, length=MOST_SHOWN)
    if b"\0" in part:
        return Reply(f"{path} is not text. It has {entry.size} bytes", True)
    is_last = offset + len(part) >= entry.size
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(part, final=is_last)
    if is_last:
        return Reply(text)
    next_offset = offset + len(part) - len(decoder.getstate()[0])
    return Reply(f"{text}\n[{entry.size} bytes in all; the next offset is {next_offset}]")


async def write_file(sandbox: AnySandbox, path: str, content: str) -> Reply:
    async with in_turn(sandbox):
        written = await Files.write(sandbox.files, path, content)
    return Reply(f"Wrote {written.size} bytes to {written.path}")


async def edit_file(
    sandbox: AnySandbox, path: str, old_text: str, new_text: str, replace_all: bool = False
) -> Reply:
    if not old_text:
        return Reply("old_text is empty", True)
    async with in_turn(sandbox):
        return await _edit(sandbox, path, old_text.encode(), new_text.encode(), replace_all)


async def _edit(sandbox: AnySandbox, path: str, old: bytes, new: bytes, replace_all: bool) -> Reply:
    if (await Files.stat(sandbox.files, path)).size > MOST_EDITED:
        return Reply(f"{path} has over {MOST_EDITED} bytes: edit it with a command", True)
    content = await Files.read(sandbox.files, path)
    # Models write line ends as LF, whatever the file has.
    if b"\r" not in old + new and 0 < content.count(b"\r\n") == content.count(b"\n"):
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    count = content.count(old)
    if count == 0:
        return Reply(f"old_text is not in {path}", True)
    if count > 1 and not replace_all:
        return Reply(f"old_text occurs {count} times: give more of it, or set replace_all", True)
    if len(content) + count * (len(new) - len(old)) > MOST_EDITED:
        return Reply(f"{path} would have over {MOST_EDITED} bytes: edit it with a command", True)
    await Files.write(sandbox.files, path, content.replace(old, new))
    return Reply(f"Made {count} replacement{'s' * (count > 1)} in {path}")


async def list_files(sandbox: AnySandbox, path: str | None = None, depth: int = 1) -> Reply:
    lines: list[str] = []
    entries = Files.list(sandbox.files, path or None, depth=depth, page_size=MOST_ENTRIES + 1)
    async with aclosing(entries):
        async for entry in entries:
            if len(lines) == MOST_ENTRIES:
                return Reply(_with_notes("\n".join(lines), "there are more: list a smaller part"))
            lines.append(
                entry.path + ("/" if entry.type == "directory" else f" ({entry.size} bytes)")
            )
    return Reply("\n".join(lines) or "[the directory is empty]")
