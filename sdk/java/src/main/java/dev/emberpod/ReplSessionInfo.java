package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;

/**
 * A REPL session, as the server described it at one moment.
 *
 * @param status {@code starting}, {@code idle}, {@code busy} or {@code dead}
 */
public record ReplSessionInfo(
    String id,
    String language,
    String kernel,
    String status,
    String cwd,
    @JsonProperty("default") boolean isDefault,
    boolean warm,
    int executionCount,
    Instant createdAt) {}
