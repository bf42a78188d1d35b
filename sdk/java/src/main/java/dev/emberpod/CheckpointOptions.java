package dev.emberpod;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a checkpoint holds. */
public final class CheckpointOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public CheckpointOptions() {}

  /** Sets a note about it. */
  public CheckpointOptions description(@Nullable String description) {
    fields.set("description", description);
    return this;
  }

  /** Sets its labels. */
  public CheckpointOptions metadata(@Nullable Map<String, String> metadata) {
    fields.set("metadata", metadata);
    return this;
  }

  /** Saves only these paths. */
  public CheckpointOptions includePaths(@Nullable List<String> includePaths) {
    fields.set("include_paths", includePaths);
    return this;
  }

  /** Leaves out what these patterns match. */
  public CheckpointOptions excludePaths(@Nullable List<String> excludePaths) {
    fields.set("exclude_paths", excludePaths);
    return this;
  }

  /** Sets whether the sandbox's variables are saved too. */
  public CheckpointOptions includeEnv(@Nullable Boolean includeEnv) {
    fields.set("include_env", includeEnv);
    return this;
  }
}
