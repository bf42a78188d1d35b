package dev.emberpod;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox's files. A relative path starts at {@code /workspace}. Every write is atomic, and makes
 * the directories that it needs.
 */
public final class SandboxFiles {
  private final Transport transport;
  private final String root;

  SandboxFiles(Transport transport, String root) {
    this.transport = transport;
    this.root = root;
  }

  /** Writes text as UTF-8. */
  public WrittenFile write(String path, String text) {
    return write(path, text.getBytes(StandardCharsets.UTF_8));
  }

  /** Writes bytes. */
  public WrittenFile write(String path, byte[] content) {
    return write(path, content, null);
  }

  /** Writes bytes, with a mode in octal such as {@code "755"}, or null to keep a file's own. */
  public WrittenFile write(String path, byte[] content, @Nullable String mode) {
    Call call = put(path, mode).content(BodyPublishers.ofByteArray(content));
    return transport.send(call, WrittenFile.class);
  }

  /** Sends a local file of any size. */
  public WrittenFile upload(String path, Path source) throws IOException {
    // A pipe or a file of /proc has content though its size is 0, and ofFile trusts the size.
    if (!Files.isRegularFile(source) || Files.size(source) == 0) {
      try (InputStream content = Files.newInputStream(source)) {
        return upload(path, content);
      }
    }
    Call call = put(path, null).content(BodyPublishers.ofFile(source));
    return transport.send(call, WrittenFile.class);
  }

  /** Sends the rest of a stream, which it leaves open. */
  public WrittenFile upload(String path, InputStream source) throws IOException {
    return upload(path, source, null);
  }

  /**
   * Sends the rest of a stream, which it leaves open.
   *
   * @param mode in octal, such as {@code "755"}, or null to keep an existing file's
   * @throws IOException if the source fails, which leaves the sandbox's file as it was
   */
  public WrittenFile upload(String path, InputStream source, @Nullable String mode)
      throws IOException {
    try {
      return transport.send(put(path, mode).content(source), WrittenFile.class);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** Reads a whole file into memory. */
  public byte[] read(String path) {
    try (InputStream content = download(path)) {
      return content.readAllBytes();
    } catch (IOException e) {
      throw transport.broken(e);
    }
  }

  /** Reads a whole file as UTF-8 text. */
  public String readString(String path) {
    return new String(read(path), StandardCharsets.UTF_8);
  }

  /**
   * Opens a file of any size. A transfer that is cut resumes; if it cannot, a read throws an {@link
   * EmberpodException}. The caller closes the stream.
   */
  public InputStream download(String path) {
    return Download.ofFile(transport, Call.get(root + "/download").query("path", path));
  }

  /** Saves a file locally. The target is replaced only once all of it has come. */
  public void download(String path, Path target) throws IOException {
    Download.save(() -> download(path), target);
  }

  /** Lists what is in a directory, by name. */
  public Listing<FileEntry> list(String path) {
    return list(path, new FileQuery());
  }

  /** Lists what is in a directory, by name, with each directory before what is in it. */
  public Listing<FileEntry> list(String path, FileQuery query) {
    return new Listing<>(
        transport,
        root + "/list",
        query.fields.with("path", path),
        "files",
        "path",
        json -> Json.convert(json, FileEntry.class));
  }

  /** Describes a file, a directory or a link. */
  public FileEntry stat(String path) {
    return transport.send(Call.get(root + "/stat").query("path", path), FileEntry.class);
  }

  /** Makes a directory and its parents. Returns false if it was there already. */
  public boolean mkdir(String path) {
    Call call = Call.post(root + "/mkdir").json(Fields.of("path", path));
    return transport.send(call).path("created").asBoolean();
  }

  /** Gives a file or a directory a new path, and replaces a file that has it. */
  public void move(String source, String destination) {
    move(source, destination, true);
  }

  /** Gives a file or a directory a new path. Without {@code overwrite}, that must be free. */
  public void move(String source, String destination, boolean overwrite) {
    var body = Fields.of("source", source).set("destination", destination);
    transport.send(Call.post(root + "/move").json(body.set("overwrite", overwrite)));
  }

  /** Deletes a file, a link or an empty directory. */
  public void delete(String path) {
    transport.send(Call.delete(root).query("path", path));
  }

  /** Deletes a file, a link, or a directory with all that is in it. */
  public void deleteRecursively(String path) {
    transport.send(Call.delete(root).query("path", path).query("recursive", true));
  }

  private Call put(String path, @Nullable String mode) {
    return Call.put(root + "/upload").query(Fields.of("path", path).set("mode", mode));
  }
}
