package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;

/** The encoding of a screenshot. */
public enum ImageFormat {
  PNG,
  JPEG,
  WEBP,
  /** A value that is newer than this library. */
  @JsonEnumDefaultValue
  UNKNOWN
}
