package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A sandbox on the server. Closing it stops it, so hold it in a try-with-resources statement. */
public final class Sandbox implements AutoCloseable {
  private final Transport transport;
  private final String path;
  private volatile SandboxInfo info;
  private volatile boolean stopped;

  Sandbox(Transport transport, SandboxInfo info) {
    this.transport = transport;
    this.info = info;
    path = "/sandbox/" + Call.segment(info.sandboxId());
  }

  /** Returns the id by which {@link Sandboxes#get} finds it. */
  public String id() {
    return info.sandboxId();
  }

  /** Returns its description as last seen, without calling the server. */
  public SandboxInfo info() {
    return info;
  }

  /** Fetches its present description. */
  public SandboxInfo refresh() {
    return update(Call.get(path));
  }

  /** Returns its processes. */
  public Processes processes() {
    return new Processes(transport, path + "/processes");
  }

  /** Returns its files. */
  public SandboxFiles files() {
    return new SandboxFiles(transport, path + "/files");
  }

  /** Returns its code interpreters. */
  public Repl repl() {
    return new Repl(transport, path + "/repl");
  }

  /** Returns its desktop. */
  public Computer computer() {
    return new Computer(transport, path);
  }

  /** Runs a shell command, and returns its result whatever the exit code. */
  public CommandResult run(String command) {
    return run(command, new RunOptions());
  }

  /** Runs a shell command, and returns its result whatever the exit code. */
  public CommandResult run(String command, RunOptions options) {
    return transport.send(execute(command, options.fields), CommandResult.class);
  }

  /** Runs a program with no shell, so its arguments need no quoting. */
  public CommandResult run(List<String> argv) {
    return run(argv, new RunOptions());
  }

  /** Runs a program with no shell, so its arguments need no quoting. */
  public CommandResult run(List<String> argv, RunOptions options) {
    return transport.send(execute(argv, options.fields), CommandResult.class);
  }

  /** Starts a shell command, and gives its output as it happens. */
  public CommandStream stream(String command) {
    return stream(command, new RunOptions());
  }

  /** Starts a shell command, and gives its output as it happens. */
  public CommandStream stream(String command, RunOptions options) {
    return new CommandStream(transport, execute(command, options.fields.with("stream", true)));
  }

  /** Starts a program with no shell, and gives its output as it happens. */
  public CommandStream stream(List<String> argv) {
    return stream(argv, new RunOptions());
  }

  /** Starts a program with no shell, and gives its output as it happens. */
  public CommandStream stream(List<String> argv, RunOptions options) {
    return new CommandStream(transport, execute(argv, options.fields.with("stream", true)));
  }

  /** Adds to its lifetime, up to the plan's longest. */
  public SandboxInfo extend(Duration additional) {
    var body = new Fields().set("additional_seconds", Fields.seconds(additional));
    return update(Call.post(path + "/extend").idempotent().json(body));
  }

  /** Saves its files and frees its resources. Its processes do not survive. */
  public SandboxInfo pause() {
    return update(Call.post(path + "/pause").idempotent().json(Map.of()));
  }

  /** Brings it back from a pause, with the lifetime that it was created with. */
  public SandboxInfo resume() {
    return resume(null);
  }

  /** Brings it back from a pause, with this lifetime. */
  public SandboxInfo resume(@Nullable Duration timeout) {
    var body = new Fields().set("timeout_seconds", Fields.seconds(timeout));
    return update(Call.post(path + "/resume").idempotent().json(body));
  }

  /** Makes a new sandbox with this one's files. The caller closes it. */
  public Sandbox fork() {
    return fork(new ForkOptions()).get(0);
  }

  /** Makes new sandboxes with this one's files. The caller closes each. */
  public List<Sandbox> fork(ForkOptions options) {
    JsonNode reply = transport.send(Call.post(path + "/fork").idempotent().json(options.fields));
    return reply.path("sandboxes").valueStream().map(new Sandboxes(transport)::wrap).toList();
  }

  /** Saves its files under a name. */
  public Checkpoint checkpoint(String name) {
    return checkpoint(name, new CheckpointOptions());
  }

  /** Saves its files under a name. */
  public Checkpoint checkpoint(String name, CheckpointOptions options) {
    Fields body = options.fields.with("name", name);
    Call call = Call.post(path + "/checkpoints").idempotent().json(body);
    return transport.send(call, Checkpoint.class);
  }

  /** Writes a checkpoint's files over its own, and keeps the others. */
  public RestoreResult restore(String checkpointId) {
    return restore(checkpointId, new RestoreOptions());
  }

  /** Restores a checkpoint, which may be another sandbox's. */
  public RestoreResult restore(String checkpointId, RestoreOptions options) {
    Fields body = options.fields.with("checkpoint_id", checkpointId);
    return transport.send(Call.post(path + "/checkpoints/restore").json(body), RestoreResult.class);
  }

  /** Keeps one of its files as an artifact, which outlives it. */
  public Artifact uploadArtifact(String file) {
    return uploadArtifact(file, new ArtifactOptions());
  }

  /** Keeps one of its files as an artifact, which outlives it. */
  public Artifact uploadArtifact(String file, ArtifactOptions options) {
    Fields body = options.fields.with("path", file);
    Call call = Call.post(path + "/artifacts/upload").idempotent().json(body);
    return transport.send(call, Artifact.class);
  }

  /** Gives later commands these secrets as variables, and returns the names injected. */
  public List<String> injectSecrets(List<String> names) {
    return inject(Fields.of("secrets", names));
  }

  /** Gives later commands every secret that it may have, and returns their names. */
  public List<String> injectAllSecrets() {
    return inject(Fields.of("all", true));
  }

  /**
   * Ends it and discards its files, also if it is paused.
   *
   * @throws NotFoundException if it has ended already
   */
  public void stop() {
    transport.send(Call.post(path + "/stop").idempotent());
    stopped = true;
  }

  /** Stops it unless it has ended already, even if the thread has been interrupted. */
  @Override
  public void close() {
    try {
      if (!stopped) {
        Errors.despiteInterrupt(this::stop);
      }
    } catch (NotFoundException ended) {
      stopped = true;
    }
  }

  @Override
  public String toString() {
    return "Sandbox[" + id() + "]";
  }

  private Call execute(Object command, Fields options) {
    return Call.post(path + "/execute").idempotent().json(options.with("command", command));
  }

  private SandboxInfo update(Call call) {
    SandboxInfo latest = transport.send(call, SandboxInfo.class);
    info = latest;
    return latest;
  }

  private List<String> inject(Fields body) {
    JsonNode reply = transport.send(Call.post(path + "/secrets/inject").json(body));
    return reply.path("injected").valueStream().map(JsonNode::asText).toList();
  }
}
