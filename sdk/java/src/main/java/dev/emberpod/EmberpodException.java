package dev.emberpod;

import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A call failed. Subclasses tell the common causes apart; any other status is this class. */
public class EmberpodException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Errors.Facts facts;

  EmberpodException(Errors.Facts facts, @Nullable Throwable cause) {
    super(facts.message(), cause);
    this.facts = facts;
  }

  /** Returns the HTTP status, or 0 if there was none. */
  public int status() {
    return facts.status();
  }

  /** Returns the API's code, such as {@code FILE_NOT_FOUND}, or null if it gave none. */
  public @Nullable String code() {
    return facts.code();
  }

  /** Returns the id under which the server logged the request, or null. */
  public @Nullable String requestId() {
    return facts.requestId();
  }

  /** Returns what else the server said, such as the {@code field} at fault. */
  public Map<String, Object> details() {
    return Collections.unmodifiableMap(facts.details());
  }

  /** Returns how long the server asked to be left alone, or null. */
  public @Nullable Duration retryAfter() {
    return facts.retryAfter();
  }
}
