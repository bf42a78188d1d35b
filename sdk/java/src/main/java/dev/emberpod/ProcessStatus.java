package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;

/** Whether a process runs, and if not, why. */
public enum ProcessStatus {
  RUNNING,
  EXITED,
  KILLED,
  TIMED_OUT,
  LOST,
  /** A value that is newer than this library. */
  @JsonEnumDefaultValue
  UNKNOWN
}
