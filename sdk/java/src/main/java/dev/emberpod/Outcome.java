package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;

/** How a command ended. */
public enum Outcome {
  /** By itself, with any exit code. */
  EXITED,
  /** By a signal. The exit code is 128 plus its number. */
  SIGNALED,
  /** At its timeout, with the exit code 124. */
  TIMED_OUT,
  /** By {@link Processes#kill}. */
  KILLED,
  /** Killed for want of memory. */
  OUT_OF_MEMORY,
  /** The server could not tell, or gave a value that is newer than this library. */
  @JsonEnumDefaultValue
  UNKNOWN
}
