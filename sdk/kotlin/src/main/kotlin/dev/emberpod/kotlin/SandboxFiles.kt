package dev.emberpod.kotlin

import dev.emberpod.FileEntry
import dev.emberpod.FileQuery
import dev.emberpod.WrittenFile
import kotlinx.coroutines.flow.Flow
import java.io.InputStream
import java.nio.file.Path
import dev.emberpod.SandboxFiles as JavaSandboxFiles

/**
 * A sandbox's files. A relative path starts at `/workspace`. Every write is atomic, and makes the directories that it
 * needs. A `mode` is in octal, such as `"755"`.
 */
public class SandboxFiles internal constructor(
    private val delegate: JavaSandboxFiles,
) {
    /** Writes text as UTF-8. */
    public suspend fun write(path: String, text: String, mode: String? = null): WrittenFile =
        write(path, text.encodeToByteArray(), mode)

    /** Writes bytes. */
    public suspend fun write(path: String, content: ByteArray, mode: String? = null): WrittenFile =
        blocking { delegate.write(path, content, mode) }

    /** Sends a local file of any size. */
    public suspend fun upload(path: String, source: Path): WrittenFile = blocking { delegate.upload(path, source) }

    /** Sends the rest of a stream, which it leaves open. */
    public suspend fun upload(path: String, source: InputStream, mode: String? = null): WrittenFile =
        blocking { delegate.upload(path, source, mode) }

    /** Reads a whole file into memory. */
    public suspend fun readBytes(path: String): ByteArray = blocking { delegate.read(path) }

    /** Reads a whole file as UTF-8 text. */
    public suspend fun readText(path: String): String = blocking { delegate.readString(path) }

    /** Emits a file of any size in pieces. A transfer that is cut resumes, or else the flow fails. */
    public fun download(path: String): Flow<ByteArray> = chunkFlow { delegate.download(path) }

    /** Saves a file locally. [target] is replaced only once all of it has come. */
    public suspend fun download(path: String, target: Path): Unit = blocking { delegate.download(path, target) }

    /** Lists what is in a directory, by name: one level, [depth] levels, or with [recursive] all. */
    public fun list(
        path: String = "/workspace",
        recursive: Boolean = false,
        depth: Int? = null,
        pageSize: Int? = null,
    ): Flow<FileEntry> =
        delegate.list(path, FileQuery().recursive(recursive).depth(depth).pageSize(pageSize)).asBlockingFlow()

    /** Describes a file, a directory or a link. */
    public suspend fun stat(path: String): FileEntry = blocking { delegate.stat(path) }

    /** Makes a directory and its parents. Returns false if it was there already. */
    public suspend fun mkdir(path: String): Boolean = blocking { delegate.mkdir(path) }

    /** Gives a file or a directory a new path. Without [overwrite], that must be free. */
    public suspend fun move(source: String, destination: String, overwrite: Boolean = true): Unit =
        blocking { delegate.move(source, destination, overwrite) }

    /** Deletes a file, a link or a directory, which must be empty unless [recursive]. */
    public suspend fun delete(path: String, recursive: Boolean = false): Unit =
        blocking { if (recursive) delegate.deleteRecursively(path) else delegate.delete(path) }
}
