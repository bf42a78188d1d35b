package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** Which checkpoints to list. */
public final class CheckpointQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public CheckpointQuery() {}

  /** Keeps those of this sandbox. */
  public CheckpointQuery sandboxId(@Nullable String sandboxId) {
    fields.set("sandbox_id", sandboxId);
    return this;
  }

  /** Sets how many to fetch with each request. */
  public CheckpointQuery pageSize(@Nullable Integer pageSize) {
    fields.set("limit", pageSize);
    return this;
  }
}
