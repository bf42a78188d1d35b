package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** How to list secrets. */
public final class SecretQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public SecretQuery() {}

  /** Sets how many to fetch with each request. */
  public SecretQuery pageSize(@Nullable Integer pageSize) {
    fields.set("limit", pageSize);
    return this;
  }
}
