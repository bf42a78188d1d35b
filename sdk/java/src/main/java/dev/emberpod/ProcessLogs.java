package dev.emberpod;

import java.nio.charset.StandardCharsets;

/**
 * A range of a process's output.
 *
 * @param nextOffset where the next range starts
 * @param logOpen whether more output may come
 * @param eof whether this range reaches the end of what has been written
 * @param truncated whether the log no longer holds the offset that was asked for
 */
public record ProcessLogs(
    String processId,
    LogStream stream,
    ProcessStatus status,
    byte[] data,
    long offset,
    long nextOffset,
    long endOffset,
    boolean logOpen,
    boolean eof,
    boolean truncated) {
  /** Returns the data as UTF-8 text. */
  public String text() {
    return new String(data, StandardCharsets.UTF_8);
  }
}
