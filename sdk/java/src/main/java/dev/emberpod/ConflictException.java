package dev.emberpod;

/** The present state does not allow it: status 409. */
public final class ConflictException extends EmberpodException {
  private static final long serialVersionUID = 1;

  ConflictException(Errors.Facts facts) {
    super(facts, null);
  }
}
