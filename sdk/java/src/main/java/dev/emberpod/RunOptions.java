package dev.emberpod;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How to run a command. Whatever is unset or null gets the server's default. */
public final class RunOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public RunOptions() {}

  /** Sets the directory. The default is {@code /workspace}. */
  public RunOptions workingDir(@Nullable String workingDir) {
    fields.set("working_dir", workingDir);
    return this;
  }

  /** Sets variables, which win over the sandbox's. */
  public RunOptions env(@Nullable Map<String, String> env) {
    fields.set("env", env);
    return this;
  }

  /** Kills the command after this long. The default is 10 minutes. */
  public RunOptions timeout(@Nullable Duration timeout) {
    fields.set("timeout", Fields.millis(timeout));
    return this;
  }

  /** Gives it this text as input. */
  public RunOptions stdin(@Nullable String text) {
    fields.set("stdin", text).set("stdin_base64", null);
    return this;
  }

  /** Gives it these bytes as input. */
  public RunOptions stdin(byte[] bytes) {
    fields.set("stdin_base64", bytes).set("stdin", null);
    return this;
  }
}
