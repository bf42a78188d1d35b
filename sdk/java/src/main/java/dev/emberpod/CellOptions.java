package dev.emberpod;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How to run a cell of code. */
public final class CellOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public CellOptions() {}

  /** Picks the language, by default Python. A session has its own, and ignores this. */
  public CellOptions language(@Nullable String language) {
    fields.set("language", language);
    return this;
  }

  /** Interrupts the cell after this long. The default is 10 minutes. */
  public CellOptions timeout(@Nullable Duration timeout) {
    fields.set("timeout", Fields.millis(timeout));
    return this;
  }

  /** Sets variables for this cell alone. */
  public CellOptions env(@Nullable Map<String, String> env) {
    fields.set("env", env);
    return this;
  }
}
