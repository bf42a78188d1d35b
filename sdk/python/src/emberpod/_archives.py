"""Directories as tar streams. An archive from a sandbox is not trusted."""

from __future__ import annotations

import io
import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import dropwhile
from pathlib import Path, PurePath
from typing import IO, Any, cast

from ._local_files import CHUNK_SIZE, replacing
from .errors import APIError
from .models import DirectoryTransfer

_MOST_HEADER_BYTES = 1 << 20


def pack(root: Path, exclude: list[str]) -> Iterator[bytes]:
    def is_excluded(name: str) -> bool:
        last = name.rpartition("/")[2]
        return any(fnmatchcase(name, p) or fnmatchcase(last, p) for p in exclude)

    pending = bytearray()
    for piece in _members(root, is_excluded):
        pending += piece
        if len(pending) >= CHUNK_SIZE:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


def _members(root: Path, is_excluded: Callable[[str], bool]) -> Iterator[bytes]:
    directories = [root]
    while directories:
        for path in sorted(directories.pop().iterdir()):
            member = tarfile.TarInfo(path.relative_to(root).as_posix())
            if is_excluded(member.name):
                continue
            status = path.lstat()
            member.mode, member.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
            if stat.S_ISDIR(status.st_mode):
                member.type = tarfile.DIRTYPE
                directories.append(path)
            elif stat.S_ISLNK(status.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
            elif stat.S_ISREG(status.st_mode):
                member.size = status.st_size
            else:
                continue
            yield member.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")
            if member.size:
                yield from _content(path, member.size)


def _content(path: Path, size: int) -> Iterator[bytes]:
    padding = bytes(-size % tarfile.BLOCKSIZE)
    with open(path, "rb") as file:
        while size:
            chunk = file.read(min(size, CHUNK_SIZE))
            if not chunk:
                raise OSError(f"{path} shrank during its upload")
            size -= len(chunk)
            yield chunk
    yield padding


class _Reader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")
        self._position = 0
        # tarfile holds a header in memory, whatever size it claims.
        self.next_header = 0

    def readinto(self, buffer: Any) -> int:
        if self._position > self.next_header + _MOST_HEADER_BYTES:
            raise _refusal(f"a header has over {_MOST_HEADER_BYTES} bytes")
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self._position += size
        return size


def _refusal(reason: str) -> APIError:
    return APIError(f"the archive is refused: {reason}", code="INVALID_ARCHIVE")


def _place(root: Path, name: str) -> Path:
    """Where a member goes. Every directory on the way is a real one, and is made if need be."""
    relative = PurePath(name)
    if relative.anchor or ".." in relative.parts or "\0" in name:
        raise _refusal(f"{name!r} leads out of the directory")
    for parent in reversed(relative.parents[:-1]):
        if (root / parent).is_symlink():
            raise _refusal(f"{name!r} leads through a symbolic link")
        (root / parent).mkdir(exist_ok=True)
    return root / relative


def _stays_inside(link: tarfile.TarInfo) -> bool:
    """A `..` after a name could follow another link, so only leading ones count as safe."""
    target = PurePath(link.linkname)
    descent = list(dropwhile(lambda part: part == "..", target.parts))
    ascent = len(target.parts) - len(descent)
    return not target.anchor and ".." not in descent and ascent < len(PurePath(link.name).parts)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path) -> bool:
    path = _place(root, member.name)
    if member.isdir():
        if path.is_symlink() and path != root:
            path.unlink()
        path.mkdir(member.mode & 0o777 | 0o700, exist_ok=True)
        return True
    if path == root:
        raise _refusal("a file takes the place of the directory")

    if member.isreg():
        mode = member.mode & 0o777 | 0o600
        if path.is_file() and not path.is_symlink() and not path.stat().st_mode & 0o077:
            mode &= 0o700  # a private file stays private
        with replacing(path) as temporary:
            with open(temporary, "xb", opener=lambda p, flags: os.open(p, flags, mode)) as file:
                shutil.copyfileobj(cast(IO[bytes], archive.extractfile(member)), file)
            with suppress(OverflowError, ValueError):
                os.utime(temporary, (member.mtime, member.mtime))
    elif member.issym() and _stays_inside(member):
        with replacing(path) as temporary:
            temporary.symlink_to(member.linkname)
    elif member.islnk():
        original = _place(root, member.linkname)
        # A relative link would lead elsewhere from its new place.
        if original.is_symlink() or not original.is_file():
            return False
        with replacing(path) as temporary:
            os.link(original, temporary)
    else:
        return False
    return True


def unpack(root: Path, chunks: Iterator[bytes]) -> DirectoryTransfer:
    entries = size = skipped = 0
    reader = _Reader(chunks)
    try:
        with tarfile.open(fileobj=cast(IO[bytes], reader), mode="r|") as archive:
            root.mkdir(parents=True, exist_ok=True)
            while member := archive.next():
                reader.next_header = archive.offset
                vars(archive)["members"].clear()  # or it keeps every header
                if _extract(archive, member, root):
                    entries, size = entries + 1, size + member.size
                else:
                    skipped += 1
            # tarfile takes a missing or damaged header for the end, which is two empty blocks.
            if cast(IO[bytes], archive.fileobj).read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise _refusal("it is cut short or damaged")
    except tarfile.TarError as error:
        raise _refusal(str(error)) from error
    # The reply may yet fail.
    for _ in chunks:
        pass
    return DirectoryTransfer(
        {"path": str(root), "entries": entries, "size": size, "skipped": skipped}
    )
