package dev.emberpod.kotlin

import dev.emberpod.CommandEvent
import dev.emberpod.CommandStream
import dev.emberpod.EmberpodException
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.emitAll
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.runInterruptible
import kotlinx.coroutines.withContext
import java.io.InputStream

private const val CHUNK_BYTES = 64 * 1024

// A call can wait for hours, so calls must not use up the 64 threads that Dispatchers.IO shares.
private val waiting = Dispatchers.IO.limitedParallelism(Int.MAX_VALUE, "emberpod")

/** Cancelling interrupts the Java client, which then closes the call's connection. */
internal suspend fun <T> blocking(call: () -> T): T = runInterruptible(waiting, call)

/** Closes these even in a cancelled coroutine. Failures are added to [cause], if there is one. */
internal suspend fun closeAll(resources: List<AutoCloseable>, cause: Throwable?) {
    var first = cause
    withContext(NonCancellable) {
        for (resource in resources) {
            try {
                blocking(resource::close)
            } catch (e: EmberpodException) {
                first = first?.apply { addSuppressed(e) } ?: e
            }
        }
    }
    if (cause == null) first?.let { throw it }
}

/** A cancellation can overtake a result on its way to the caller, who could then never close it. */
internal suspend fun <T : AutoCloseable> acquireAll(open: () -> List<T>): List<T> {
    var opened = emptyList<T>()
    try {
        return blocking { open().also { opened = it } }
    } catch (e: CancellationException) {
        closeAll(opened, e)
        throw e
    }
}

internal suspend fun <T : AutoCloseable> acquire(open: () -> T): T = acquireAll { listOf(open()) }.single()

internal fun <T> Iterable<T>.asBlockingFlow(): Flow<T> =
    flow {
        val items = iterator()
        while (blocking(items::hasNext)) emit(items.next())
    }

internal fun eventFlow(open: () -> CommandStream): Flow<CommandEvent> =
    flow { acquire(open).use { emitAll(it.asBlockingFlow()) } }

internal fun chunkFlow(open: () -> InputStream): Flow<ByteArray> =
    flow {
        acquire(open).use { content ->
            while (true) {
                val chunk = blocking { content.readNBytes(CHUNK_BYTES) }
                if (chunk.isEmpty()) break
                emit(chunk)
            }
        }
    }
