package hshift.observer;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.client.AsyncTable;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.util.Bytes;

/** Edits the rows of an index of style list. All servers share a list, so each edit is checked. */
final class Lists {
  private static final int MAX_SIZE = (10 << 20) - (64 << 10);
  /** Check-and-mutates keep their priority only when sent singly; this many go at once. */
  private static final int WINDOW = 8;
  /** Spares the handlers of one server from making each other's checks fail. */
  private static final Locks LOCKS = new Locks();

  private Lists() {}

  /** Puts the entries' keys into their lists, or takes them out. */
  static void edit(AsyncTable<?> table, List<Entry> entries, boolean present, Deadline deadline)
      throws IOException {
    Map<byte[], List<byte[]>> edits = new TreeMap<>(Bytes.BYTES_COMPARATOR);
    for (Entry entry : entries) {
      edits.computeIfAbsent(entry.row, row -> new ArrayList<>()).add(entry.key);
    }
    List<byte[]> rows = new ArrayList<>(edits.keySet());
    for (int i = 0; i < rows.size(); i += WINDOW) {
      List<byte[]> pending = rows.subList(i, Math.min(i + WINDOW, rows.size()));
      List<byte[]> names = new ArrayList<>();
      pending.forEach(row -> names.add(Bytes.add(Bytes.toBytes(table.getName() + " "), row)));
      Runnable unlock = LOCKS.lock(names, deadline);
      try {
        for (int round = 0; !pending.isEmpty(); round++) {
          deadline.nanosLeft();
          if (round > 1) {
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(round * 1_000_000L));
          }
          pending = attempt(table, pending, edits, present, deadline);
        }
      } finally {
        unlock.run();
      }
    }
  }

  /** Returns the rows that need another look. */
  private static List<byte[]> attempt(AsyncTable<?> table, List<byte[]> rows,
      Map<byte[], List<byte[]>> edits, boolean present, Deadline deadline) throws IOException {
    List<Get> gets = new ArrayList<>();
    for (byte[] row : rows) {
      gets.add(new Get(row).addColumn(Index.FAMILY, Index.QUALIFIER).setPriority(Link.PRIORITY));
    }
    List<Result> lists = deadline.await(table.getAll(gets));
    List<CompletableFuture<Boolean>> done = new ArrayList<>();
    try {
      for (int i = 0; i < rows.size(); i++) {
        Cell list = lists.get(i).getColumnLatestCell(Index.FAMILY, Index.QUALIFIER);
        done.add(swap(table, rows.get(i), list, edits.get(rows.get(i)), present));
      }
    } finally {
      // After a failure too, no edit should be under way once the locks are gone.
      deadline.await(CompletableFuture.allOf(done.toArray(new CompletableFuture<?>[0])));
    }
    List<byte[]> again = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      if (!done.get(i).join()) {
        again.add(rows.get(i));
      }
    }
    return again;
  }

  /** Replaces a list, which may be null, if it is unchanged. Tells whether it is surely right. */
  private static CompletableFuture<Boolean> swap(AsyncTable<?> table, byte[] row, Cell list,
      List<byte[]> keys, boolean present) throws IOException {
    byte[] old = list == null ? new byte[0] : CellUtil.cloneValue(list);
    Set<byte[]> set = split(old);
    boolean changed = false;
    for (byte[] key : keys) {
      changed |= present ? set.add(key) : set.remove(key);
    }
    byte[] joined = join(set);
    if (!changed && joined.length == old.length) { // It is shorter if a key was there twice.
      return CompletableFuture.completedFuture(true);
    } else if (joined.length > Math.max(MAX_SIZE, old.length)) {
      throw new DoNotRetryIOException("the list of the value " + Bytes.toStringBinary(row)
          + " would exceed " + MAX_SIZE + " bytes");
    }
    CheckAndMutate.Builder check =
        CheckAndMutate.newBuilder(row).ifEquals(Index.FAMILY, Index.QUALIFIER, old);
    CheckAndMutate swap = set.isEmpty()
        ? check.build(Writer.urgent(
            new Delete(row).addColumns(Index.FAMILY, Index.QUALIFIER, list.getTimestamp())))
        : check.build(Writer.urgent(new Put(row).addColumn(Index.FAMILY, Index.QUALIFIER, joined)));
    // A new list may be hidden by the marker of one that ended in the same millisecond, and a
    // marker may miss a list that has changed and changed back. Only reading again tells.
    boolean certain = list != null && !set.isEmpty();
    return table.checkAndMutate(swap).thenApply(result -> certain && result.isSuccess());
  }

  private static Set<byte[]> split(byte[] list) {
    Set<byte[]> keys = new TreeSet<>(Bytes.BYTES_COMPARATOR);
    for (int start = 0, end = 0; end <= list.length; end++) {
      if (end == list.length || list[end] == Index.SEPARATOR) {
        if (end > start) {
          keys.add(Arrays.copyOfRange(list, start, end));
        }
        start = end + 1;
      }
    }
    return keys;
  }

  private static byte[] join(Set<byte[]> keys) {
    ByteArrayOutputStream list = new ByteArrayOutputStream();
    for (byte[] key : keys) {
      if (list.size() > 0) {
        list.write(Index.SEPARATOR);
      }
      list.write(key, 0, key.length);
    }
    return list.toByteArray();
  }
}
