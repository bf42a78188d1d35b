package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A file, a directory or a link in a sandbox.
 *
 * @param type {@code file} or {@code directory}, for a link by its target
 * @param kind the same, or {@code symlink}, {@code fifo}, {@code socket} or {@code device}
 * @param mode in octal, such as {@code 0644}
 * @param skipped whether it is a directory that the listing could not enter
 */
public record FileEntry(
    String name,
    String path,
    String type,
    String kind,
    @Nullable String linkTarget,
    long size,
    long uid,
    long gid,
    String mode,
    Instant modifiedAt,
    boolean skipped) {
  /** Returns whether it is a directory, or a link to one. */
  @JsonIgnore
  public boolean isDirectory() {
    return type.equals("directory");
  }
}
