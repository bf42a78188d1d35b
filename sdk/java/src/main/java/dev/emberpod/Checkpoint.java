package dev.emberpod;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A saved copy of a sandbox's files.
 *
 * @param storedBytes what it added to storage
 * @param skipped the first 100
 * @param changed the first 100
 */
public record Checkpoint(
    String id,
    String sandboxId,
    String orgId,
    String name,
    @Nullable String description,
    Map<String, String> metadata,
    Instant createdAt,
    long size,
    long fileCount,
    long storedBytes,
    String checksum,
    boolean includeEnv,
    List<String> includePaths,
    List<String> excludePaths,
    long skippedCount,
    List<Skipped> skipped,
    long changedCount,
    List<Changed> changed) {
  /** A path that was not saved, and why. */
  public record Skipped(String path, String reason) {}

  /** A file that changed while it was saved. */
  public record Changed(String path) {}
}
