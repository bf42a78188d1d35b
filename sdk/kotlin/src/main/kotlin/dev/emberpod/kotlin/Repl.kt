package dev.emberpod.kotlin

import dev.emberpod.CellOptions
import dev.emberpod.CellResult
import dev.emberpod.ReplSessionOptions
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.Repl as JavaRepl

/** A sandbox's Jupyter kernels, which keep their variables from one cell of code to the next. */
public class Repl internal constructor(
    private val delegate: JavaRepl,
) {
    /**
     * Runs code in its language's default session, and returns the result even if the code raised.
     *
     * @param language by default Python
     * @param env variables for this cell alone
     * @param timeout interrupts the cell, by default after 10 minutes
     */
    public suspend fun run(
        code: String,
        language: String? = null,
        env: Map<String, String>? = null,
        timeout: Duration? = null,
    ): CellResult =
        blocking {
            delegate.run(code, CellOptions().language(language).env(env).timeout(timeout?.toJavaDuration()))
        }

    /** Starts a session with a state of its own. */
    public suspend fun createSession(
        language: String? = null,
        workingDir: String? = null,
        env: Map<String, String>? = null,
    ): ReplSession {
        val options = ReplSessionOptions().language(language).workingDir(workingDir).env(env)
        return ReplSession(acquire { delegate.createSession(options) })
    }

    /** Finds a session. */
    public suspend fun getSession(id: String): ReplSession = ReplSession(blocking { delegate.getSession(id) })
}
