package dev.emberpod;

/** The server, or a proxy before it, failed: status 500 or above. */
public final class ServerException extends EmberpodException {
  private static final long serialVersionUID = 1;

  ServerException(Errors.Facts facts) {
    super(facts, null);
  }
}
