package dev.emberpod.kotlin

import dev.emberpod.CellOptions
import dev.emberpod.CellResult
import dev.emberpod.ReplSessionInfo
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.ReplSession as JavaReplSession

/** One kernel in a sandbox. */
public class ReplSession internal constructor(
    private val delegate: JavaReplSession,
) {
    /** The id by which [Repl.getSession] finds it. */
    public val id: String get() = delegate.id()

    /** Its description as of when it was created or found. */
    public val info: ReplSessionInfo get() = delegate.info()

    /** Runs [block] and then deletes the session, also after a failure or a cancellation. */
    public suspend inline fun <R> use(block: (ReplSession) -> R): R {
        var failure: Throwable? = null
        try {
            return block(this)
        } catch (e: Throwable) {
            failure = e
            throw e
        } finally {
            closeAfter(failure)
        }
    }

    @PublishedApi
    internal suspend fun closeAfter(failure: Throwable?): Unit = closeAll(listOf(delegate), failure)

    /** Runs code, and returns the result even if the code raised. */
    public suspend fun run(code: String, env: Map<String, String>? = null, timeout: Duration? = null): CellResult =
        blocking { delegate.run(code, CellOptions().env(env).timeout(timeout?.toJavaDuration())) }

    /** Kills its kernel. */
    public suspend fun delete(): Unit = blocking(delegate::delete)
}
