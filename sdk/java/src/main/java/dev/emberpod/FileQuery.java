package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** How much of a directory to list. */
public final class FileQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public FileQuery() {}

  /** Lists the whole tree. */
  public FileQuery recursive(boolean recursive) {
    fields.set("recursive", recursive);
    return this;
  }

  /** Lists this many levels. */
  public FileQuery depth(@Nullable Integer depth) {
    fields.set("depth", depth);
    return this;
  }

  /** Sets how many to fetch with each request. */
  public FileQuery pageSize(@Nullable Integer pageSize) {
    fields.set("limit", pageSize);
    return this;
  }
}
