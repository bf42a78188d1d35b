package dev.emberpod;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a screenshot shows, and how it is encoded. */
public final class ScreenshotOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public ScreenshotOptions() {}

  /** Shrinks it by this factor, above 0 and at most 1. */
  public ScreenshotOptions scale(@Nullable Double scale) {
    fields.set("scale", scale);
    return this;
  }

  /** Sets the encoding. The default is PNG. */
  public ScreenshotOptions format(@Nullable ImageFormat format) {
    fields.set("format", format);
    return this;
  }

  /** Sets the quality of JPEG and WebP, from 1 to 100. */
  public ScreenshotOptions quality(@Nullable Integer quality) {
    fields.set("quality", quality);
    return this;
  }

  /** Shows only this part of the screen. */
  public ScreenshotOptions region(int x, int y, int width, int height) {
    fields.set("region", Map.of("x", x, "y", y, "width", width, "height", height));
    return this;
  }
}
