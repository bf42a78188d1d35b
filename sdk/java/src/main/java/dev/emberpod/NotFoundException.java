package dev.emberpod;

/** It does not exist, or has ended: status 404. */
public final class NotFoundException extends EmberpodException {
  private static final long serialVersionUID = 1;

  NotFoundException(Errors.Facts facts) {
    super(facts, null);
  }
}
