package dev.emberpod;

/** One kernel in a sandbox. Closing it deletes it. */
public final class ReplSession implements AutoCloseable {
  private final Transport transport;
  private final String path;
  private final ReplSessionInfo info;

  ReplSession(Transport transport, String path, ReplSessionInfo info) {
    this.transport = transport;
    this.path = path;
    this.info = info;
  }

  /** Returns the id by which {@link Repl#getSession} finds it. */
  public String id() {
    return info.id();
  }

  /** Returns its description as of when it was created or found. */
  public ReplSessionInfo info() {
    return info;
  }

  /** Runs code, and returns the result even if the code raised. */
  public CellResult run(String code) {
    return run(code, new CellOptions());
  }

  /** Runs code, and returns the result even if the code raised. */
  public CellResult run(String code, CellOptions options) {
    Fields body = options.fields.with("code", code).set("language", null);
    return transport.send(Call.post(path + "/execute").idempotent().json(body), CellResult.class);
  }

  /** Kills its kernel. */
  public void delete() {
    transport.send(Call.delete(path));
  }

  /** Deletes it unless it is gone already, even if the thread has been interrupted. */
  @Override
  public void close() {
    try {
      Errors.despiteInterrupt(this::delete);
    } catch (NotFoundException | ConflictException gone) {
      // It has been deleted, or its sandbox has been stopped or paused.
    }
  }
}
