package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** Which processes to list. */
public final class ProcessQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ProcessQuery() {}

  /** Keeps those with this status. */
  public ProcessQuery status(@Nullable ProcessStatus status) {
    fields.set("status", status);
    return this;
  }

  /** Keeps those with this name. */
  public ProcessQuery name(@Nullable String name) {
    fields.set("name", name);
    return this;
  }

  /** Keeps only those that were started in the background, or only the others. */
  public ProcessQuery background(@Nullable Boolean background) {
    fields.set("background", background);
    return this;
  }

  /** Sets how many to fetch with each request. */
  public ProcessQuery pageSize(@Nullable Integer pageSize) {
    fields.set("limit", pageSize);
    return this;
  }
}
