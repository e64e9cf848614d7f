package hshift.observer;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Timestamps for entries. A marker hides a put of the same millisecond, so each holder of a row's
 * lock needs a later one than the last. A counter would do that too, but under load it would run
 * ahead of the clock of the server that gets the region next.
 */
final class Clock {
  private static final AtomicLong FLOOR = new AtomicLong();

  private Clock() {}

  static long now() {
    return Math.max(FLOOR.get(), System.currentTimeMillis());
  }

  /** Returns, within about a millisecond, when now is after a timestamp. */
  static void pass(long timestamp) {
    long end = System.nanoTime() + 1_000_000;
    while (now() <= timestamp && System.nanoTime() - end < 0) {
      LockSupport.parkNanos(200_000);
    }
    FLOOR.accumulateAndGet(timestamp + 1, Math::max); // in case the clock is set back
  }
}
