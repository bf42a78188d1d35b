package dev.emberpod;

/** The request is invalid or too large: status 400 or 413. */
public final class ValidationException extends EmberpodException {
  private static final long serialVersionUID = 1;

  ValidationException(Errors.Facts facts) {
    super(facts, null);
  }
}
