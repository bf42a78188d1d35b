package dev.emberpod.kotlin

import com.fasterxml.jackson.databind.JsonNode
import java.net.http.HttpClient
import dev.emberpod.EmberpodClient as JavaEmberpodClient

/**
 * The way in to an Emberpod server. It holds a pool of connections, so share it.
 *
 * Every function is safe to call from any dispatcher. Cancelling one closes its connection at once. Flows are cold:
 * each collection makes its own requests. Results and exceptions are those of the package `dev.emberpod`, and an
 * argument that is left out gets the server's default.
 */
public class EmberpodClient(
    private val delegate: JavaEmberpodClient,
) {
    /**
     * @param url the server's, by default `EMBERPOD_URL`
     * @param apiKey by default `EMBERPOD_API_KEY`
     * @param maxRetries how many more attempts a call gets, where they are safe
     * @param httpClient for a proxy or private roots. It must not follow redirects
     * @throws IllegalArgumentException if the URL or the key is missing or malformed
     */
    public constructor(
        url: String? = null,
        apiKey: String? = null,
        maxRetries: Int = 4,
        httpClient: HttpClient? = null,
    ) : this(
        JavaEmberpodClient
            .builder()
            .url(url)
            .apiKey(apiKey)
            .maxRetries(maxRetries)
            .httpClient(httpClient)
            .build(),
    )

    /** The organization's sandboxes. */
    public val sandboxes: Sandboxes = Sandboxes(delegate.sandboxes())

    /** The organization's checkpoints. */
    public val checkpoints: Checkpoints = Checkpoints(delegate.checkpoints())

    /** The organization's artifacts. */
    public val artifacts: Artifacts = Artifacts(delegate.artifacts())

    /** The organization's secrets. */
    public val secrets: Secrets = Secrets(delegate.secrets())

    /**
     * Calls any route that answers with JSON.
     *
     * @param path what follows `/api/v1`, such as `/templates`, already escaped
     * @param body a map, or anything else that Jackson can write
     * @param idempotencyKey lets the call be retried, so give it only to a route that honours it
     */
    public suspend fun request(
        method: String,
        path: String,
        query: Map<String, String> = emptyMap(),
        body: Any? = null,
        idempotencyKey: String? = null,
    ): JsonNode = blocking { delegate.request(method, path, query, body, idempotencyKey) }
}
