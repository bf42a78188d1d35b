package dev.emberpod;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which sandboxes to list. */
public final class SandboxQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public SandboxQuery() {}

  /** Keeps those with this status. Paused ones are listed only if asked for. */
  public SandboxQuery status(@Nullable SandboxStatus status) {
    fields.set("status", status);
    return this;
  }

  /** Keeps those with all of these labels. */
  public SandboxQuery metadata(@Nullable Map<String, String> metadata) {
    fields.set("metadata", metadata);
    return this;
  }

  /** Sets how many to fetch with each request. */
  public SandboxQuery pageSize(@Nullable Integer pageSize) {
    fields.set("limit", pageSize);
    return this;
  }
}
