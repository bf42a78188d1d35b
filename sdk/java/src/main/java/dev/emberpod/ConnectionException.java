package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** No whole answer came. The server may or may not have acted on the request. */
public final class ConnectionException extends EmberpodException {
  private static final long serialVersionUID = 1;

  ConnectionException(Errors.Facts facts, @Nullable Throwable cause) {
    super(facts, cause);
  }
}
