package dev.emberpod.kotlin

import dev.emberpod.Artifact
import dev.emberpod.ArtifactQuery
import dev.emberpod.ArtifactUrl
import kotlinx.coroutines.flow.Flow
import java.nio.file.Path
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.Artifacts as JavaArtifacts

/** The organization's artifacts. [Sandbox.uploadArtifact] makes one. */
public class Artifacts internal constructor(
    private val delegate: JavaArtifacts,
) {
    /** Lists those that match, newest first. */
    public fun list(
        sandboxId: String? = null,
        metadata: Map<String, String>? = null,
        pageSize: Int? = null,
    ): Flow<Artifact> {
        val query = ArtifactQuery().sandboxId(sandboxId).metadata(metadata).pageSize(pageSize)
        return delegate.list(query).asBlockingFlow()
    }

    /** Finds an artifact. */
    public suspend fun get(id: String): Artifact = blocking { delegate.get(id) }

    /** Emits an artifact in pieces. A transfer that is cut resumes, or else the flow fails. */
    public fun download(id: String): Flow<ByteArray> = chunkFlow { delegate.download(id) }

    /** Saves an artifact locally. [target] is replaced only once all of it has come. */
    public suspend fun download(id: String, target: Path): Unit = blocking { delegate.download(id, target) }

    /** Makes a link that needs no key, and works for [expiresIn]: from an hour, the default, to a day. */
    public suspend fun url(id: String, expiresIn: Duration? = null): ArtifactUrl =
        blocking { delegate.url(id, expiresIn?.toJavaDuration()) }

    /** Deletes an artifact, which also ends its links. */
    public suspend fun delete(id: String): Unit = blocking { delegate.delete(id) }
}
