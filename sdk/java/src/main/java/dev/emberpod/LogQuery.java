package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** Which range of a process's output to read. */
public final class LogQuery {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public LogQuery() {}

  /** Picks the output. The default is the standard output. */
  public LogQuery stream(@Nullable LogStream stream) {
    fields.set("stream", stream);
    return this;
  }

  /** Reads at most this many bytes. The default is 4 MiB. */
  public LogQuery limit(@Nullable Integer limit) {
    fields.set("limit", limit);
    return this;
  }

  /** Starts at this byte. */
  public LogQuery offset(long offset) {
    fields.set("offset", offset);
    return this;
  }
}
