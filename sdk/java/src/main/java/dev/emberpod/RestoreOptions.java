package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** How a checkpoint is restored. */
public final class RestoreOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public RestoreOptions() {}

  /** Also deletes what the checkpoint does not hold. */
  public RestoreOptions exact(boolean exact) {
    fields.set("exact", exact);
    return this;
  }

  /** Sets whether existing files are replaced, as they are by default. */
  public RestoreOptions overwrite(@Nullable Boolean overwrite) {
    fields.set("overwrite", overwrite);
    return this;
  }

  /** Sets whether files are restored, as they are by default. */
  public RestoreOptions restoreFiles(@Nullable Boolean restoreFiles) {
    fields.set("restore_files", restoreFiles);
    return this;
  }

  /** Sets whether the checkpoint's variables are restored. */
  public RestoreOptions restoreEnv(@Nullable Boolean restoreEnv) {
    fields.set("restore_env", restoreEnv);
    return this;
  }
}
