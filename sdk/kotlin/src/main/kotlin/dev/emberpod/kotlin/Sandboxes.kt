package dev.emberpod.kotlin

import dev.emberpod.OnExpiry
import dev.emberpod.SandboxOptions
import dev.emberpod.SandboxQuery
import dev.emberpod.SandboxStatus
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.map
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.Sandboxes as JavaSandboxes

/** Creates and finds sandboxes. */
public class Sandboxes internal constructor(
    private val delegate: JavaSandboxes,
) {
    /**
     * Creates a sandbox, and returns it once it runs. If the server queues the request, this waits for its turn, and
     * cancelling takes it out of the queue.
     *
     * @param memory such as `512Mi` or `2Gi`
     * @param timeout its lifetime, by default 10 minutes
     * @param idleTimeout ends it after this long without activity
     * @param metadata labels to list it by
     * @param queue whether to wait for room rather than fail
     * @param configure sets the rarer options, such as `gpu` and `writablePaths`
     */
    public suspend fun create(
        image: String? = null,
        template: String? = null,
        checkpointId: String? = null,
        cpus: Double? = null,
        memory: String? = null,
        timeout: Duration? = null,
        idleTimeout: Duration? = null,
        onExpiry: OnExpiry? = null,
        env: Map<String, String>? = null,
        metadata: Map<String, String>? = null,
        queue: Boolean? = null,
        configure: SandboxOptions.() -> Unit = {},
    ): Sandbox {
        val options =
            SandboxOptions()
                .image(image)
                .template(template)
                .checkpointId(checkpointId)
                .memory(memory)
                .timeout(timeout?.toJavaDuration())
                .idleTimeout(idleTimeout?.toJavaDuration())
                .onExpiry(onExpiry)
                .env(env)
                .metadata(metadata)
                .queue(queue)
        cpus?.let(options::cpus)
        options.configure()
        return Sandbox(acquire { delegate.create(options) })
    }

    /** Finds a sandbox. One that has ended is not found. */
    public suspend fun get(id: String): Sandbox = Sandbox(blocking { delegate.get(id) })

    /** Lists those with all of these labels. Paused ones are listed only if [status] asks for them. */
    public fun list(
        status: SandboxStatus? = null,
        metadata: Map<String, String>? = null,
        pageSize: Int? = null,
    ): Flow<Sandbox> {
        val query = SandboxQuery().status(status).metadata(metadata).pageSize(pageSize)
        return delegate.list(query).asBlockingFlow().map(::Sandbox)
    }
}
