package dev.emberpod;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A process, as the server described it at one moment.
 *
 * @param background false for a command of {@link Sandbox#run(String)}
 * @param exitCode null while it runs
 * @param logOpen whether more output may come
 * @param bytesWritten only in the reply to a write of input
 */
public record ProcessInfo(
    String processId,
    @Nullable String name,
    String restart,
    List<String> command,
    boolean commandTruncated,
    @Nullable String workingDir,
    boolean background,
    int pid,
    ProcessStatus status,
    @Nullable Outcome outcome,
    @Nullable Integer exitCode,
    @Nullable String lastError,
    boolean logOpen,
    Instant startedAt,
    @Nullable Instant endedAt,
    long durationMs,
    Log log,
    Stdin stdin,
    @Nullable Pty pty,
    @Nullable Long bytesWritten) {
  /** Returns {@link #durationMs()} as a duration. */
  public Duration duration() {
    return Duration.ofMillis(durationMs);
  }

  /** How much it has written. */
  public record Log(long stdoutBytes, long stderrBytes) {}

  /** Whether it takes input, and how much it has taken. */
  public record Stdin(boolean open, long bytes) {}

  /** The size of its terminal. */
  public record Pty(int cols, int rows) {}
}
