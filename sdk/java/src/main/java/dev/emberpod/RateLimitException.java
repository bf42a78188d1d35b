package dev.emberpod;

/** A limit on requests, sandboxes or the like has been reached: status 429. */
public final class RateLimitException extends EmberpodException {
  private static final long serialVersionUID = 1;

  RateLimitException(Errors.Facts facts) {
    super(facts, null);
  }
}
