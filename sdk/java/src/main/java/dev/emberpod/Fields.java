package dev.emberpod;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The fields of a request's body or query. A null is left out, so the server's default holds. */
final class Fields {
  private final Map<String, Object> values = new LinkedHashMap<>();

  static Fields of(String name, Object value) {
    return new Fields().set(name, Objects.requireNonNull(value, name));
  }

  /** Rounds up, so that a short time does not become none. */
  static @Nullable Long seconds(@Nullable Duration duration) {
    return duration == null ? null : duration.plusNanos(999_999_999).toSeconds();
  }

  static @Nullable Long millis(@Nullable Duration duration) {
    return duration == null ? null : duration.plusNanos(999_999).toMillis();
  }

  Fields set(String name, @Nullable Object value) {
    if (value == null) {
      values.remove(name);
    } else {
      values.put(name, value);
    }
    return this;
  }

  /** Returns a copy with one more field, which leaves a caller's options fit for reuse. */
  Fields with(String name, @Nullable Object value) {
    return copy().set(name, value);
  }

  Fields copy() {
    var copy = new Fields();
    copy.values.putAll(values);
    return copy;
  }

  Map<String, Object> asMap() {
    return values;
  }
}
