package dev.emberpod;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which artifacts to list. */
public final class ArtifactQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ArtifactQuery() {}

  /** Keeps those of this sandbox. */
  public ArtifactQuery sandboxId(@Nullable String sandboxId) {
    fields.set("sandbox_id", sandboxId);
    return this;
  }

  /** Keeps those with all of these labels. */
  public ArtifactQuery metadata(@Nullable Map<String, String> metadata) {
    fields.set("metadata", metadata);
    return this;
  }

  /** Sets how many to fetch with each request. */
  public ArtifactQuery pageSize(@Nullable Integer pageSize) {
    fields.set("limit", pageSize);
    return this;
  }
}
