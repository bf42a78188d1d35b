package dev.emberpod;

import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** A reply's bytes. Unlike the stream of Java 17's own client, it can be interrupted. */
final class ReplyBody extends InputStream implements HttpResponse.BodySubscriber<InputStream> {
  private record Delivery(List<ByteBuffer> buffers, boolean last, @Nullable Throwable failure) {}

  private final BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
  private final CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
  private final Queue<ByteBuffer> buffers = new ArrayDeque<>();
  private @Nullable Delivery end;

  @Override
  public CompletionStage<InputStream> getBody() {
    return CompletableFuture.completedStage(this);
  }

  @Override
  public void onSubscribe(Flow.Subscription given) {
    subscription.complete(given);
    given.request(1);
  }

  @Override
  public void onNext(List<ByteBuffer> item) {
    deliveries.add(new Delivery(item, false, null));
  }

  @Override
  public void onError(Throwable failure) {
    deliveries.add(new Delivery(List.of(), true, failure));
  }

  @Override
  public void onComplete() {
    deliveries.add(new Delivery(List.of(), true, null));
  }

  @Override
  public int read() throws IOException {
    ByteBuffer buffer = awaitBytes();
    return buffer == null ? -1 : buffer.get() & 0xff;
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    ByteBuffer buffer = awaitBytes();
    if (buffer == null) {
      return -1;
    }
    int count = Math.min(length, buffer.remaining());
    buffer.get(target, offset, count);
    return count;
  }

  private @Nullable ByteBuffer awaitBytes() throws IOException {
    while (true) {
      buffers.removeIf(buffer -> !buffer.hasRemaining());
      if (!buffers.isEmpty()) {
        return buffers.peek();
      }
      if (end != null) {
        if (end.failure() != null) {
          throw new IOException("the reply was cut short", end.failure());
        }
        return null;
      }
      try {
        Delivery delivery = deliveries.take();
        buffers.addAll(delivery.buffers());
        if (delivery.last()) {
          end = delivery;
        } else {
          subscription.join().request(1);
        }
      } catch (InterruptedException e) {
        close();
        throw Errors.interrupted(e);
      }
    }
  }

  /** Also wakes a reader in another thread. */
  @Override
  public void close() {
    if (end == null) {
      subscription.thenAccept(Flow.Subscription::cancel);
      onError(new IOException("closed"));
    }
  }
}
