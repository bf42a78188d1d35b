package dev.emberpod;

/** The key is wrong, expired or revoked: status 401. */
public final class AuthenticationException extends EmberpodException {
  private static final long serialVersionUID = 1;

  AuthenticationException(Errors.Facts facts) {
    super(facts, null);
  }
}
