package dev.emberpod;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a cell of code showed, and how it ended.
 *
 * @param restarted whether the kernel was replaced, which loses the session's state
 */
public record CellResult(
    String sessionId,
    String executionId,
    CellStatus status,
    int executionCount,
    boolean truncated,
    boolean restarted,
    long durationMs,
    List<CellOutput> outputs) {
  /** Returns {@link #durationMs()} as a duration. */
  public Duration duration() {
    return Duration.ofMillis(durationMs);
  }

  /** Returns the value of the cell's last expression as plain text, or null if it had none. */
  public @Nullable String text() {
    return outputs.stream()
        .filter(output -> output.outputType().equals("execute_result"))
        .findFirst()
        .map(output -> (String) output.data().get("text/plain"))
        .orElse(null);
  }
}
