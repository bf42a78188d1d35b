package dev.emberpod;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How to fork a sandbox. */
public final class ForkOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ForkOptions() {}

  /** Sets how many forks to make, from 1 to 100. The default is 1. */
  public ForkOptions count(@Nullable Integer count) {
    fields.set("count", count);
    return this;
  }

  /** Sets their lifetime. The default is what the parent was created with. */
  public ForkOptions timeout(@Nullable Duration timeout) {
    fields.set("timeout_seconds", Fields.seconds(timeout));
    return this;
  }

  /** Sets their labels, in place of the parent's. */
  public ForkOptions metadata(@Nullable Map<String, String> metadata) {
    fields.set("metadata", metadata);
    return this;
  }
}
