package dev.emberpod;

/** Where the stream of a process's output begins. */
public enum StreamFrom {
  /** At its first byte, or with the error {@code OUTPUT_DROPPED} if the log has lost that. */
  START,
  /** At the oldest output that the log still holds. */
  OLDEST,
  /** After all that has been written so far. */
  NOW
}
