package dev.emberpod;

/** A sandbox's Jupyter kernels, which keep their variables from one cell of code to the next. */
public final class Repl {
  private final Transport transport;
  private final String path;

  Repl(Transport transport, String path) {
    this.transport = transport;
    this.path = path;
  }

  /** Runs Python in the default session, and returns the result even if the code raised. */
  public CellResult run(String code) {
    return run(code, new CellOptions());
  }

  /** Runs code in its language's default session, which starts when it is first needed. */
  public CellResult run(String code, CellOptions options) {
    Call call = Call.post(path + "/execute").idempotent().json(options.fields.with("code", code));
    return transport.send(call, CellResult.class);
  }

  /** Starts a Python session with a state of its own. */
  public ReplSession createSession() {
    return createSession(new ReplSessionOptions());
  }

  /** Starts a session with a state of its own. */
  public ReplSession createSession(ReplSessionOptions options) {
    return session(Call.post(path + "/sessions").idempotent().json(options.fields));
  }

  /** Finds a session. */
  public ReplSession getSession(String id) {
    return session(Call.get(path + "/sessions/" + Call.segment(id)));
  }

  private ReplSession session(Call call) {
    ReplSessionInfo info = transport.send(call, ReplSessionInfo.class);
    return new ReplSession(transport, path + "/sessions/" + Call.segment(info.id()), info);
  }
}
