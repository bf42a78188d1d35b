"""A sandbox's files. A relative path starts at /workspace."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from .. import _archives, _local_files, _streams, models
from .._faces import S, call, series
from .._io import Chunks
from .._local_files import Destination, LocalPath, Source
from .._resource import Items, Resource

RemotePath = str | PurePosixPath

_WATCH_EVENTS = dict.fromkeys(
    ["ready", "create", "modify", "attributes", "delete", "rename", "overflow"], models.WatchEvent
)


class Files(Resource[S]):
    @call
    async def write(
        self, path: RemotePath, content: str | bytes, *, mode: int | str | None = None
    ) -> models.Written:
        """Creates or replaces a file, atomically, with its parent directories."""
        return await Files.upload(self, _local_files.as_bytes(content), path, mode=mode)

    @call
    async def write_many(self, files: Mapping[str, str | bytes]) -> None:
        """Writes up to 1,000 small files in one request."""
        encoded = [
            {"path": path, "content": base64.b64encode(_local_files.as_bytes(content)).decode()}
            for path, content in files.items()
        ]
        await self._send("POST /sandbox/{id}/files", {"files": encoded})

    @call
    async def upload(
        self, source: Source, path: RemotePath, *, mode: int | str | None = None
    ) -> models.Written:
        """Streams a local file, given by its name, open, or as an iterable of bytes."""
        query = {"path": path, "mode": f"{mode:03o}" if isinstance(mode, int) else mode}
        with _local_files.opened(source) as content:
            request = self._request("PUT /sandbox/{id}/files/upload", query, content=content)
            return models.Written(await self._transport.json(request))

    @series
    def stream(self, path: RemotePath, *, offset: int = 0, length: int | None = None) -> Chunks:
        """A file's bytes, in pieces."""
        request = self._request("GET /sandbox/{id}/files/download", {"path": path})
        return _streams.download(self._transport, request, offset, length)

    @call
    async def read(self, path: RemotePath, *, offset: int = 0, length: int | None = None) -> bytes:
        chunks = Files.stream(self, path, offset=offset, length=length)
        return b"".join([chunk async for chunk in chunks])

    @call
    async def read_text(self, path: RemotePath, *, encoding: str = "utf-8") -> str:
        return (await Files.read(self, path)).decode(encoding)

    @call
    async def download(self, path: RemotePath, destination: Destination) -> int:
        """Streams a file to an open file, or to a name, which appears only once it is whole."""
        save = partial(_local_files.save, destination)
        return await self._transport.io.consume(Files.stream(self, path), save)

    @call
    async def upload_dir(
        self, source: LocalPath, path: RemotePath, *, exclude: str | Iterable[str] = ()
    ) -> models.DirectoryTransfer:
        """Merges what is in a local directory into `path`. `exclude` has patterns, as `*.pyc`."""
        os.scandir(source).close()
        patterns = [exclude] if isinstance(exclude, str) else [*exclude]
        content = _archives.pack(Path(source), [pattern.rstrip("/") for pattern in patterns])
        request = self._request("PUT /sandbox/{id}/files/archive", {"path": path}, content=content)
        return models.DirectoryTransfer(await self._transport.json(request))

    @call
    async def download_dir(
        self, path: RemotePath, destination: LocalPath
    ) -> models.DirectoryTransfer:
        """Merges what is in `path` into a local directory. Nothing lands outside it."""
        request = self._request("GET /sandbox/{id}/files/archive", {"path": path})
        unpack = partial(_archives.unpack, Path(destination))
        return await self._transport.io.consume(_streams.download(self._transport, request), unpack)

    @series
    def list(
        self,
        path: RemotePath | None = None,
        *,
        recursive: bool | None = None,
        depth: int | None = None,
        page_size: int | None = None,
    ) -> Items[models.Entry]:
        return self._list(models.Entry, "files", "GET /sandbox/{id}/files/list", locals())

    @series
    def glob(
        self, pattern: str, *, path: RemotePath | None = None, page_size: int | None = None
    ) -> Items[models.Entry]:
        return self._list(models.Entry, "files", "POST /sandbox/{id}/files/glob", locals())

    @call
    async def stat(self, path: RemotePath) -> models.Entry:
        return await self._get(models.Entry, "GET /sandbox/{id}/files/stat", locals())

    @call
    async def mkdir(self, path: RemotePath) -> bool:
        """Makes its parents too. False if it was there already."""
        return bool((await self._send("POST /sandbox/{id}/files/mkdir", locals()))["created"])

    @call
    async def move(
        self, source: RemotePath, destination: RemotePath, *, overwrite: bool | None = None
    ) -> None:
        await self._send("POST /sandbox/{id}/files/move", locals())

    @call
    async def copy(
        self, source: RemotePath, destination: RemotePath, *, overwrite: bool | None = None
    ) -> None:
        await self._send("POST /sandbox/{id}/files/copy", locals())

    @call
    async def delete(self, path: RemotePath, *, recursive: bool | None = None) -> None:
        await self._send("DELETE /sandbox/{id}/files", locals())

    @series
    def watch(
        self,
        path: RemotePath | None = None,
        *,
        recursive: bool | None = None,
        poll: bool | None = None,
    ) -> Items[models.WatchEvent]:
        """`ready`, and then each change after it. A watch that is cut raises."""
        request = self._request("GET /sandbox/{id}/files/watch", locals())
        return self._events(_WATCH_EVENTS, request, resumable=False)
