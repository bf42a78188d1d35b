package dev.emberpod;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How to start a REPL session. */
public final class ReplSessionOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ReplSessionOptions() {}

  /** Picks the language. The default is Python. */
  public ReplSessionOptions language(@Nullable String language) {
    fields.set("language", language);
    return this;
  }

  /** Sets the directory. The default is {@code /workspace}. */
  public ReplSessionOptions workingDir(@Nullable String workingDir) {
    fields.set("cwd", workingDir);
    return this;
  }

  /** Sets variables, which win over the sandbox's. */
  public ReplSessionOptions env(@Nullable Map<String, String> env) {
    fields.set("env", env);
    return this;
  }
}
