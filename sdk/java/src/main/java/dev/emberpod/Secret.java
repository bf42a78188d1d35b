package dev.emberpod;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A secret, without its value.
 *
 * @param hosts those that it is bound to
 * @param placeholder what sandboxes see in place of a bound value
 */
public record Secret(
    String id,
    String name,
    SecretScope scope,
    List<String> hosts,
    @Nullable String placeholder,
    List<String> allowedSandboxPatterns,
    @Nullable Instant expiresAt,
    Instant createdAt,
    Instant updatedAt) {}
