package dev.emberpod.kotlin

import dev.emberpod.CommandEvent
import dev.emberpod.LogQuery
import dev.emberpod.LogStream
import dev.emberpod.ProcessInfo
import dev.emberpod.ProcessLogs
import dev.emberpod.ProcessOptions
import dev.emberpod.ProcessQuery
import dev.emberpod.ProcessStatus
import dev.emberpod.StreamFrom
import kotlinx.coroutines.flow.Flow
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.Processes as JavaProcesses

/** A sandbox's processes: those started in the background, and the commands that it has run. */
public class Processes internal constructor(
    private val delegate: JavaProcesses,
) {
    /**
     * Starts a shell command in the background, and returns once it runs.
     *
     * @param timeout kills the process. By default, nothing does
     * @param stdinOpen keeps its input open for [writeStdin]
     * @param pty runs it on a terminal of this size
     */
    public suspend fun start(
        command: String,
        name: String? = null,
        workingDir: String? = null,
        env: Map<String, String>? = null,
        timeout: Duration? = null,
        stdinOpen: Boolean = false,
        pty: ProcessInfo.Pty? = null,
    ): ProcessInfo = blocking { delegate.start(command, options(name, workingDir, env, timeout, stdinOpen, pty)) }

    /** Starts a program with no shell in the background, and returns once it runs. */
    public suspend fun start(
        argv: List<String>,
        name: String? = null,
        workingDir: String? = null,
        env: Map<String, String>? = null,
        timeout: Duration? = null,
        stdinOpen: Boolean = false,
        pty: ProcessInfo.Pty? = null,
    ): ProcessInfo = blocking { delegate.start(argv, options(name, workingDir, env, timeout, stdinOpen, pty)) }

    /** Fetches a process's present state. */
    public suspend fun get(id: String): ProcessInfo = blocking { delegate.get(id) }

    /** Lists those that match, newest first. */
    public fun list(
        status: ProcessStatus? = null,
        name: String? = null,
        background: Boolean? = null,
        pageSize: Int? = null,
    ): Flow<ProcessInfo> {
        val query =
            ProcessQuery()
                .status(status)
                .name(name)
                .background(background)
                .pageSize(pageSize)
        return delegate.list(query).asBlockingFlow()
    }

    /** Reads up to [limit] bytes of output, by default 4 MiB, without waiting for more. */
    public suspend fun logs(
        id: String,
        stream: LogStream = LogStream.STDOUT,
        offset: Long = 0,
        limit: Int? = null,
    ): ProcessLogs = blocking { delegate.logs(id, LogQuery().stream(stream).offset(offset).limit(limit)) }

    /** Emits a process's output, and then its exit. A connection that is cut resumes with no gap or repeat. */
    public fun stream(id: String, from: StreamFrom = StreamFrom.START): Flow<CommandEvent> =
        eventFlow { delegate.stream(id, from) }

    /** Writes text, as UTF-8, to a process that has a terminal or an open input. */
    public suspend fun writeStdin(id: String, text: String): ProcessInfo = blocking { delegate.writeStdin(id, text) }

    /** Writes bytes to a process that has a terminal or an open input. */
    public suspend fun writeStdin(id: String, bytes: ByteArray): ProcessInfo =
        blocking { delegate.writeStdin(id, bytes) }

    /** Gives a process the end of its input. */
    public suspend fun closeStdin(id: String): ProcessInfo = blocking { delegate.closeStdin(id) }

    /** Sends a signal, such as `TERM`, to a process's group. It does not wait for an effect. */
    public suspend fun signal(id: String, signal: String): ProcessInfo = blocking { delegate.signal(id, signal) }

    /** Kills a process and all its descendants, and returns once they are gone. */
    public suspend fun kill(id: String): ProcessInfo = blocking { delegate.kill(id) }

    private fun options(
        name: String?,
        workingDir: String?,
        env: Map<String, String>?,
        timeout: Duration?,
        stdinOpen: Boolean,
        pty: ProcessInfo.Pty?,
    ) = ProcessOptions()
        .name(
            name,
        ).workingDir(workingDir)
        .env(env)
        .timeout(timeout?.toJavaDuration())
        .stdinOpen(stdinOpen)
        .apply {
            if (pty !=
                null
            ) {
                pty(pty.cols, pty.rows)
            }
        }
}
