package dev.emberpod.kotlin

import dev.emberpod.Artifact
import dev.emberpod.ArtifactOptions
import dev.emberpod.Checkpoint
import dev.emberpod.CheckpointOptions
import dev.emberpod.CommandEvent
import dev.emberpod.CommandResult
import dev.emberpod.ForkOptions
import dev.emberpod.RestoreOptions
import dev.emberpod.RestoreResult
import dev.emberpod.RunOptions
import dev.emberpod.SandboxInfo
import kotlinx.coroutines.flow.Flow
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.Sandbox as JavaSandbox

/** A sandbox on the server. Work with it inside [use], which stops it afterwards. */
public class Sandbox internal constructor(
    private val delegate: JavaSandbox,
) {
    /** The id by which [Sandboxes.get] finds it. */
    public val id: String get() = delegate.id()

    /** Its description as last seen. [refresh] fetches it again. */
    public val info: SandboxInfo get() = delegate.info()

    /** Its processes. */
    public val processes: Processes = Processes(delegate.processes())

    /** Its files. */
    public val files: SandboxFiles = SandboxFiles(delegate.files())

    /** Its code interpreters. */
    public val repl: Repl = Repl(delegate.repl())

    /** Its desktop. */
    public val computer: Computer = Computer(delegate.computer())

    /** Runs [block] and then stops the sandbox, also after a failure or a cancellation. */
    public suspend inline fun <R> use(block: (Sandbox) -> R): R {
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

    /** Fetches its present description. */
    public suspend fun refresh(): SandboxInfo = blocking(delegate::refresh)

    /**
     * Runs a shell command, and returns its result whatever the exit code. Cancelling ends the wait, not the command.
     *
     * @param timeout kills the command, by default after 10 minutes
     */
    public suspend fun run(
        command: String,
        workingDir: String? = null,
        env: Map<String, String>? = null,
        stdin: String? = null,
        timeout: Duration? = null,
    ): CommandResult = blocking { delegate.run(command, runOptions(workingDir, env, stdin, timeout)) }

    /** Runs a program with no shell, so its arguments need no quoting. */
    public suspend fun run(
        argv: List<String>,
        workingDir: String? = null,
        env: Map<String, String>? = null,
        stdin: String? = null,
        timeout: Duration? = null,
    ): CommandResult = blocking { delegate.run(argv, runOptions(workingDir, env, stdin, timeout)) }

    /**
     * Runs a shell command each time that the flow is collected, and emits its output and then its exit. A connection
     * that is cut resumes with no gap or repeat. To be able to kill it, use [Processes.start] and [Processes.stream].
     */
    public fun stream(
        command: String,
        workingDir: String? = null,
        env: Map<String, String>? = null,
        stdin: String? = null,
        timeout: Duration? = null,
    ): Flow<CommandEvent> = eventFlow { delegate.stream(command, runOptions(workingDir, env, stdin, timeout)) }

    /** Runs a program with no shell each time that the flow is collected. */
    public fun stream(
        argv: List<String>,
        workingDir: String? = null,
        env: Map<String, String>? = null,
        stdin: String? = null,
        timeout: Duration? = null,
    ): Flow<CommandEvent> = eventFlow { delegate.stream(argv, runOptions(workingDir, env, stdin, timeout)) }

    /** Adds to its lifetime, up to the plan's longest. */
    public suspend fun extend(additional: Duration): SandboxInfo =
        blocking { delegate.extend(additional.toJavaDuration()) }

    /** Saves its files and frees its resources. Its processes do not survive. */
    public suspend fun pause(): SandboxInfo = blocking(delegate::pause)

    /** Brings it back from a pause, for [timeout] or else the lifetime that it was created with. */
    public suspend fun resume(timeout: Duration? = null): SandboxInfo =
        blocking { delegate.resume(timeout?.toJavaDuration()) }

    /** Makes up to 100 new sandboxes with this one's files. The caller stops each. */
    public suspend fun fork(
        count: Int = 1,
        timeout: Duration? = null,
        metadata: Map<String, String>? = null,
    ): List<Sandbox> {
        val options = ForkOptions().count(count).timeout(timeout?.toJavaDuration()).metadata(metadata)
        return acquireAll { delegate.fork(options) }.map(::Sandbox)
    }

    /** Saves its files, and with [includeEnv] its variables. */
    public suspend fun checkpoint(
        name: String,
        description: String? = null,
        metadata: Map<String, String>? = null,
        includePaths: List<String>? = null,
        excludePaths: List<String>? = null,
        includeEnv: Boolean? = null,
    ): Checkpoint {
        val options =
            CheckpointOptions()
                .description(
                    description,
                ).metadata(metadata)
                .includePaths(includePaths)
                .excludePaths(excludePaths)
                .includeEnv(includeEnv)
        return blocking { delegate.checkpoint(name, options) }
    }

    /** Restores a checkpoint, which may be another sandbox's. [exact] also deletes what that does not hold. */
    public suspend fun restore(
        checkpointId: String,
        exact: Boolean = false,
        overwrite: Boolean? = null,
        restoreFiles: Boolean? = null,
        restoreEnv: Boolean? = null,
    ): RestoreResult {
        val options =
            RestoreOptions()
                .exact(
                    exact,
                ).overwrite(overwrite)
                .restoreFiles(restoreFiles)
                .restoreEnv(restoreEnv)
        return blocking { delegate.restore(checkpointId, options) }
    }

    /** Keeps one of its files as an artifact, which outlives it. */
    public suspend fun uploadArtifact(
        path: String,
        contentType: String? = null,
        expiresIn: Duration? = null,
        metadata: Map<String, String>? = null,
    ): Artifact {
        val options =
            ArtifactOptions()
                .contentType(
                    contentType,
                ).expiresIn(expiresIn?.toJavaDuration())
                .metadata(metadata)
        return blocking { delegate.uploadArtifact(path, options) }
    }

    /** Gives later commands these secrets as variables, and returns the names injected. */
    public suspend fun injectSecrets(names: List<String>): List<String> = blocking { delegate.injectSecrets(names) }

    /** Gives later commands every secret that it may have, and returns their names. */
    public suspend fun injectAllSecrets(): List<String> = blocking(delegate::injectAllSecrets)

    /** Ends it and discards its files, also if it is paused. */
    public suspend fun stop(): Unit = blocking(delegate::stop)

    override fun toString(): String = delegate.toString()

    private fun runOptions(
        workingDir: String?,
        env: Map<String, String>?,
        stdin: String?,
        timeout: Duration?,
    ) = RunOptions()
        .workingDir(workingDir)
        .env(env)
        .stdin(stdin)
        .timeout(timeout?.toJavaDuration())
}
