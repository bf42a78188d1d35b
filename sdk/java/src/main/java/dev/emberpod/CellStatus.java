package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;

/** How a cell of code ended. */
public enum CellStatus {
  OK,
  ERROR,
  TIMED_OUT,
  /** A value that is newer than this library. */
  @JsonEnumDefaultValue
  UNKNOWN
}
