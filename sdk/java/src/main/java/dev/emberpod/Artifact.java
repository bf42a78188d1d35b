package dev.emberpod;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A file that outlives its sandbox.
 *
 * @param remotePath its key in the storage
 * @param checksum its SHA-256, in hex
 */
public record Artifact(
    String id,
    String sandboxId,
    String orgId,
    String path,
    String contentType,
    Map<String, String> metadata,
    Instant createdAt,
    @Nullable Instant expiresAt,
    String remotePath,
    long size,
    String checksum) {}
