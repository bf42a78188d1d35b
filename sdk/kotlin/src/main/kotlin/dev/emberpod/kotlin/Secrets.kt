package dev.emberpod.kotlin

import dev.emberpod.Secret
import dev.emberpod.SecretOptions
import dev.emberpod.SecretQuery
import dev.emberpod.SecretScope
import kotlinx.coroutines.flow.Flow
import java.time.Instant
import dev.emberpod.Secrets as JavaSecrets

/** The organization's secrets, which sandboxes get as variables. No call returns a value. */
public class Secrets internal constructor(
    private val delegate: JavaSecrets,
) {
    /**
     * Stores a secret.
     *
     * @param scope which sandboxes get it, by default every new one
     * @param hosts binds it: sandboxes see a placeholder, and only these hosts get the value
     */
    public suspend fun create(
        name: String,
        value: String,
        scope: SecretScope? = null,
        hosts: List<String>? = null,
        allowedSandboxPatterns: List<String>? = null,
        expiresAt: Instant? = null,
    ): Secret = blocking { delegate.create(name, value, options(scope, hosts, allowedSandboxPatterns, expiresAt)) }

    /** Gives a secret a new value. What is null stays as it is; an empty list or [neverExpires] clears. */
    public suspend fun update(
        name: String,
        value: String,
        scope: SecretScope? = null,
        hosts: List<String>? = null,
        allowedSandboxPatterns: List<String>? = null,
        expiresAt: Instant? = null,
        neverExpires: Boolean = false,
    ): Secret {
        require(expiresAt == null || !neverExpires) { "Give expiresAt or neverExpires, not both" }
        val options = options(scope, hosts, allowedSandboxPatterns, expiresAt)
        if (neverExpires) options.neverExpires()
        return blocking { delegate.update(name, value, options) }
    }

    /** Lists them by name. */
    public fun list(pageSize: Int? = null): Flow<Secret> =
        delegate.list(SecretQuery().pageSize(pageSize)).asBlockingFlow()

    /** Deletes a secret. Running sandboxes keep their variable. */
    public suspend fun delete(name: String): Unit = blocking { delegate.delete(name) }

    private fun options(
        scope: SecretScope?,
        hosts: List<String>?,
        patterns: List<String>?,
        expiresAt: Instant?,
    ) = SecretOptions()
        .scope(scope)
        .hosts(hosts)
        .allowedSandboxPatterns(patterns)
        .expiresAt(expiresAt)
}
