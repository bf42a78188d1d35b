package dev.emberpod;

import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Watches a caller's stream while it is sent, and leaves closing it to the caller. */
final class Upload extends InputStream {
  volatile boolean started;
  volatile @Nullable IOException failure;

  private final InputStream source;

  Upload(InputStream source) {
    this.source = source;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return readNBytes(one, 0, 1) == 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    started = true;
    try {
      return source.read(buffer, offset, length);
    } catch (IOException e) {
      failure = e;
      throw e;
    }
  }
}
