package dev.emberpod;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How a file is kept as an artifact. */
public final class ArtifactOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ArtifactOptions() {}

  /** Sets the media type. The default goes by the extension. */
  public ArtifactOptions contentType(@Nullable String contentType) {
    fields.set("content_type", contentType);
    return this;
  }

  /** Removes it after this long. By default, it stays. */
  public ArtifactOptions expiresIn(@Nullable Duration expiresIn) {
    fields.set("expires_in", Fields.seconds(expiresIn));
    return this;
  }

  /** Sets labels to list it by. */
  public ArtifactOptions metadata(@Nullable Map<String, String> metadata) {
    fields.set("metadata", metadata);
    return this;
  }
}
