package hshift.observer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.TableNotEnabledException;
import org.apache.hadoop.hbase.TableNotFoundException;
import org.apache.hadoop.hbase.client.AsyncTable;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;

/** Adds entries to their index tables, and removes them. The caller holds the data rows' locks. */
final class Writer {
  /** The tables to which the last write of this server failed. */
  private static final Set<TableName> FAILING = ConcurrentHashMap.newKeySet();

  private final Link link;

  Writer(Link link) {
    this.link = link;
  }

  void add(List<Entry> entries, long timestamp, Deadline deadline) throws IOException {
    write(entries, true, timestamp, deadline);
  }

  void remove(List<Entry> entries, long timestamp, Deadline deadline) throws IOException {
    write(entries, false, timestamp, deadline);
  }

  private void write(List<Entry> entries, boolean present, long timestamp, Deadline deadline)
      throws IOException {
    Map<Index, List<Entry>> byIndex = new LinkedHashMap<>();
    for (Entry entry : entries) {
      byIndex.computeIfAbsent(entry.index, index -> new ArrayList<>()).add(entry);
    }
    for (Map.Entry<Index, List<Entry>> group : byIndex.entrySet()) {
      Index index = group.getKey();
      try {
        // HBase's client would wait for a disabled table, and other tables would lack handlers.
        if (FAILING.contains(index.table) && link.isDisabled(index.table, deadline)) {
          throw new TableNotEnabledException(index.table);
        }
        AsyncTable<?> table = link.table(index.table, deadline);
        if (index.isList) {
          Lists.edit(table, group.getValue(), present, deadline);
        } else {
          deadline.await(table.batchAll(mutations(group.getValue(), present, timestamp)));
        }
        FAILING.remove(index.table);
      } catch (IOException e) {
        FAILING.add(index.table);
        throw explain(index, e);
      }
    }
  }

  private static List<Mutation> mutations(List<Entry> entries, boolean present, long timestamp) {
    List<Mutation> mutations = new ArrayList<>();
    for (Entry entry : entries) {
      Delete delete = new Delete(entry.row, timestamp);
      if (present) {
        Put put = new Put(entry.row, timestamp).addColumn(Index.FAMILY, Index.QUALIFIER, entry.key);
        for (int i = 0; i < entry.covered.length; i++) {
          byte[] qualifier = entry.index.cover.get(i).name;
          if (entry.covered[i] == null) {
            delete.addColumns(Index.FAMILY, qualifier);
          } else {
            put.addColumn(Index.FAMILY, qualifier, entry.covered[i]);
          }
        }
        mutations.add(urgent(put));
      }
      if (!present || !delete.isEmpty()) {
        mutations.add(urgent(delete));
      }
    }
    return mutations;
  }

  static <M extends Mutation> M urgent(M mutation) {
    mutation.setDurability(Durability.SYNC_WAL).setPriority(Link.PRIORITY);
    return mutation;
  }

  /** Hides the failure's class, from which a client would conclude things about the data table. */
  private static IOException explain(Index index, IOException failure) {
    Throwable cause = failure;
    while (cause.getCause() != null && !(cause instanceof DoNotRetryIOException)) {
      cause = cause.getCause();
    }
    if (cause instanceof TableNotFoundException || cause instanceof TableNotEnabledException) {
      return index.refusal("that table is disabled or gone");
    } else if (cause instanceof DoNotRetryIOException) {
      return index.refusal(cause.getMessage());
    }
    return new IOException("hshift's index observer could not write to " + index.table + " ("
        + failure.getMessage() + "); is that table enabled, and are its regions open?");
  }
}
