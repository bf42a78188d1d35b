package dev.emberpod;

/** A scope, a role, a rule or a file's mode forbids it: status 403. */
public final class PermissionException extends EmberpodException {
  private static final long serialVersionUID = 1;

  PermissionException(Errors.Facts facts) {
    super(facts, null);
  }
}
