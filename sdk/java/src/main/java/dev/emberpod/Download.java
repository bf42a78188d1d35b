package dev.emberpod;

import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A download that resumes where it is cut, and throws rather than end early. */
final class Download extends InputStream {
  private final Transport transport;
  private final Call call;
  private final Backoff backoff;
  private final @Nullable MessageDigest digest;
  private final @Nullable String etag;
  private volatile InputStream body;
  private volatile boolean closed;
  private long position;
  private @Nullable String checksum;

  private Download(Transport transport, Call call, @Nullable MessageDigest digest) {
    this.transport = transport;
    this.call = call;
    this.digest = digest;
    backoff = transport.backoff();
    HttpResponse<InputStream> reply = transport.open(call, backoff);
    etag = reply.headers().firstValue("ETag").orElse(null);
    body = reply.body();
  }

  static Download ofFile(Transport transport, Call call) {
    return new Download(transport, call, null);
  }

  /** The gateway cuts a damaged artifact short, but checks no range. So this checks a resume. */
  static Download ofArtifact(Transport transport, Call call) {
    try {
      return new Download(transport, call, MessageDigest.getInstance("SHA-256"));
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every Java platform has SHA-256", e);
    }
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, buffer.length);
    while (!closed) {
      try {
        int count = body.read(buffer, offset, length);
        if (count < 0) {
          verify();
          return count;
        }
        position += count;
        backoff.reset();
        if (digest != null) {
          digest.update(buffer, offset, count);
        }
        return count;
      } catch (IOException e) {
        if (!closed) {
          resume(transport.broken(e));
        }
      }
    }
    body.close();
    throw new IOException("The download is closed");
  }

  private void resume(EmberpodException cut) throws IOException {
    if (etag == null) {
      throw cut;
    }
    backoff.pauseOrThrow(cut);
    if (position > 0) {
      call.header("Range", "bytes=" + position + "-").header("If-Range", etag);
    }
    HttpResponse<InputStream> reply = transport.open(call, backoff);
    String range = reply.headers().firstValue("Content-Range").orElse("bytes 0-");
    if (!range.startsWith("bytes " + position + "-")) {
      reply.body().close();
      throw Errors.of(
          new Errors.Facts(409, "FILE_CHANGED", "The file changed while it was downloaded"));
    }
    body = reply.body();
  }

  private void verify() {
    if (digest == null || etag == null || !call.headers.containsKey("Range")) {
      return;
    }
    if (checksum == null) {
      checksum = HexFormat.of().formatHex(digest.digest());
    }
    if (!etag.contains(checksum)) {
      throw Errors.of(
          new Errors.Facts(500, "CHECKSUM_MISMATCH", "The artifact differs from its checksum"));
    }
  }

  /** Replaces the target only once all of the content has come. */
  static void save(Supplier<InputStream> download, Path target) throws IOException {
    Path partial = target.resolveSibling(".emberpod-" + UUID.randomUUID());
    try (InputStream content = download.get()) {
      Files.copy(content, partial);
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  @Override
  public void close() throws IOException {
    closed = true;
    body.close();
  }
}
