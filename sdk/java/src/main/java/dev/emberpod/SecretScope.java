package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonEnumDefaultValue;

/** Which sandboxes get a secret. */
public enum SecretScope {
  /** Every new one. */
  SANDBOX,
  /** Only those that it is injected into. */
  MANUAL,
  /** A value that is newer than this library. */
  @JsonEnumDefaultValue
  UNKNOWN
}
