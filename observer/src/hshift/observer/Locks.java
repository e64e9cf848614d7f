package hshift.observer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Exclusive locks on keys; HBase's own row locks are shared among puts and deletes. All take their
 * keys in ascending order, so that no two wait for each other, and each key serves its waiters in
 * turn.
 */
final class Locks {
  /** For each key that is held, the release of the last in its line. */
  private final ConcurrentMap<ByteBuffer, CompletableFuture<Void>> lines =
      new ConcurrentHashMap<>();

  /** Locks the keys and returns what unlocks them. */
  Runnable lock(Collection<byte[]> keys, Deadline deadline) throws IOException {
    TreeSet<byte[]> sorted = new TreeSet<>(Bytes.BYTES_COMPARATOR);
    sorted.addAll(keys);
    List<Runnable> releases = new ArrayList<>();
    Runnable unlock = () -> releases.forEach(Runnable::run);
    for (byte[] key : sorted) {
      ByteBuffer name = ByteBuffer.wrap(key);
      CompletableFuture<Void> released = new CompletableFuture<>();
      Runnable release = () -> {
        lines.remove(name, released);
        released.complete(null);
      };
      CompletableFuture<Void> ahead = lines.put(name, released);
      try {
        if (ahead != null) {
          deadline.await(ahead);
        }
      } catch (IOException e) {
        ahead.thenRun(release); // Those behind must still wait for the holder.
        unlock.run();
        throw new IOException("hshift's index observer timed out behind other writers of "
            + Bytes.toStringBinary(key), e);
      }
      releases.add(release);
    }
    return unlock;
  }
}
