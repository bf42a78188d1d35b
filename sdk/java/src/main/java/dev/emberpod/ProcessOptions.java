package dev.emberpod;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How to start a process. Whatever is unset or null gets the server's default. */
public final class ProcessOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ProcessOptions() {}

  /** Sets a name to list it by. */
  public ProcessOptions name(@Nullable String name) {
    fields.set("name", name);
    return this;
  }

  /** Sets the directory. The default is {@code /workspace}. */
  public ProcessOptions workingDir(@Nullable String workingDir) {
    fields.set("working_dir", workingDir);
    return this;
  }

  /** Sets variables, which win over the sandbox's. */
  public ProcessOptions env(@Nullable Map<String, String> env) {
    fields.set("env", env);
    return this;
  }

  /** Kills the process after this long. By default, nothing does. */
  public ProcessOptions timeout(@Nullable Duration timeout) {
    fields.set("timeout_seconds", Fields.seconds(timeout));
    return this;
  }

  /** Keeps its input open for {@link Processes#writeStdin(String, String)}. */
  public ProcessOptions stdinOpen(boolean stdinOpen) {
    fields.set("stdin_open", stdinOpen ? true : null);
    return this;
  }

  /** Runs it on a terminal of this size. */
  public ProcessOptions pty(int cols, int rows) {
    fields.set("pty", Map.of("cols", cols, "rows", rows));
    return this;
  }
}
