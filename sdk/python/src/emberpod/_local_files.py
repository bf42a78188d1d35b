"""This machine's side of a transfer of one file."""

from __future__ import annotations

import os
import uuid
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ._io import Content

CHUNK_SIZE = 1 << 20

LocalPath = str | os.PathLike[str]
Source = LocalPath | IO[bytes] | Content
Destination = LocalPath | IO[bytes]


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else bytes(memoryview(content))


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_SIZE):
        if isinstance(chunk, str):
            raise TypeError("the file must be opened in binary mode")
        yield chunk


@contextmanager
def opened(source: Source) -> Iterator[Content]:
    if isinstance(source, (str, os.PathLike)):
        with open(source, "rb") as file:
            yield read_chunks(file)
    elif isinstance(source, bytes | bytearray | memoryview):
        yield bytes(source)
    elif hasattr(source, "read") and not isinstance(source, AsyncIterable):
        yield read_chunks(cast(IO[bytes], source))
    else:
        yield cast(Content, source)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a free name, which takes the place of `path` unless the block fails."""
    temporary = path.with_name(f".emberpod-{uuid.uuid4().hex}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _successor(path: Path, temporary: Path) -> Iterator[IO[bytes]]:
    """Creates `temporary` with the permissions of `path`, from the start, and no set-id bit."""
    is_kept = path.exists()
    mode = path.stat().st_mode & 0o777 if is_kept else 0o666
    with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if is_kept:
            temporary.chmod(mode)  # whatever the umask
        yield file


def save(destination: Destination, chunks: Iterator[bytes]) -> int:
    if not isinstance(destination, str | os.PathLike):
        size = 0
        for chunk in chunks:
            destination.write(chunk)
            size += len(chunk)
        return size

    path = Path(destination)
    if path.exists() and not path.is_file():
        # A device or a pipe must not be replaced.
        with open(path, "wb") as file:
            return save(file, chunks)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary, _successor(path, temporary) as file:
        return save(file, chunks)
