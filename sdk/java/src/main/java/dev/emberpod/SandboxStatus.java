package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;

/** Where a sandbox is in its life. One that has ended is not found at all. */
public enum SandboxStatus {
  CREATING,
  RUNNING,
  PAUSED,
  /** A value that is newer than this library. */
  @JsonEnumDefaultValue
  UNKNOWN
}
