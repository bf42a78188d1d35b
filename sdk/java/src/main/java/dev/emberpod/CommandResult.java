package dev.emberpod;

import java.time.Duration;

/**
 * What a command printed, and how it ended.
 *
 * @param executionId its id, for use with {@link Processes}
 * @param truncated whether the output passed the server's limit, which a stream does not have
 */
public record CommandResult(
    String executionId,
    int exitCode,
    Outcome outcome,
    long durationMs,
    String stdout,
    String stderr,
    boolean truncated) {
  /** Returns {@link #durationMs()} as a duration. */
  public Duration duration() {
    return Duration.ofMillis(durationMs);
  }
}
