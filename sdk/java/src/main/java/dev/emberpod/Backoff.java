package dev.emberpod;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** Counts one call's failures, and waits between its attempts. */
final class Backoff {
  private static final long FIRST_MILLIS = 100;
  private static final int MOST_DOUBLINGS = 6;
  private static final Duration LONGEST_RETRY_AFTER = Duration.ofMinutes(5);

  private final int maxRetries;
  private int retries;

  Backoff(int maxRetries) {
    this.maxRetries = maxRetries;
  }

  static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw Errors.interrupted(e);
    }
  }

  /** Waits until the next attempt is due, or throws the failure if there is to be none. */
  void pauseOrThrow(EmberpodException failure) {
    Duration asked = Objects.requireNonNullElse(failure.retryAfter(), Duration.ZERO);
    if (retries >= maxRetries || asked.compareTo(LONGEST_RETRY_AFTER) > 0) {
      throw failure;
    }
    long step = FIRST_MILLIS << Math.min(retries++, MOST_DOUBLINGS);
    sleep(Math.max(asked.toMillis(), step) + ThreadLocalRandom.current().nextLong(step / 2));
  }

  void reset() {
    retries = 0;
  }
}
