package dev.emberpod;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What to create. Whatever is unset or null gets the server's default. */
public final class SandboxOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public SandboxOptions() {}

  /** Sets the container image. */
  public SandboxOptions image(@Nullable String image) {
    fields.set("image", image);
    return this;
  }

  /** Starts it from a template. */
  public SandboxOptions template(@Nullable String template) {
    fields.set("template", template);
    return this;
  }

  /** Starts it with a checkpoint's files. */
  public SandboxOptions checkpointId(@Nullable String checkpointId) {
    fields.set("checkpoint_id", checkpointId);
    return this;
  }

  /** Sets its memory, such as {@code 512Mi} or {@code 2Gi}. */
  public SandboxOptions memory(@Nullable String memory) {
    fields.set("memory", memory);
    return this;
  }

  /** Sets the size of its disk, such as {@code 10Gi}. */
  public SandboxOptions ephemeralStorage(@Nullable String ephemeralStorage) {
    fields.set("ephemeral_storage", ephemeralStorage);
    return this;
  }

  /** Sets the tier of isolation, such as {@code container} or {@code gvisor}. */
  public SandboxOptions isolation(@Nullable String isolation) {
    fields.set("isolation", isolation);
    return this;
  }

  /** Gives it writable copies of these directories of the image. */
  public SandboxOptions writablePaths(@Nullable List<String> writablePaths) {
    fields.set("writable_paths", writablePaths);
    return this;
  }

  /** Sets its lifetime. The default is 10 minutes. */
  public SandboxOptions timeout(@Nullable Duration timeout) {
    fields.set("timeout_seconds", Fields.seconds(timeout));
    return this;
  }

  /** Ends it after this long without activity. */
  public SandboxOptions idleTimeout(@Nullable Duration idleTimeout) {
    fields.set("idle_timeout_seconds", Fields.seconds(idleTimeout));
    return this;
  }

  /** Sets what happens when either time runs out. */
  public SandboxOptions onExpiry(@Nullable OnExpiry onExpiry) {
    fields.set("on_expiry", onExpiry);
    return this;
  }

  /** Sets variables for every command. */
  public SandboxOptions env(@Nullable Map<String, String> env) {
    fields.set("env", env);
    return this;
  }

  /** Sets labels to list it by. */
  public SandboxOptions metadata(@Nullable Map<String, String> metadata) {
    fields.set("metadata", metadata);
    return this;
  }

  /** Hides it from the organization's other members. */
  public SandboxOptions isPrivate(@Nullable Boolean isPrivate) {
    fields.set("private", isPrivate);
    return this;
  }

  /** Sets whether to wait for room rather than fail. */
  public SandboxOptions queue(@Nullable Boolean queue) {
    fields.set("queue", queue);
    return this;
  }

  /** Sets how long to wait for room. */
  public SandboxOptions queueTimeout(@Nullable Duration queueTimeout) {
    fields.set("queue_timeout_seconds", Fields.seconds(queueTimeout));
    return this;
  }

  /** Sets how many CPUs it gets, such as 2 or 0.5. */
  public SandboxOptions cpus(double cpus) {
    fields.set("cpus", cpus);
    return this;
  }

  /** Gives it GPUs, of any type if that is null. */
  public SandboxOptions gpu(int count, @Nullable String type) {
    fields.set("gpu", Fields.of("count", count).set("type", type).asMap());
    return this;
  }

  /** Sets any other field of the request by its name in the API, such as {@code egress}. */
  public SandboxOptions field(String name, @Nullable Object value) {
    fields.set(name, value);
    return this;
  }
}
