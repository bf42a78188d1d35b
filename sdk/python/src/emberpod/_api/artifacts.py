"""Files that outlive their sandboxes."""

from __future__ import annotations

import hashlib
from functools import partial

from .. import _local_files, _streams, models
from .._faces import S, call, series
from .._io import Chunks
from .._local_files import Destination
from .._resource import Items, Resource
from ..options import (
    Strings,
)


class Artifacts(Resource[S]):
    @property
    def uploads(self) -> ArtifactUploads[S]:
        return self._part(ArtifactUploads)

    @call
    async def get(self, artifact_id: str) -> models.Artifact:
        return await self._get(models.Artifact, "GET /artifacts/{artifact_id}", locals())

    @series
    def list(
        self,
        *,
        sandbox_id: str | None = None,
        metadata: Strings | None = None,
        page_size: int | None = None,
    ) -> Items[models.Artifact]:
        return self._list(models.Artifact, "artifacts", "GET /artifacts", locals())

    @series
    def stream(self, artifact_id: str) -> Chunks:
        """Its bytes, in pieces. Raises at the end if they differ from its checksum."""
        request = self._request("GET /artifacts/{artifact_id}/download", locals())
        return _streams.download(self._transport, request, checksummed=True)

    @call
    async def download(self, artifact_id: str, destination: Destination) -> int:
        """Streams it to an open file, or to a name, which appears only once it is whole."""
        save = partial(_local_files.save, destination)
        return await self._transport.io.consume(Artifacts.stream(self, artifact_id), save)

    @call
    async def url(self, artifact_id: str, *, expires_in: int | None = None) -> models.ArtifactUrl:
        """An address that needs no key."""
        return await self._get(models.ArtifactUrl, "GET /artifacts/{artifact_id}/url", locals())

    @call
    async def delete(self, artifact_id: str) -> None:
        await self._send("DELETE /artifacts/{artifact_id}", locals())


class ArtifactUploads(Resource[S]):
    """An artifact whose bytes come from the client, in parts that are numbered from 1."""

    @call
    async def create(
        self,
        sandbox_id: str,
        path: str,
        *,
        content_type: str | None = None,
        expires_in: int | None = None,
        metadata: Strings | None = None,
    ) -> models.ArtifactUpload:
        return await self._get(
            models.ArtifactUpload,
            "POST /sandbox/{sandbox_id}/artifacts/multipart",
            locals(),
            keyed=True,
        )

    @call
    async def get(self, upload_id: str) -> models.ArtifactUpload:
        return await self._get(models.ArtifactUpload, "GET /artifact-uploads/{upload_id}", locals())

    @call
    async def put_part(
        self, upload_id: str, part_number: int, content: bytes
    ) -> models.ArtifactPart:
        checksum = hashlib.sha256(content).hexdigest()
        request = self._request(
            "PUT /artifact-uploads/{upload_id}/parts/{part_number}",
            {"upload_id": upload_id, "part_number": part_number, "checksum": checksum},
            content=bytes(content),
        )
        return models.ArtifactPart(await self._transport.json(request))

    @call
    async def complete(
        self, upload_id: str, *, part_count: int | None = None, checksum: str | None = None
    ) -> models.Artifact:
        return await self._get(
            models.Artifact, "POST /artifact-uploads/{upload_id}/complete", locals()
        )

    @call
    async def abort(self, upload_id: str) -> None:
        await self._send("DELETE /artifact-uploads/{upload_id}", locals())
